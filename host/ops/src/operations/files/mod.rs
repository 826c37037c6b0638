mod block;
mod directory;
mod download;
mod file;
mod get;
mod line;
mod link;
mod put;
mod relocate;
mod replace;
mod sync;
mod template;
mod unarchive;

/// What several of the operations share.
pub(crate) mod shared {
    pub mod edit;
    pub mod lines;
    pub mod patterns;
    pub mod place;
    pub mod tree;
}

pub(crate) use self::download::fetch_command;
pub use self::{
    block::Block,
    directory::Directory,
    download::Download,
    file::File,
    get::Get,
    line::Line,
    link::Link,
    put::Put,
    relocate::{CopyPath, MovePath},
    replace::Replace,
    sync::SyncTree,
    template::Template,
    unarchive::Unarchive,
};
