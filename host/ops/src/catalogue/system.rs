//! Commands, services, accounts and settings.

use super::{FactEntry, OperationEntry, fact, operation};
use crate::{facts, operations};

pub static OPERATIONS: &[OperationEntry] = &[
    operation::<operations::crontab::Crontab>("crontab.crontab"),
    operation::<operations::git::Config>("git.config"),
    operation::<operations::git::Repo>("git.repo"),
    operation::<operations::openrc::Service>("openrc.service"),
    operation::<operations::server::Group>("server.group"),
    operation::<operations::server::Hostname>("server.hostname"),
    operation::<operations::server::KnownHost>("server.known_host"),
    operation::<operations::server::Locale>("server.locale"),
    operation::<operations::server::Modprobe>("server.modprobe"),
    operation::<operations::server::Reboot>("server.reboot"),
    operation::<operations::server::Script>("server.script"),
    operation::<operations::server::ScriptTemplate>("server.script_template"),
    operation::<operations::server::Service>("server.service"),
    operation::<operations::server::Shell>("server.shell"),
    operation::<operations::server::Sysctl>("server.sysctl"),
    operation::<operations::server::Timezone>("server.timezone"),
    operation::<operations::server::User>("server.user"),
    operation::<operations::server::UserAuthorizedKeys>("server.user_authorized_keys"),
    operation::<operations::server::Wait>("server.wait"),
    operation::<operations::systemd::DaemonReload>("systemd.daemon_reload"),
    operation::<operations::systemd::Service>("systemd.service"),
];

pub static FACTS: &[FactEntry] = &[
    fact::<facts::find_in_file::FindInFile>("files.find_in_file"),
    fact::<facts::addresses::Addresses>("hardware.addresses"),
    fact::<facts::hardware::Cpus>("hardware.cpus"),
    fact::<facts::hardware::Memory>("hardware.memory"),
    fact::<facts::server::Arch>("server.arch"),
    fact::<facts::server::Command>("server.command"),
    fact::<facts::server::Groups>("server.groups"),
    fact::<facts::server::Home>("server.home"),
    fact::<facts::server::Hostname>("server.hostname"),
    fact::<facts::server::KernelVersion>("server.kernel_version"),
    fact::<facts::server::LinuxDistribution>("server.linux_distribution"),
    fact::<facts::server::Os>("server.os"),
    fact::<facts::server::Users>("server.users"),
    fact::<facts::server::Which>("server.which"),
    fact::<facts::systemd::Units>("systemd.units"),
];
