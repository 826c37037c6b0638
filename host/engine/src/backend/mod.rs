//! The scripts that keep `plan`'s state and lock on a host, once for each dialect.

mod posix;
mod powershell;
mod scripts;

use plan_core::Dialect;

pub use self::powershell::LIBRARY as POWERSHELL_LIBRARY;
pub use self::scripts::{Backend, Claim, Folder, Listing};

pub fn of(dialect: Dialect) -> &'static dyn Backend {
    match dialect {
        Dialect::Posix => &posix::Posix,
        Dialect::PowerShell => &powershell::PowerShell,
    }
}
