//! YAML and Jinja, for inventories, templates and cloud files. Nothing here does I/O.

pub mod blanks;
mod composed;
mod crypt;
pub mod jinja;
#[cfg(feature = "passwords")]
pub mod passwords;
mod place;
pub mod scalars;
pub mod templates;
pub mod words;
pub mod yaml;

pub use composed::{Composed, Encoding, SecretValues};
pub use place::Place;

/// Lists and maps inside each other. Everything that walks a value recurses this deep.
pub const NESTING: usize = 100;
