//! Which files others may not read. Nothing of their content is shown or saved unless asked for.

use super::{Host, Kind, Node};
use crate::HostPath;
use crate::probe::{Answer, Probe};

impl Node {
    /// Others may not read the file, or may not enter the directory.
    pub fn keeps_others_out(&self) -> bool {
        match self.kind {
            Kind::Link(_) => false,
            Kind::Directory => self.mode.0 & 0o001 == 0,
            _ => self.mode.0 & 0o004 == 0,
        }
    }
}

impl Host<'_> {
    /// As the host has it now, whatever earlier steps will do. Resolving the path brought the answers.
    pub(super) fn was_private(&self, path: &HostPath) -> bool {
        path.ancestors().any(|path| {
            match self.context.answers.get(&self.privilege, &Probe::Stat(path)) {
                Some(Answer::Found(found)) => Node::from(found.as_ref()).keeps_others_out(),
                _ => false,
            }
        })
    }
}
