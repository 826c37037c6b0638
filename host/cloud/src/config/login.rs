//! The settings that every driver shares: how to log in to a machine, and how long to wait for it.

use std::time::Duration;

use plan_core::{Diagnostic, Map, Value};

use super::settings::{Credential, Settings, literal};

/// What salt-cloud can copy to a new minion.
const SYNC_KINDS: &str = "all beacons clouds engines executors grains log log_handlers matchers \
    modules output outputters pillar proxymodules renderers returners sdb serializers states \
    thorium utils";

#[derive(Debug)]
pub struct Login {
    /// Inventory data: the grains, and how to connect.
    pub data: Map,
    /// By the name that the inventory has for each.
    pub passwords: Vec<(&'static str, Credential)>,
    /// An address that beats the provider's.
    pub address: Option<String>,
    pub windows: bool,
    /// Why `plan` cannot log in this way.
    pub obstacles: Vec<Diagnostic>,
    pub address_timeout: Duration,
    pub host_key_timeout: Duration,
    pub connect_timeout: Duration,
}

impl Login {
    pub fn read(settings: &mut Settings) -> Login {
        check_sync(settings);
        let mut obstacles = Vec::new();
        for key in ["ssh_gateway", "gateway"] {
            let error = Diagnostic::new(format!("plan does not read `{key}`"));
            obstacles.extend(settings.at(key, error.hint("set `ProxyJump` in your ssh_config")));
        }
        let (win_user, win_password) =
            (settings.text("win_username"), settings.credential("win_password"));
        if win_password.as_ref().is_some_and(|password| password.text == "auto") {
            let error = Diagnostic::new("plan does not fetch the password that EC2 generates");
            obstacles.extend(
                settings.at("win_password", error.hint("give the password, or log in with a key")),
            );
        }
        let windows = win_user.is_some() || win_password.is_some();
        let users = settings.list("ssh_username");
        if users.len() > 1 && !windows {
            let error = Diagnostic::new("plan does not guess among several `ssh_username`s");
            obstacles.extend(
                settings.at("ssh_username", error.hint("set the image's own in the profile")),
            );
        }
        let user = match windows {
            true => win_user.or_else(|| Some("Administrator".to_owned())),
            false => users.into_iter().next(),
        };
        let mut path = |key| settings.path(key).map(|path| path.to_string_lossy().into_owned());
        let keys = ["ssh_key_file", "key_filename", "private_key"].map(&mut path);
        let connection: [(&str, Value); 5] = [
            ("ssh_config_file", path("ssh_config_file").into()),
            ("ssh_key", keys.into_iter().flatten().next().into()),
            ("ssh_user", user.into()),
            ("ssh_port", settings.number("ssh_port", 1, 65_535).into()),
            ("_sudo", settings.boolean("sudo").filter(|_| !windows).into()),
        ];
        let mut data = settings.map("grains", literal);
        for (key, value) in connection.into_iter().filter(|(_, value)| *value != Value::Null) {
            data.insert(key, value);
        }
        let passwords = [
            ("ssh_password", win_password.or(settings.credential("ssh_password"))),
            ("_sudo_password", settings.credential("sudo_password")),
        ];
        Login {
            data,
            passwords: passwords.into_iter().filter_map(|(key, set)| Some((key, set?))).collect(),
            address: settings.text("ssh_host"),
            windows,
            obstacles,
            address_timeout: settings.seconds("wait_for_ip_timeout", 600),
            host_key_timeout: settings.seconds("wait_for_host_key_timeout", 180),
            connect_timeout: settings.seconds("ssh_connect_timeout", 900),
        }
    }
}

fn check_sync(settings: &mut Settings) {
    let is_known = |word: &str| {
        plan_inventory::truth(word).is_some() || SYNC_KINDS.split(' ').any(|kind| kind == word)
    };
    let words = settings.list("sync_after_install");
    if !words.iter().flat_map(|words| words.split(',')).all(|word| is_known(word.trim())) {
        let kinds = SYNC_KINDS.replace(' ', ", ");
        let message = format!("`sync_after_install` must be one of true, false, {kinds}");
        settings.refuse("sync_after_install", Diagnostic::new(message));
    }
}
