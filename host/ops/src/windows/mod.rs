//! Windows hosts. Operations are written once: this folder, `probe/windows.rs` and
//! `action/windows.rs` put their questions and actions to PowerShell.

pub(crate) mod facts;
pub(crate) mod path;
pub(crate) mod script;
pub mod support;
pub(crate) mod utf16;

use plan_core::Dialect;
use plan_core::powershell::Call;

use crate::model::{Host, Stop};

/// The functions that probes and actions call.
pub const LIBRARY: &str = concat!(
    include_str!("read.ps1"),
    include_str!("write.ps1"),
    include_str!("command.ps1"),
    include_str!("facts.ps1"),
);

impl Host<'_> {
    pub fn is_windows(&self) -> bool {
        self.context.answers.dialect == Dialect::PowerShell
    }

    /// For lines in a file that has none to go by.
    pub fn line_ending(&self) -> &'static [u8] {
        if self.is_windows() { b"\r\n" } else { b"\n" }
    }

    /// What a function of [`LIBRARY`] prints. `doing` is like "reading the addresses".
    pub(crate) fn call(&mut self, call: Call, doing: &str) -> Result<String, Stop> {
        let line = call.line();
        Ok(self.output(line.trim_end(), &line)?.succeeded(doing)?)
    }
}
