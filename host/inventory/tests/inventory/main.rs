//! The inventory, through its public interface. One test binary keeps linking short.

mod against_ansible;
mod connections;
mod generate;
mod ini;
mod limits;
mod passwords;
mod patterns;
mod precedence;
mod references;
mod slips;
mod sources;
mod support;
mod yaml;
