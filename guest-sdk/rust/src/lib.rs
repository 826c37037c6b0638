//! Write deploys for `plan` in Rust.
//!
//! ```no_run
//! use plan_sdk::{files, host, server};
//!
//! plan_sdk::deploy!(|| {
//!     let motd = files::put("/etc/motd").content(format!("This is {}\n", host::name())).emit();
//!     server::shell("wall < /etc/motd").when(motd.changed()).emit();
//! });
//! ```
//!
//! Each operation is a function that takes its required arguments. Methods set the rest, and
//! `emit` adds the step. The crate must be a `cdylib`.

#[rustfmt::skip]
#[macro_use]
mod generated {
    #[macro_use]
    mod options;
    #[allow(clippy::all)]
    pub mod bindings;
    pub mod facts;
    pub mod operations;
}

mod block;
mod convert;
mod draft;
mod gather;
pub mod host;
mod module;
pub mod modules;
pub mod project;
pub mod resource;
mod runtime;
mod scope;
mod secret;
mod step;
mod untyped;
mod value;

pub use block::{Always, Block, Group, HostCount, Later, Rescue, Rollout};
pub use block::{always, block, later, rescue, rollout};
pub use convert::{FromValue, Texts};
pub use gather::{Gather, gather};
pub use generated::{facts, operations::*};
pub use module::{Function, Module};
pub use runtime::{fail, now, section, tagged_section};
pub use scope::{Scope, scope};
pub use secret::{Content, Encoding, Secret};
pub use step::{Condition, Step, all, any};
pub use untyped::{Fact, Operation, fact, operation};
pub use value::{Bytes, Value};

/// What the macros need, and the interpreter of playbooks.
#[doc(hidden)]
pub mod private {
    pub use crate::generated::bindings::{self, plan::guest::runtime::Level};
    pub use crate::runtime::{log, start};

    use bindings::plan::guest::types::Node;

    pub fn into_tree(value: crate::Value) -> Vec<Node> {
        let mut tree = Vec::new();
        value.flatten(&mut tree);
        tree
    }

    pub fn from_tree(tree: Vec<Node>) -> Option<crate::Value> {
        crate::Value::from_tree(tree)
    }
}
