//! Turns what the user names as a deploy into WebAssembly, building it if it is source.

mod c;
pub mod cache;
mod cargo;
pub mod folders;
mod go;
mod guest;
mod inputs;
mod interpreter;
mod javascript;
mod languages;
pub mod new_module;
pub mod python;
mod rust;
pub mod sdk;
pub mod standard;
pub mod thin;
mod toolchain;

pub use guest::{Compiler, Guest, LARGEST_WASM, read_wasm};
pub use interpreter::entry;
pub use languages::{LANGUAGES, Language, is_playbook, is_source, load, looks_like_deploy, sdk_of};
