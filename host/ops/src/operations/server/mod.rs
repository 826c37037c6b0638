mod group;
mod guards;
mod healthy;
pub mod hostname;
mod known_host;
mod limit;
mod locale;
mod modprobe;
mod new_login;
mod pam_rule;
mod reboot;
mod script;
mod script_template;
mod selinux_boolean;
mod service;
mod shell;
mod ssh_key;
mod sysctl;
mod sysctl_boot;
mod timezone;
mod user;
mod user_authorized_keys;
mod wait;

pub(crate) mod accounts {
    pub mod ageing;
    pub mod home;
    pub mod inverses;
    mod own_home;
    pub mod password;
    pub mod processes;
    pub mod removal;
    pub mod tools;
}

mod ssh {
    pub mod authorized_key;
    pub mod keys;
    mod shared_keys;
    mod sshd_config;
    mod strict_modes;
}

pub(crate) use self::ssh::authorized_key::AuthorizedKey;
use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![
        operation::<group::Group>("server.group").on_linux(),
        operation::<healthy::Healthy>("server.healthy"),
        operation::<hostname::Hostname>("server.hostname").on_linux(),
        operation::<known_host::KnownHost>("server.known_host"),
        operation::<limit::Limit>("server.limit"),
        operation::<locale::Locale>("server.locale"),
        operation::<modprobe::Modprobe>("server.modprobe").on_linux(),
        operation::<new_login::NewLogin>("server.new_login"),
        operation::<pam_rule::PamRule>("server.pam_rule"),
        operation::<reboot::Reboot>("server.reboot").on_linux(),
        operation::<script::Script>("server.script"),
        operation::<script_template::ScriptTemplate>("server.script_template"),
        operation::<selinux_boolean::SelinuxBoolean>("server.selinux_boolean").on_linux(),
        operation::<service::Service>("server.service").on_linux(),
        operation::<shell::Shell>("server.shell"),
        operation::<ssh_key::SshKey>("server.ssh_key"),
        operation::<sysctl::Sysctl>("server.sysctl").on_linux(),
        operation::<timezone::Timezone>("server.timezone").on_linux(),
        operation::<user::User>("server.user").on_linux(),
        operation::<user_authorized_keys::UserAuthorizedKeys>("server.user_authorized_keys"),
        operation::<wait::Wait>("server.wait"),
    ]
}
