//! The folders in which a host keeps `plan`'s state.

use plan_core::{Diagnostic, Dialect, Digest, Privilege};
use plan_ops::probe::{Answer, Answers, Probe, Questions, Script};

use crate::backend::{self, Folder};
use crate::{Access, Site};

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateFolder {
    /// Who reads and writes it.
    pub privilege: Privilege,
    path: Folder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Started,
    Finished,
}

impl Progress {
    fn word(self) -> &'static str {
        match self {
            Progress::Started => "started",
            Progress::Finished => "finished",
        }
    }
}

/// What one user keeps for the machine as a whole.
pub struct Kept {
    /// `None` where that user can write nowhere.
    pub writable: Option<StateFolder>,
    /// Each note's folder, name and first line.
    pub notes: Vec<(StateFolder, String, String)>,
}

impl StateFolder {
    /// The login user's, for one project and one host name.
    pub fn new(site: &Site, host: &str, access: &Access) -> StateFolder {
        let [project, host] = [&site.name, host].map(|name| Digest::of(name.as_bytes()).short());
        StateFolder::below_base(access, Privilege::LOGIN, format!("v1/{project}-{host}"))
    }

    /// One user's, for all projects. [`StateFolder::list`] finds where in it notes go.
    pub fn of_user(access: &Access, privilege: Privilege) -> StateFolder {
        StateFolder::below_base(access, privilege, "v2".to_owned())
    }

    fn below_base(access: &Access, privilege: Privilege, name: String) -> StateFolder {
        StateFolder {
            privilege,
            path: Folder { found_at: None, base: access.state_dir.clone(), name },
        }
    }

    /// What `script` printed, why it failed, or the need to run it.
    fn output(
        &self,
        answers: &Answers,
        script: Script,
    ) -> Result<Result<String, String>, Questions> {
        let probe = Probe::Script(script);
        match answers.get(&self.privilege, &probe) {
            Some(Answer::Output(output)) if output.status == 0 => Ok(Ok(output.text())),
            Some(Answer::Output(output)) => Ok(Err(output.complaint())),
            Some(Answer::Failed(why)) => Ok(Err(why.clone())),
            _ => Err(Questions::from([(self.privilege.clone(), [probe].into())])),
        }
    }

    /// A line for each note, with its name, and then the last line of `applied`.
    pub fn read(&self, answers: &Answers) -> Result<Result<String, String>, Questions> {
        self.output(answers, backend::of(answers.dialect).read(&self.path))
    }

    pub fn list(&self, answers: &Answers) -> Result<Result<Kept, String>, Questions> {
        let backend = backend::of(answers.dialect);
        let at = |path| StateFolder { privilege: self.privilege.clone(), path };
        Ok(self.output(answers, backend.list(&self.path))?.map(|printed| {
            let listing = backend.parse_listing(&self.path, &printed);
            let notes = listing.notes.into_iter().map(|(path, name, line)| (at(path), name, line));
            Kept { writable: listing.writable.map(at), notes: notes.collect() }
        }))
    }

    pub fn add_note(&self, dialect: Dialect, name: &str, line: &str) -> String {
        backend::of(dialect).add_note(&self.path, name, line)
    }

    pub fn remove_notes(&self, dialect: Dialect, names: &[String]) -> String {
        backend::of(dialect).remove_notes(&self.path, names)
    }

    pub fn record(&self, dialect: Dialect, plan: Digest, progress: Progress) -> String {
        backend::of(dialect).add_progress(&self.path, &format!("{plan} {}", progress.word()))
    }

    pub fn progress(
        &self,
        plan: Digest,
        answers: &Answers,
    ) -> Result<Result<Option<Progress>, Diagnostic>, Questions> {
        let text = backend::of(answers.dialect).find_progress(&self.path, plan);
        let find = |text: String| {
            [Progress::Finished, Progress::Started]
                .into_iter()
                .find(|progress| text.contains(progress.word()))
        };
        let unreadable =
            |why: String| Diagnostic::new(format!("cannot read which plans were applied: {why}"));
        Ok(self
            .output(answers, Script { name: "state.progress".into(), text })?
            .map(find)
            .map_err(unreadable))
    }
}
