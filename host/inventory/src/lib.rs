//! Hosts, groups, data and selection. `docs/inventories.md` is the manual.
//!
//! The readers in `read` feed a [`Builder`]. Loading stops there: a host's variables are stacked
//! (`precedence`), read from disk (`vars_files`) and resolved (`resolve`) only when asked for.

mod address;
mod builder;
mod command_line;
mod connection;
mod inventory;
mod keys;
mod limits;
mod misspelt;
mod model;
mod objects;
mod origins;
mod password_search;
mod paths;
mod precedence;
mod read;
mod resolve;
mod select;
mod snapshot;
mod syntax;
mod unread;
mod vars;
mod vars_files;
mod vault;

pub use builder::{Builder, LoadOptions};
pub use connection::{Connection, Lockout, PasswordSecrets, Privilege, Route, Ssh};
pub use inventory::Inventory;
pub use keys::{is_password, passwords as password_keys};
pub use model::HostId;
pub use objects::marked as object_key;
pub use origins::{Origin, Overridden, Scope};
pub use password_search::sets_password;
pub use paths::expand_home;
pub use read::PythonReader;
pub use snapshot::{HostSnapshot, Snapshot};
pub use syntax::decode::{is_vault, read_text};
pub use unread::Unread;
pub use vault::Vault;
