//! The folders in which a host keeps `plan`'s state.

use plan_core::{Diagnostic, Dialect, Digest, Privilege};
use plan_ops::probe::{Answer, Answers, Probe, Questions, Script};

use crate::backend::{self, Folder, Listing};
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
        let path = Folder { found_at: None, base: access.state_dir.clone(), name };
        StateFolder { privilege, path }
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

    pub fn list(&self, answers: &Answers) -> Result<Result<Listing, String>, Questions> {
        let backend = backend::of(answers.dialect);
        let printed = self.output(answers, backend.list(&self.path))?;
        Ok(printed.map(|printed| backend.parse_listing(&self.path, &printed)))
    }

    /// A folder that [`StateFolder::list`] has found.
    pub fn at(&self, path: Folder) -> StateFolder {
        StateFolder { privilege: self.privilege.clone(), path }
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
        let printed = self.output(answers, Script { name: "state.progress".into(), text })?;
        let latest_first = [Progress::Finished, Progress::Started];
        Ok(match printed {
            Ok(text) => Ok(latest_first.into_iter().find(|it| text.contains(it.word()))),
            Err(why) => {
                Err(Diagnostic::new(format!("cannot read which plans were applied: {why}")))
            }
        })
    }
}
