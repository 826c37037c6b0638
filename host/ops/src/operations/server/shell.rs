use plan_core::{Diagnostic, Note};

use crate::catalogue::Operation;
use crate::model::{Follow, Host, Stop, Want};
use crate::{HostPath, Sources};

fields! {
    /// Runs shell commands.
    ///
    /// Without a guard it runs every time. Guards run while planning too, so they must change nothing.
    pub struct Shell {
        /// Each runs in an `sh` of its own, or on Windows a PowerShell, in order. The first that fails ends the step.
        commands: Vec<String> => Command,
        /// Do nothing if this path exists.
        creates: Option<HostPath> = None => Read,
        /// Do nothing if this command exits with 0.
        unless: Option<String> = None => Command,
        /// Do nothing unless this command exits with 0.
        only_if: Option<String> = None => Command,
    }
}

/// Linux takes no longer argument.
const LONGEST_COMMAND: usize = 128_000;

impl Operation for Shell {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        if self
            .commands
            .iter()
            .chain(&self.unless)
            .chain(&self.only_if)
            .any(|text| text.len() > LONGEST_COMMAND)
        {
            return Err(Diagnostic::new(format!(
                "a command is longer than {LONGEST_COMMAND} bytes"
            ))
            .hint("pass data with the `stdin` option, or put it in a file"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.commands.join("; ")
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let mut created = None;
        if let Some(path) = &self.creates {
            let place = host.locate(path, Follow::Yes, Want::Nothing)?;
            if place.node.is_some() {
                return Ok(());
            }
            host.doubt_after_opaque();
            host.reason(Note::Missing { path: path.to_string() });
            created = Some(place);
        }
        // One after the other, since `unless` may count on what `only_if` checks.
        for (name, guard, runs_when) in
            [("only_if", &self.only_if, true), ("unless", &self.unless, false)]
        {
            let Some(guard) = guard else { continue };
            if !host.guard(name, guard, runs_when)? {
                return Ok(());
            }
            if host.is_in_doubt() {
                break;
            }
        }
        self.commands.iter().for_each(|command| host.run_user_command(command));
        created.iter().for_each(|place| host.predict_unknown(place));
        Ok(())
    }
}
