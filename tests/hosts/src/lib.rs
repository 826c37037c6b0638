//! Real SSH hosts for tests. The README says which kind to pick.
//!
//! Everything here panics on failure, with the reason: the caller is a test.

mod cache;
mod full;
mod light;
mod proxy;
mod quick;
mod registry;
mod supervisor;
mod tool;

pub use full::{ASKER_PASSWORD, FullHost, Lab, ROOT_PASSWORD, System};
pub use light::{Fault, Fleet, LightHost};
pub use proxy::Proxy;
pub use quick::{DefaultShell, Flavour, Sshd, SshdOptions};
pub use registry::Registry;
