//! Which kind of Unix a host is, for the steps that only Linux has the means for.

use plan_core::Diagnostic;

use super::{Host, Stop};

pub const LINUX: &str = "Linux";
pub const MACOS: &str = "Darwin";

impl Host<'_> {
    /// As `uname -s` names it. Where nobody can be asked, it is taken for Linux.
    pub fn kernel(&mut self) -> Result<String, Stop> {
        match self.output_if_known("kernel", "uname -s")? {
            Some(output) => Ok(output.succeeded("uname")?.trim().to_owned()),
            None => Ok(LINUX.to_owned()),
        }
    }

    /// Runs `check`, or on any other system refuses the operation or fact `name`.
    pub fn on_linux<T>(
        &mut self,
        name: &str,
        check: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        match self.kernel() {
            Ok(kernel) if kernel == LINUX => check(self),
            Ok(kernel) => {
                let system = if kernel == MACOS { "macOS" } else { &kernel };
                let error = Diagnostic::new(format!("{name} does not work on {system}"));
                Err(self.refuse(error.hint(
                    "the fact `server.os` tells hosts apart, and `server.shell` can run the system's own tools",
                )))
            }
            Err(stop) => {
                // Its questions share the round trip.
                let _ = check(self);
                Err(stop)
            }
        }
    }
}
