//! Guards: the user's own commands, which say whether a step has anything to do.

use std::sync::Arc;

use plan_core::Dialect;

use super::{Host, Stop};
use crate::HostPath;

impl Host<'_> {
    /// Whether a guard exits with 0. The answer is in doubt after a pending opaque step, and after
    /// a pending change to a path that the guard names.
    pub fn guard(&mut self, command: &str) -> Result<bool, Stop> {
        self.doubt_after_opaque();
        let output = self.user_command(command, None, false);
        let is_any_pending = !self.model.writers.is_empty() || !self.model.doubts.is_empty();
        if is_any_pending && !self.is_in_doubt() {
            let words = command.split(|c: char| c.is_whitespace() || "'\"`;|&<>()=".contains(c));
            // Windows paths often hold spaces, so there what stands between quotes counts too.
            let quoted = command
                .split(['\'', '"'])
                .filter(|_| self.context.answers.dialect == Dialect::PowerShell);
            for word in words.chain(quoted).filter(|word| !word.is_empty()).collect::<Vec<&str>>() {
                self.trace.doubt =
                    self.trace.doubt.take().or(self.pending_at(word)?.map(|step| step.to_string()));
            }
        }
        Ok(output?.status == 0)
    }

    /// The step that changes the path which `word` may be, or any that it may match as a glob.
    fn pending_at(&mut self, word: &str) -> Result<Option<Arc<str>>, Stop> {
        let literal = word.split(['*', '?', '[']).next().unwrap_or_default();
        if literal.is_empty() {
            return Ok(None);
        }
        let absolute = match self.absolute(&HostPath::new(literal)) {
            // On Windows, not every word could be a path.
            Err(Stop::Error(_)) if self.is_windows() => return Ok(None),
            absolute => absolute?,
        };
        let is_folder = literal.ends_with('/') || self.is_windows() && literal.ends_with('\\');
        let path = absolute.components().fold(HostPath::new("/"), |path, name| path.join(name));
        let start = if literal != word && is_folder { path.join("") } else { path };
        let matches = |path: &HostPath| {
            *path == start || literal != word && path.key().starts_with(&start.key())
        };
        let writer = self.model.writers.range(start.clone()..).next();
        let doubt = self
            .model
            .doubts
            .range(start.clone()..)
            .next()
            .map(|(path, doubt)| (path, &doubt.step));
        Ok(writer
            .into_iter()
            .chain(doubt)
            .find(|(path, _)| matches(path))
            .map(|(_, step)| step.clone()))
    }
}
