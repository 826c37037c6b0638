//! Finds the journal that a run writes to: root's where it becomes root, and else its own user's.

use std::sync::{Arc, OnceLock};

use plan_core::{Diagnostic, Dialect, Digest, Privilege};
use plan_ops::HostPath;
use plan_ops::journal::{Keeper, Ledger};
use plan_ops::probe::{Answer, Answers, Probe, Questions, Script};
use serde::Deserialize;

use super::scripts;
use crate::{Access, Session, Site};

#[derive(Clone)]
pub struct Journal {
    pub keeper: Keeper,
    pub folder: HostPath,
    pub state: State,
    /// Root has one too, which this user cannot read.
    pub has_roots: bool,
    /// This deploy's ledger in root's journal has things that took root.
    pub has_roots_things: bool,
    /// The file name of this deploy's ledger, and its text.
    pub ledger_name: String,
    ledger: Arc<[u8]>,
    parsed: Arc<OnceLock<Result<Ledger, Diagnostic>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Private,
    Absent,
    /// Nor does the host's `plan_state_dir` exist.
    NoBase,
    ReadOnly,
    /// Somebody else owns it, or may enter it.
    Open,
}

pub struct JournalFinder {
    /// The login user is last.
    users: Vec<Privilege>,
    /// The way to root that the host's data gives, and no step takes.
    unused_root: Option<Privilege>,
    ledger_name: String,
    probe: Probe,
}

impl JournalFinder {
    /// `root` is how the run becomes root, if it does.
    pub fn new(site: &Site, host: &str, access: &Access, root: Option<Privilege>) -> JournalFinder {
        let unused_root = Some(access.privilege())
            .filter(|it| root.is_none() && it.way_to_root().as_ref() == Some(it));
        let usual = Some(access.privilege())
            .filter(|it| it.way_to_root().as_ref() != Some(it) && !it.is_login());
        let users = root.into_iter().chain(usual).chain([Privilege::LOGIN]);
        let users = users.filter(|_| !site.ignores_journal).collect();
        let deploy = site.source.deploy.as_deref().unwrap_or_default();
        let ledger_name = Digest::of([&site.name, deploy, host].join("\0").as_bytes()).short();
        let text = scripts::find(access.state_dir.as_deref(), &ledger_name);
        let probe = Probe::Script(Script { name: format!("journal {ledger_name}"), text });
        JournalFinder { users, unused_root, ledger_name, probe }
    }

    /// That of each user that can be become. Windows has none, and nor has a recording.
    pub fn all(&self, answers: &Answers) -> Result<Vec<Journal>, Questions> {
        if answers.dialect != Dialect::Posix || answers.is_offline() {
            return Ok(Vec::new());
        }
        let all = self.of_users(&self.users, answers)?;
        match &self.unused_root {
            Some(root) if all.iter().any(|it| it.has_roots_things) => {
                self.of_users(&[std::slice::from_ref(root), &self.users].concat(), answers)
            }
            _ => Ok(all),
        }
    }

    fn of_users(&self, users: &[Privilege], answers: &Answers) -> Result<Vec<Journal>, Questions> {
        let unanswered = users.iter().filter(|user| answers.get(user, &self.probe).is_none());
        let questions = Questions::from_iter(
            unanswered.map(|user| (user.clone(), [self.probe.clone()].into())),
        );
        if !questions.is_empty() {
            return Err(questions);
        }
        let read = |user: &Privilege| match answers.get(user, &self.probe)? {
            Answer::Output(output) if output.status == 0 => self.parse(user, &output.stdout),
            _ => None,
        };
        let mut all = Vec::from_iter(users.iter().filter_map(read));
        let Some(login) = all.last().filter(|it| it.keeper.privilege.is_login()).cloned() else {
            return Ok(Vec::new());
        };
        if login.keeper.is_root {
            return Ok(vec![login]);
        }
        all.iter_mut().for_each(|it| it.keeper.login.clone_from(&login.keeper.login));
        Ok(all)
    }

    /// The first that can be written, or else the login user's.
    pub fn find(&self, answers: &Answers) -> Result<Option<Journal>, Questions> {
        let all = self.all(answers)?;
        Ok(all.iter().find(|it| it.state != State::ReadOnly).or(all.last()).cloned())
    }

    fn parse(&self, privilege: &Privilege, printed: &[u8]) -> Option<Journal> {
        let [id, name, folder, state, roots, ledger] =
            Vec::from_iter(printed.splitn(6, |byte| *byte == 0))[..]
        else {
            return None;
        };
        let state = match state {
            b"private" => State::Private,
            b"absent" => State::Absent,
            b"no-base" => State::NoBase,
            b"open" => State::Open,
            _ => State::ReadOnly,
        };
        let login = if id == b"0" { "root".to_owned() } else { plan_core::text::from_bytes(name) };
        Some(Journal {
            keeper: Keeper { privilege: privilege.clone(), is_root: id == b"0", login },
            folder: HostPath::new(folder),
            state,
            has_roots: !roots.is_empty(),
            has_roots_things: roots == b"things",
            ledger_name: self.ledger_name.clone(),
            ledger: ledger.into(),
            parsed: Arc::default(),
        })
    }
}

/// `what` names the file. One that a newer `plan` wrote is refused as that.
pub fn parse_versioned<'a, T: Deserialize<'a>>(
    text: &'a [u8],
    format: u32,
    what: &str,
) -> Result<T, Diagnostic> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let parsed = serde_json::from_slice(text);
    match serde_json::from_slice(text) {
        Ok(Versioned { format: found }) if found != format => Err(Diagnostic::new(format!(
            "{what} has format {found}, and this `plan` reads {format}"
        ))
        .hint("upgrade `plan`")),
        _ => parsed.map_err(|error| Diagnostic::new(format!("cannot read {what}: {error}"))),
    }
}

impl Journal {
    pub fn has_ledger(&self) -> bool {
        !self.ledger.is_empty()
    }

    pub fn is_ledger(&self, text: &str) -> bool {
        *self.ledger == *text.as_bytes()
    }

    /// An empty one if the deploy has none yet.
    pub fn ledger(&self) -> Result<&Ledger, Diagnostic> {
        let parse = || {
            if !self.has_ledger() {
                return Ok(Ledger::default());
            }
            let file = format!("{}/ledgers/{}", self.folder, self.ledger_name);
            parse_versioned(&self.ledger, Ledger::FORMAT, &file)
        };
        self.parsed.get_or_init(parse).as_ref().map_err(Diagnostic::clone)
    }

    /// What `script` prints in its folder. `name` tells it from other scripts.
    pub async fn read(
        &self,
        session: &mut Session,
        name: &str,
        script: &str,
    ) -> Result<Vec<u8>, Diagnostic> {
        let text = scripts::reading(&self.folder, script);
        let (who, probe) = (
            &self.keeper.privilege,
            Probe::Script(Script { name: format!("journal {name}"), text }),
        );
        let read = |answers: &Answers| match answers.get(who, &probe) {
            Some(Answer::Output(output)) if output.status == 0 => Ok(Ok(output.stdout.clone())),
            Some(Answer::Output(output)) => Ok(Err(output.complaint())),
            Some(Answer::Failed(why)) => Ok(Err(why.clone())),
            _ => Err(Questions::from([(who.clone(), [probe.clone()].into())])),
        };
        session
            .settle(read)
            .await?
            .map_err(|why| Diagnostic::new(format!("cannot read {}: {why}", self.folder)))
    }

    pub async fn write(&self, session: &mut Session, script: &str) -> Result<(), Diagnostic> {
        let script = scripts::as_script(&scripts::writing(&self.folder, script));
        let output = session.run_script(&self.keeper.privilege, script).await?;
        if output.status == 0 {
            Ok(())
        } else {
            Err(Diagnostic { hint: None, ..scripts::not_written(&output) })
        }
    }

    /// The login user makes the host's `plan_state_dir`, or it would have no way into it.
    pub async fn prepare(&self, session: &mut Session) -> Result<(), Diagnostic> {
        let is_needed = self.state == State::NoBase && !self.keeper.privilege.is_login();
        let Some(base) = session.access.state_dir.as_deref().filter(|_| is_needed) else {
            return Ok(());
        };
        let script =
            format!("umask 077; mkdir -p {} 2>/dev/null || :", plan_core::shell::quote(base));
        session.run(script, "make the folder for the journal").await.map(drop)
    }
}
