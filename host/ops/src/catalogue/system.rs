//! Commands, services, accounts and settings.

use super::{FactEntry, OperationEntry, fact, operation};
use crate::{facts, operations};

pub static OPERATIONS: &[OperationEntry] = &[
    operation::<operations::crontab::Crontab>("crontab.crontab"),
    operation::<operations::git::Config>("git.config"),
    operation::<operations::git::Repo>("git.repo"),
    operation::<operations::server::Group>("server.group"),
    operation::<operations::server::Shell>("server.shell"),
    operation::<operations::server::User>("server.user"),
    operation::<operations::server::UserAuthorizedKeys>("server.user_authorized_keys"),
    operation::<operations::systemd::DaemonReload>("systemd.daemon_reload"),
    operation::<operations::systemd::Service>("systemd.service"),
];

pub static FACTS: &[FactEntry] =
    &[fact::<facts::server::Command>("server.command"), fact::<facts::server::Os>("server.os")];
