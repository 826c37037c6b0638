//! Says what became of each key that nothing read.

use std::collections::BTreeSet;

use plan_core::{Diagnostic, text};
use plan_data::yaml::Pair;

use crate::settings::{Block, Remark};

const NO_MINION: &str = "plan installs no Salt minion";
const MEANINGLESS: [(&str, &str); 6] = [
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
    (
        "wait_for_spot_timeout wait_for_spot_interval wait_for_spot_interval_multiplier \
         wait_for_spot_max_failures",
        "a spot instance is launched at once, or not at all",
    ),
    ("known_hosts_file", "plan keeps each machine's host keys apart"),
    ("image size swap", "a clone takes that from its template"),
];

/// In a profile these would leave its machines in the provider's account.
const ACCOUNT_KEYS: [&str; 3] = ["aws_profile", "endpoint", "role_arn"];

/// What the clouds themselves and other tools call a key, each with its name here.
const GUESSES: [(&str, &str); 8] = [
    ("ami", "image"),
    ("iam_role", "iam_profile"),
    ("image_id", "image"),
    ("instance_type", "size"),
    ("region", "location"),
    ("ssh_user", "ssh_username"),
    ("subnet", "subnetid"),
    ("zone", "availability_zone"),
];

fn meaningless(key: &str) -> Option<&'static str> {
    let found = MEANINGLESS.iter().find(|(keys, _)| keys.split(' ').any(|known| known == key));
    found.map(|(_, why)| *why)
}

/// Notes the keys that nothing read though they were meant to be read. Whether there are any.
pub fn note_slips(block: &Block, provider_keys: &BTreeSet<&str>) -> bool {
    let asked = block.asked.borrow();
    let slip = |Pair { key, place, .. }: &Pair| {
        if asked.contains(key.as_str()) || meaningless(key).is_some() {
            return None;
        }
        if provider_keys.contains(key.as_str()) {
            let is_slip = ACCOUNT_KEYS.contains(&key.as_str()) && asked.contains("deploy");
            return is_slip.then(|| place.diagnostic(format!("only a provider can set `{key}`")));
        }
        let letters = |key: &str| key.to_lowercase().replace(['_', '-'], "");
        let (typed, most) = (letters(key), if key.len() < 8 { 1 } else { 2 });
        let distance = |known: &str| strsim::osa_distance(&typed, &letters(known));
        let guessed =
            GUESSES.iter().find(|(guess, real)| letters(guess) == typed && asked.contains(real));
        let near = asked.iter().min_by_key(|known| distance(known));
        let near = near.filter(|near| key.len() > 2 && distance(near) <= most);
        guessed.map(|(_, real)| real).or(near).map(|near| {
            let error = place.diagnostic(format!("`{}` is unknown", shown(key)));
            error.hint(format!("did you mean `{near}`?"))
        })
    };
    block.slips.replace(block.entries.iter().filter_map(slip).collect());
    !block.slips.borrow().is_empty()
}

/// In `password:secret` all of it is a key.
fn shown(key: &str) -> &str {
    key.split([':', '=']).next().unwrap_or_default()
}

/// `provider_keys` are those that only a provider may set.
pub fn on_keys(block: &Block, provider_keys: &BTreeSet<&str>) -> Vec<Remark> {
    let asked = block.asked.borrow();
    let remark = |entry: &Pair| {
        let (key, place) = (entry.key.as_str(), Some(entry.place.to_string()));
        let note = |message: String| Some(Remark::Note(entry.place.diagnostic(message)));
        let warning = |message: String, hint| {
            Some(Remark::Warning(Diagnostic { hint, ..entry.place.diagnostic(message) }))
        };
        match meaningless(key) {
            _ if block.slips.borrow().iter().any(|slip| slip.place == place) => None,
            _ if key == "sync_after_install" => note(format!(
                "`{key}` needs no sync: custom facts are read from the first contact on"
            )),
            _ if key == "minion" && entry.node.get("grains").is_some() => {
                note(format!("only the `grains` of `minion` are read: {NO_MINION}"))
            }
            _ if asked.contains(key) && key != "minion" => None,
            Some(why) => note(format!("`{key}` means nothing here: {why}")),
            None if provider_keys.contains(key) => {
                warning(format!("`{key}` is ignored here: only a provider can set it"), None)
            }
            None => {
                let near = text::closest(shown(key), asked.iter().copied());
                let hint = near.map(|near| format!("did you mean `{near}`?"));
                warning(format!("`{}` is unknown, and is ignored", shown(key)), hint)
            }
        }
    };
    block.entries.iter().filter_map(remark).chain(block.remarks.borrow().clone()).collect()
}
