mod group;
pub mod hostname;
mod known_host;
mod locale;
mod modprobe;
mod reboot;
mod script;
mod script_template;
mod service;
mod shell;
mod sysctl;
mod timezone;
mod user;
mod user_authorized_keys;
mod wait;

/// What several of the operations share.
pub(crate) mod shared {
    pub mod account_tools;
    pub mod guards;
    pub mod home;
    pub mod keys;
    pub mod own_home;
    pub mod processes;
    pub mod script;

    pub mod shared_keys;
    pub mod sshd_config;
    pub mod strict_modes;
    pub mod sysctl_boot;
    pub mod user_removal;
}

use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![
        operation::<group::Group>("server.group").on_linux(),
        operation::<hostname::Hostname>("server.hostname").on_linux(),
        operation::<known_host::KnownHost>("server.known_host"),
        operation::<locale::Locale>("server.locale"),
        operation::<modprobe::Modprobe>("server.modprobe").on_linux(),
        operation::<reboot::Reboot>("server.reboot").on_linux(),
        operation::<script::Script>("server.script"),
        operation::<script_template::ScriptTemplate>("server.script_template"),
        operation::<service::Service>("server.service").on_linux(),
        operation::<shell::Shell>("server.shell"),
        operation::<sysctl::Sysctl>("server.sysctl").on_linux(),
        operation::<timezone::Timezone>("server.timezone").on_linux(),
        operation::<user::User>("server.user").on_linux(),
        operation::<user_authorized_keys::UserAuthorizedKeys>("server.user_authorized_keys"),
        operation::<wait::Wait>("server.wait"),
    ]
}
