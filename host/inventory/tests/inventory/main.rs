//! The inventory, through its public interface. One test binary keeps linking short.

mod support;
mod yaml;
