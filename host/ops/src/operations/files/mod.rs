mod attributes;
mod block;
mod directory;
mod download;
pub(crate) mod edit;
mod file;
mod get;
mod hard_link;
mod ini_lines;
mod line;
mod link;
pub mod place;
mod put;
mod relocate;
mod replace;
pub mod restore;
mod sync;
mod template;
mod tree;
mod unarchive;

use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![
        operation::<attributes::SetAttributes>("files.attributes"),
        operation::<block::Block>("files.block"),
        operation::<relocate::CopyPath>("files.copy"),
        operation::<directory::Directory>("files.directory"),
        operation::<download::Download>("files.download"),
        operation::<file::File>("files.file"),
        operation::<get::Get>("files.get"),
        operation::<hard_link::HardLink>("files.hard_link"),
        operation::<ini_lines::IniLines>("files.ini_lines"),
        operation::<line::Line>("files.line"),
        operation::<link::Link>("files.link"),
        operation::<relocate::MovePath>("files.move"),
        operation::<put::Put>("files.put"),
        operation::<replace::Replace>("files.replace"),
        operation::<sync::SyncTree>("files.sync"),
        operation::<template::Template>("files.template"),
        operation::<unarchive::Unarchive>("files.unarchive"),
    ]
}
