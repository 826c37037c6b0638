mod command;
mod os;

pub use self::{command::Command, os::Os};
