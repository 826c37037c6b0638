//! Says what became of each key that nothing read.

use std::collections::BTreeSet;

use plan_core::{Diagnostic, text};

use super::settings::Block;

#[derive(Clone, PartialEq)]
pub enum Remark {
    /// Something that is right for salt-cloud, and that `plan` has no need of.
    Note(Diagnostic),
    Warning(Diagnostic),
}

const NO_MINION: &str = "plan installs no Salt minion";
const MEANINGLESS: [(&str, &str); 5] = [
    (
        "minion master make_master make_minion make_syndic script script_args script_env \
         deploy_command deploy_scripts_search_path inline_script preflight_cmds start_action \
         keysize pki_dir preseed_minion_keys keep_tmp tmp_dir file_map force_minion_config \
         win_installer salt_interface delete_sshkeys update_cachedir diff_cache_events \
         enable_cloud_grains",
        NO_MINION,
    ),
    (
        "use_winrm winrm_port winrm_use_ssl winrm_verify_ssl smb_port win_deploy_auth_retries \
         win_deploy_auth_retry_delay",
        "plan reaches Windows over SSH",
    ),
    (
        "log_file log_level log_level_logfile log_datefmt display_ssh_output parallel pool_size \
         enable_hard_maps rename_on_destroy tty wait_for_ip_interval",
        "it steers salt-cloud itself",
    ),
    ("known_hosts_file", "plan keeps each machine's host keys apart"),
    ("image size swap", "a clone takes that from its template"),
];

/// `provider_keys` are those that only a provider may set.
pub fn on_keys(block: &Block, provider_keys: &BTreeSet<&str>) -> Vec<Remark> {
    let asked = block.asked.borrow();
    let remark = |entry: &plan_inventory::yaml::Entry| {
        let (key, say) = (entry.key.as_str(), |message| entry.place.diagnostic(message));
        let meaningless = MEANINGLESS.iter().find(|(keys, _)| keys.split(' ').any(|k| k == key));
        match meaningless {
            _ if key == "sync_after_install" => Some(Remark::Note(say(format!(
                "`{key}` needs no sync: custom facts are read from the first contact on"
            )))),
            _ if key == "minion" && entry.node.get("grains").is_some() => Some(Remark::Warning(
                say("the `grains` under `minion` are ignored".to_owned())
                    .hint("move them out, to a `grains` beside `minion`"),
            )),
            _ if asked.contains(key) => None,
            Some((_, why)) => Some(Remark::Note(say(format!("`{key}` means nothing here: {why}")))),
            None if provider_keys.contains(key) => Some(Remark::Warning(say(format!(
                "`{key}` is ignored here: only a provider can set it"
            )))),
            None => {
                // In `password:secret` all of it is a key.
                let shown = key.split([':', '=']).next().unwrap_or_default();
                let warning = say(format!("`{shown}` is unknown, and is ignored"));
                Some(Remark::Warning(match text::closest(shown, asked.iter().copied()) {
                    Some(near) => warning.hint(format!("did you mean `{near}`?")),
                    None => warning,
                }))
            }
        }
    };
    block.entries.iter().filter_map(remark).chain(block.remarks.borrow().clone()).collect()
}
