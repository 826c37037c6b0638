//! The quick host: an sshd on loopback that shares the machine's files.

mod flavour;
mod sshd;
pub(crate) mod windows;

pub use flavour::Flavour;
pub(crate) use sshd::generate_key;
pub use sshd::{Sshd, SshdOptions};
pub use windows::DefaultShell;
