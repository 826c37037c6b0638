//! What `plan` keeps on a host: notes of owed steps, a journal of saved plans, and the lock.
//! `docs/formats.md` describes the layout.

mod folder;
mod lock;
mod note;
mod owed;

use std::collections::BTreeMap;

use plan_core::{Diagnostic, Entry, Privilege};
use plan_ops::catalogue;
use plan_ops::probe::{Answer, Answers, Needs, Probe, add_needs};

pub use self::folder::{Progress, StateFolder};
pub use self::lock::{Held, Lock, RunIdentity};
use self::note::Content;
pub use self::note::Note;
pub use self::owed::{Owed, Steps};
use crate::{Access, Site};

/// The same for Windows, as PowerShell functions.
pub const LIBRARY: &str = include_str!("windows.ps1");

#[derive(Clone, Default)]
pub struct HostState {
    /// By file name.
    pub notes: BTreeMap<String, Note>,
    /// Where this run's notes go.
    pub keeper: StateFolder,
    pub serial: String,
}

/// Finds a host's state, with each user that a deploy has there.
pub struct StateReader<'a> {
    project: &'a str,
    host: &'a str,
    pub of_project: StateFolder,
    of_root: Option<StateFolder>,
    /// The run becomes root in any case.
    pub is_root_due: bool,
    /// After root's, the first that can be written gets new notes. The login user's is last.
    of_users: Vec<StateFolder>,
}

/// How one of `entries` becomes root, if any does.
pub fn way_to_root<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    usual: &Privilege,
) -> Option<Privilege> {
    let options = entries.filter_map(|entry| catalogue::decode(&entry.record).ok());
    options.map(|(_, options)| options.privilege(usual)).find_map(|way| way.way_to_root())
}

impl<'a> StateReader<'a> {
    /// Notes are root's where they can be, so that every login that becomes root finds them.
    pub fn new(site: &'a Site, host: &'a str, access: &Access, entries: &[Entry]) -> Self {
        let usual = access.privilege();
        let folder = |user| StateFolder::of_user(access, user);
        let (mut of_root, mut is_root_due, mut of_users) = (None, false, Vec::new());
        if access.state_dir.is_none() {
            let root = |is_sure: bool| {
                way_to_root(entries.iter().filter(|entry| entry.when.is_none() == is_sure), &usual)
            };
            let sure = root(true);
            is_root_due = sure.is_some();
            of_root = sure.or_else(|| root(false)).map(folder);
            of_users.extend(usual.user().is_some_and(|user| user != "root").then(|| folder(usual)));
        }
        of_users.push(folder(Privilege::LOGIN));
        let of_project = StateFolder::new(site, host, access);
        StateReader { project: &site.name, host, of_project, of_root, is_root_due, of_users }
    }

    /// Root's notes, unless that would be a converged host's only use of root, and so of a password.
    fn folders(&self, answers: &Answers) -> impl Iterator<Item = &StateFolder> {
        let sees_notes = || {
            let kept = self.of_users.last().and_then(|login| login.list(answers).ok()?.ok());
            kept.is_some_and(|kept| kept.notes.iter().any(|(folder, ..)| folder.is_roots()))
        };
        let of_root = self.of_root.as_ref().filter(|_| self.is_root_due || sees_notes());
        of_root.into_iter().chain(&self.of_users)
    }

    /// What the login user must be asked.
    pub fn needs_of_login(&self, answers: &Answers) -> Result<(), Needs> {
        let mut needs = self.read(answers).err().unwrap_or_default();
        needs.retain(|privilege, _| privilege.is_login());
        if needs.is_empty() { Ok(()) } else { Err(needs) }
    }

    pub fn read(&self, answers: &Answers) -> Result<Result<HostState, Diagnostic>, Needs> {
        let (mut needs, mut state) = (Needs::new(), HostState::default());
        let (mut keeper, mut problem) = (None, None);
        match self.of_project.read(answers) {
            Ok(Ok(text)) => self.add_format_1(&mut state, &text),
            Ok(Err(why)) => problem = Some(why),
            Err(more) => add_needs(&mut needs, more),
        }
        for folder in self.folders(answers) {
            match folder.list(answers) {
                Ok(Ok(kept)) => {
                    keeper = keeper.or(kept.writable);
                    problem = problem.or(state.add_notes(kept.notes).err());
                }
                Ok(Err(why)) => match answers.get(&folder.privilege, &Probe::Identity) {
                    // The steps of a user that cannot be become say so, or wait for that user.
                    Some(Answer::Failed(_)) => {}
                    Some(_) => problem = Some(why),
                    None => {
                        _ = needs
                            .entry(folder.privilege.clone())
                            .or_default()
                            .insert(Probe::Identity)
                    }
                },
                Err(more) => add_needs(&mut needs, more),
            }
        }
        // A recording may be older than a question.
        if !needs.is_empty() && !answers.is_replay() {
            return Err(needs);
        }
        state.keeper = keeper.or(self.of_users.last().cloned()).unwrap_or_default();
        let unreadable =
            |why| Err(Diagnostic::new(format!("cannot read plan's state on the host: {why}")));
        Ok(problem.map_or(Ok(state), unreadable))
    }

    fn add_format_1(&self, state: &mut HostState, text: &str) {
        for line in text.lines() {
            match line.split_once(' ') {
                Some((name, label)) if name.starts_with("owed.") => {
                    let content = Content::from_format_1(self.project, self.host, name, label);
                    let note = Note { folder: self.of_project.clone(), content };
                    state.notes.insert(name.to_owned(), note);
                }
                _ => line.clone_into(&mut state.serial),
            }
        }
    }
}

impl HostState {
    fn add_notes(&mut self, notes: Vec<(StateFolder, String, String)>) -> Result<(), String> {
        for (folder, name, line) in notes {
            let Some(content) = Content::parse(&line) else { continue };
            let content = content.map_err(|error| format!("the note {name}: {error}"))?;
            self.notes.entry(name).or_insert(Note { folder, content });
        }
        Ok(())
    }
}

fn without_comments(script: &str) -> String {
    let lines = script.lines().map(str::trim_start);
    lines.filter(|line| !line.starts_with('#')).collect::<Vec<&str>>().join("\n")
}
