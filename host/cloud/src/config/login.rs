//! The settings that every driver shares: how to log in to a machine, and how long to wait for it.

use std::path::Path;
use std::time::Duration;

use plan_core::{Diagnostic, Map, Value};

use super::gateway::Gateway;
use crate::settings::{Credential, Settings, literal};

/// What salt-cloud can copy to a new minion.
const SYNC_KINDS: &str = "all beacons clouds engines executors grains log log_handlers matchers \
    modules output outputters pillar proxymodules renderers returners sdb serializers states \
    thorium utils";

pub struct Login {
    /// Inventory data: the grains, and how to connect.
    pub data: Map,
    /// By the name that the inventory has for each.
    pub passwords: Vec<(&'static str, Credential)>,
    /// An address that beats the provider's.
    pub address: Option<String>,
    pub gateway: Option<Gateway>,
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
        let unread = Diagnostic::new("plan does not read `gateway`")
            .hint("set `ssh_gateway` and its keys beside the others");
        let mut obstacles = Vec::from_iter(settings.at("gateway", unread));
        let config_file = settings.path("ssh_config_file");
        let gateway = Gateway::read(settings, config_file);
        let windows = is_windows(settings);
        let win_user = settings.text("win_username");
        let password_key = match windows {
            true => settings.strongest(&["win_password", "ssh_password"]),
            false => "ssh_password",
        };
        let password = settings.credential(password_key);
        if password_key == "win_password"
            && password.as_ref().is_some_and(|password| password.text == "auto")
        {
            let error = Diagnostic::new("plan does not fetch the password that EC2 generates");
            let error = error.hint("give the password, or log in with a key");
            obstacles.extend(settings.at("win_password", error));
        }
        let users = settings.list("ssh_username");
        if users.len() > 1 && !windows {
            let error = Diagnostic::new("plan does not guess among several `ssh_username`s");
            let error = error.hint("set the image's own in the profile");
            obstacles.extend(settings.at("ssh_username", error));
        }
        let user = match windows {
            true => win_user.or_else(|| Some("Administrator".to_owned())),
            false => users.into_iter().next(),
        };
        let key = settings.strongest(&["ssh_key_file", "key_filename", "private_key"]);
        let mut path = |key| settings.path(key).map(|path| path.to_string_lossy().into_owned());
        let connection: [(&str, Value); 5] = [
            ("ssh_config_file", path("ssh_config_file").into()),
            ("ssh_key", path(key).into()),
            ("ssh_user", user.into()),
            ("ssh_port", settings.number("ssh_port", 1, 65_535).into()),
            ("_sudo", settings.boolean("sudo").filter(|_| !windows).into()),
        ];
        // Salt gives a minion the grains of its configuration too.
        let minions = settings.map("minion", literal).remove("grains");
        let mut data = minions.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        for (key, value) in settings.map("grains", literal) {
            data.insert(key, value);
        }
        for (key, value) in connection.into_iter().filter(|(_, value)| *value != Value::Null) {
            data.insert(key, value);
        }
        let passwords = [
            ("ssh_password", password),
            ("ssh_gateway_password", gateway.as_ref().and_then(|it| it.password.clone())),
            ("_sudo_password", settings.credential("sudo_password")),
        ];
        Login {
            data,
            passwords: passwords.into_iter().filter_map(|(key, set)| Some((key, set?))).collect(),
            address: settings.text("ssh_host"),
            gateway,
            windows,
            obstacles,
            address_timeout: settings.seconds("wait_for_ip_timeout", 600),
            host_key_timeout: settings.seconds("wait_for_host_key_timeout", 180),
            connect_timeout: settings.seconds("ssh_connect_timeout", 900),
        }
    }

    /// The files of the private keys that it takes.
    pub fn keys(&self) -> impl Iterator<Item = &Path> {
        let own = self.data.get("ssh_key").and_then(Value::as_text).map(Path::new);
        own.into_iter().chain(self.gateway.as_ref().and_then(Gateway::key))
    }
}

/// A provider may hold the logins of both kinds of machine, so the stronger block decides.
fn is_windows(settings: &Settings) -> bool {
    let (own, other) = (["win_username", "win_password"], "ssh_username");
    let strength = settings.strength(&own);
    let windows = strength.is_some() && strength >= settings.strength(&[other]);
    for key in own {
        if !windows {
            settings.overrule(key, other);
        } else if settings.strength(&[key]) == strength {
            [other, "sudo"].into_iter().for_each(|loser| settings.overrule(loser, key));
            break;
        }
    }
    windows
}

fn check_sync(settings: &mut Settings) {
    let is_known = |word: &str| {
        plan_data::scalars::truth(word).is_some() || SYNC_KINDS.split(' ').any(|kind| kind == word)
    };
    let words = settings.list("sync_after_install");
    if !words.iter().flat_map(|words| words.split(',')).all(|word| is_known(word.trim())) {
        let kinds = SYNC_KINDS.replace(' ', ", ");
        let message = format!("`sync_after_install` must be one of true, false, {kinds}");
        settings.refuse("sync_after_install", Diagnostic::new(message));
    }
}
