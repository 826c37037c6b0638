//! Files and directories.

use super::{FactEntry, OperationEntry, fact, operation};
use crate::{facts, operations};

pub static OPERATIONS: &[OperationEntry] = &[
    operation::<operations::files::Block>("files.block"),
    operation::<operations::files::CopyPath>("files.copy"),
    operation::<operations::files::Directory>("files.directory"),
    operation::<operations::files::Download>("files.download"),
    operation::<operations::files::File>("files.file"),
    operation::<operations::files::Get>("files.get"),
    operation::<operations::files::Line>("files.line"),
    operation::<operations::files::Link>("files.link"),
    operation::<operations::files::MovePath>("files.move"),
    operation::<operations::files::Put>("files.put"),
    operation::<operations::files::Replace>("files.replace"),
    operation::<operations::files::SyncTree>("files.sync"),
    operation::<operations::files::Template>("files.template"),
    operation::<operations::files::Unarchive>("files.unarchive"),
];

pub static FACTS: &[FactEntry] = &[
    fact::<facts::files::Contents>("files.contents"),
    fact::<facts::files::Entries>("files.entries"),
    fact::<facts::files::Sha256>("files.sha256"),
    fact::<facts::files::Stat>("files.stat"),
];
