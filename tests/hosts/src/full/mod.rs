//! Full hosts: Debian with systemd, each in namespaces of its own, on a closed network.

mod host;
mod image;
mod lab;
pub(crate) mod network;
mod windows;

pub use host::FullHost;
pub use image::System;
pub use lab::Lab;

/// The password of the user `asker`, for sudo and for SSH.
pub const ASKER_PASSWORD: &str = "a b;$c";
/// root's password, for `su`.
pub const ROOT_PASSWORD: &str = "r o;$t";
