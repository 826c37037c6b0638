//! What operations on services, accounts and settings ask of any host.

use std::sync::Arc;

use plan_core::shell::quote;

use super::{Body, Follow, Host, Kind, Node, Place, Stop, Together, Want};
use crate::HostPath;
use crate::action::Action;
use crate::probe::Output;

impl<'a> Host<'a> {
    /// As [`Host::settled_output`], for a question that the check can do without where nobody can be asked.
    pub fn output_if_known(
        &mut self,
        name: impl Into<String>,
        script: impl Into<String>,
    ) -> Result<Option<&'a Output>, Stop> {
        match self.settled_output(name, script) {
            Err(Stop::Need) if self.context.answers.is_offline() => Ok(None),
            output => output.map(Some),
        }
    }

    /// Where a program is. `su` and `doas` may leave the `sbin` folders out of `PATH`.
    pub fn find_program(&mut self, name: &str) -> Result<Option<String>, Stop> {
        let script = format!(
            "IFS=:; set -f; for d in $PATH /usr/local/sbin /usr/sbin /sbin; do p=$d/{}; if [ -f \"$p\" ] && [ -x \"$p\" ]; then printf %s \"$p\"; break; fi; done",
            quote(name)
        );
        let path = self
            .settled_output(format!("program {name}"), format!("({script})"))?
            .succeeded("searching PATH")?;
        Ok(Some(path).filter(|path| !path.is_empty()))
    }

    /// The shell word that runs a program which the step cannot do without.
    pub fn program(&mut self, name: &str) -> Result<String, Stop> {
        let missing = || Stop::error(format!("`{name}` is not installed"));
        self.find_program(name)?.map(quote).ok_or_else(missing)
    }

    /// `action` is like "add a user".
    pub fn only_root_may(&mut self, action: &str) -> Result<(), Stop> {
        if self.identity()?.is_root() {
            return Ok(());
        }
        Err(Stop::needs_root(format!("only root may {action}")))
    }

    /// As [`Host::run`], with input that stands in no command line and no error message.
    pub fn run_with_input(&mut self, command: impl Into<String>, input: Vec<u8>) {
        self.run(command);
        self.prepend_input(&input);
    }

    /// Puts bytes before the input of the command that the step last asked for, if there is one.
    pub fn prepend_input(&mut self, input: &[u8]) -> bool {
        let Some(Action::Run(run)) = self.trace.actions.last_mut() else { return false };
        run.stdin = Some([input, run.stdin.as_deref().unwrap_or_default()].concat());
        true
    }

    /// As [`Host::subject`], for a file that the step's label does not name, so that reasons must.
    pub fn locate_to_write(
        &mut self,
        path: &HostPath,
        follow: Follow,
        want: Want,
    ) -> Result<Place, Stop> {
        let place = self.subject(path, follow, want)?;
        self.trace.subjects.pop();
        Ok(place)
    }

    /// What a file holds by now, or `None` if there is none.
    pub fn contents_if_any(&mut self, path: impl AsRef<[u8]>) -> Result<Option<Arc<[u8]>>, Stop> {
        let place = self.locate(&HostPath::new(path), Follow::Yes, Want::Contents)?;
        place.node.is_some().then(|| self.contents(&place)).transpose()
    }

    /// As [`Host::contents_if_any`], as text that is empty if there is no file.
    pub fn text_or_empty(&mut self, path: impl AsRef<[u8]>) -> Result<String, Stop> {
        let bytes = self.contents_if_any(path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn exists(&mut self, path: impl AsRef<[u8]>) -> Result<bool, Stop> {
        Ok(self.locate(&HostPath::new(path), Follow::Yes, Want::Nothing)?.node.is_some())
    }

    /// What `list` finds in each of `folders`, under the name that the folder was given by.
    /// One that is missing or cannot be read has nothing.
    pub fn entries_of(
        &mut self,
        folders: &[HostPath],
        list: fn(&mut Self, &HostPath) -> Result<Vec<HostPath>, Stop>,
    ) -> Result<Vec<HostPath>, Stop> {
        let list = |folder: &HostPath| {
            let place = self.locate(folder, Follow::Yes, Want::Nothing)?;
            let is_folder = place.kind() == Some(&Kind::Directory);
            let paths = if is_folder { list(self, &place.path)? } else { Vec::new() };
            let renamed =
                paths.iter().filter_map(|path| Some(folder.join(path.below(&place.path)?)));
            Ok(renamed.collect::<Vec<HostPath>>())
        };
        Ok(folders.iter().map(list).readable()?.concat())
    }

    /// Each of `paths` with its text, which is empty for a missing file. What cannot be read is left out.
    pub fn readable_texts(&mut self, paths: &[HostPath]) -> Result<Vec<(HostPath, String)>, Stop> {
        paths.iter().map(|path| Ok((path.clone(), self.text_or_empty(path.bytes())?))).readable()
    }

    /// The paths that earlier steps will change, and what they leave there. It asks the host nothing.
    pub fn changed_paths(&self) -> impl Iterator<Item = (&HostPath, Option<&Node>)> {
        self.model.paths.iter().map(|(path, slot)| (path, slot.node.as_ref()))
    }

    /// The step's verdict waits on an earlier one that changes, or may change, a path that `matters`.
    pub fn doubt_after_changes_to(&mut self, matters: impl Fn(&HostPath) -> bool) {
        let doubts = self.model.doubts.iter().map(|(path, doubt)| (path, &doubt.step));
        let mut steps = self.model.writers.iter().chain(doubts);
        if let Some((_, step)) = steps.find(|(path, _)| matters(path)) {
            self.trace.doubt.get_or_insert_with(|| step.clone());
        }
    }

    /// Shows a change to private text that only a tool may write, such as a crontab.
    pub fn note_private_diff(&mut self, label: &str, old: &[u8], new: &[u8]) -> Result<(), Stop> {
        self.note_diff(&HostPath::new(label), Some(&Body::bytes(old)), &Body::bytes(new), true)
    }
}
