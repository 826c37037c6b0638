mod group;
mod hostname;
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
    pub mod home;
    pub mod keys;
    pub mod own_home;
    pub mod processes;
    pub mod script;
    pub mod service;
    pub mod shared_keys;
    pub mod sshd_config;
    pub mod strict_modes;
    pub mod sysctl_boot;
    pub mod user_removal;
}

pub use self::{
    group::Group,
    hostname::{Hostname, current_hostname},
    known_host::KnownHost,
    locale::Locale,
    modprobe::Modprobe,
    reboot::Reboot,
    script::Script,
    script_template::ScriptTemplate,
    service::Service,
    shell::Shell,
    sysctl::Sysctl,
    timezone::Timezone,
    user::User,
    user_authorized_keys::UserAuthorizedKeys,
    wait::Wait,
};
