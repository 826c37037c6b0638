//! One long-lived shell on a host. It runs scripts, many to a round trip, and knows nothing of
//! what they are for.

mod exchange;
mod privilege;
mod protocol;
mod script;
mod shell;
mod ssh;
mod stream;
mod target;

pub use privilege::{NoPassword, PasswordSource};
pub use script::{Broken, Order, Reply, Script, Sink, Status, Upload};
pub use shell::{Settings, Shell};
pub use ssh::Ssh;
pub use target::Target;
