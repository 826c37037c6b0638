//! All that differs between a POSIX shell and PowerShell, once either has started.

use plan_core::Dialect;

use crate::posix::Posix;
use crate::powershell::PowerShell;
use crate::{Order, Script};

pub fn of(dialect: Dialect) -> &'static dyn Protocol {
    match dialect {
        Dialect::Posix => &Posix,
        Dialect::PowerShell => &PowerShell,
    }
}

pub trait Protocol: Sync {
    /// What a new shell is sent first. `library` has the functions that scripts call.
    fn prelude(&self, mark: &str, library: &Library) -> String;

    fn request(&self, scripts: &[Script], order: Order) -> String;

    /// What follows a request that had a supervised script, once that has ended.
    fn after_job(&self) -> &'static str;

    fn kill_command(&self, pid: u32) -> String;

    /// Why its shells cannot become another user, if they cannot.
    fn privilege_refusal(&self) -> Option<&'static str>;
}

/// The source of the functions that scripts call.
#[derive(Clone, Default)]
pub struct Library {
    pub posix: &'static str,
    pub powershell: &'static [&'static str],
}
