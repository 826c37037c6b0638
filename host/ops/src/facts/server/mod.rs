mod accounts;
mod command;
mod distribution;
mod os;
mod which;

pub use self::{
    accounts::{Groups, Home, Users},
    command::Command,
    distribution::LinuxDistribution,
    os::{Arch, Hostname, KernelVersion, Os},
    which::Which,
};
