//! Commands, services, accounts and settings.

use super::{FactEntry, OperationEntry, fact, operation};
use crate::{facts, operations};

pub static OPERATIONS: &[OperationEntry] =
    &[operation::<operations::server::Shell>("server.shell")];

pub static FACTS: &[FactEntry] =
    &[fact::<facts::server::Command>("server.command"), fact::<facts::server::Os>("server.os")];
