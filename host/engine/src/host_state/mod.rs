//! What `plan` keeps on a host: notes of owed steps, a journal of saved plans, and the lock.
//! `docs/formats.md` describes the layout.

mod lock;
mod owed;

use plan_core::powershell::Call;
use plan_core::shell::{print, quote};
use plan_core::{Diagnostic, Dialect, Digest};
use plan_ops::probe::{Answers, Needs};

pub use self::lock::{RunIdentity, acquire};
pub use self::owed::Owed;
use crate::session::login_output;
use crate::{Access, Site};

/// The same for Windows, as PowerShell functions.
pub const LIBRARY: &str = include_str!("windows.ps1");

/// The folder for one project and one host name.
pub struct StateFolder {
    /// As text for a POSIX shell.
    word: String,
    /// For PowerShell: the host's `plan_state_dir` or nothing, and the path below it.
    parts: [String; 2],
}

#[derive(Clone, Default)]
pub struct HostState {
    /// Each note's file name, and the label of its step.
    pub notes: Vec<(String, String)>,
    pub serial: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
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
    pub fn new(site: &Site, host: &str, access: &Access) -> StateFolder {
        let base = access
            .state_dir
            .as_ref()
            .map_or("\"${XDG_STATE_HOME:-$HOME/.local/state}\"/plan".to_owned(), quote);
        let [project, host] = [&site.name, host].map(|name| Digest::of(name.as_bytes()).short());
        let name = format!("v1/{project}-{host}");
        let word = format!("{base}/{name}");
        StateFolder { word, parts: [access.state_dir.clone().unwrap_or_default(), name] }
    }

    /// `posix`, or on Windows a call of `function` with the folder and `arguments`.
    fn either(
        &self,
        dialect: Dialect,
        posix: String,
        function: &'static str,
        arguments: &[impl AsRef<[u8]>],
    ) -> String {
        match dialect {
            Dialect::Posix => posix,
            Dialect::PowerShell => Call::new(function).texts(&self.parts).texts(arguments).line(),
        }
    }

    /// A folder that cannot be read is an error, since it may hold an owed step.
    pub fn read(&self, answers: &Answers) -> Result<Result<HostState, Diagnostic>, Needs> {
        let script = format!(
            r#"d={}; p=$d; until [ -e "$p" ] || [ "$p" = "${{p%/*}}" ]; do p=${{p%/*}}; done
[ ! -d "$p" ] || [ -x "$p" ] || {{ echo "$p: Permission denied" >&2; exit 1; }}
[ -d "$d" ] || exit 0
[ -r "$d" ] || {{ echo "$d: Permission denied" >&2; exit 1; }}
for f in "$d"/owed.*; do if [ -f "$f" ]; then IFS= read -r label < "$f"; printf '%s %s\n' "${{f##*/}}" "$label"; fi; done
[ ! -f "$d/applied" ] || tail -n 1 "$d/applied""#,
            self.word
        );
        let script = self.either(answers.dialect, script, "Send-State", &[""; 0]);
        let unreadable =
            |why: String| Diagnostic::new(format!("cannot read plan's state on the host: {why}"));
        Ok(login_output(answers, &script)?.map(|text| parse(&text)).map_err(unreadable))
    }

    fn write(&self, script: &str) -> String {
        format!("set -e; umask 077; d={}; [ -d \"$d\" ] || mkdir -p \"$d\"\n{script}", self.word)
    }

    /// The label is only ever shown, never run.
    pub fn add_note(&self, dialect: Dialect, name: &str, label: &str) -> String {
        let line = format!("{}\n", label.replace('\n', " "));
        let posix = self.write(&format!("{} > \"$d\"/{}", print(line.as_bytes()), quote(name)));
        self.either(dialect, posix, "Add-State", &[name, &line])
    }

    pub fn remove_notes(&self, dialect: Dialect, names: &[String]) -> String {
        let posix = names.iter().fold("rm -f".to_owned(), |script, name| {
            format!("{script} {}/{}", self.word, quote(name))
        });
        self.either(dialect, posix, "Remove-State", names)
    }

    pub fn record(&self, dialect: Dialect, plan: Digest, progress: Progress) -> String {
        let line = format!("{plan} {}", progress.word());
        let posix = self.write(&format!("echo '{line}' >> \"$d/applied\""));
        self.either(dialect, posix, "Add-State", &["applied", &(line + "\n")])
    }

    pub fn progress(
        &self,
        plan: Digest,
        answers: &Answers,
    ) -> Result<Result<Option<Progress>, Diagnostic>, Needs> {
        let script =
            format!("f={}/applied; [ ! -e \"$f\" ] || grep {plan} \"$f\" || [ $? = 1 ]", self.word);
        let script = self.either(answers.dialect, script, "Send-Progress", &[plan.to_string()]);
        let find = |text: String| {
            [Progress::Finished, Progress::Started]
                .into_iter()
                .find(|progress| text.contains(progress.word()))
        };
        let unreadable =
            |why: String| Diagnostic::new(format!("cannot read which plans were applied: {why}"));
        Ok(login_output(answers, &script)?.map(find).map_err(unreadable))
    }
}

fn parse(text: &str) -> HostState {
    let mut state = HostState::default();
    for line in text.lines() {
        match line.split_once(' ') {
            Some((name, label)) if name.starts_with("owed.") => {
                state.notes.push((name.to_owned(), label.to_owned()))
            }
            _ => line.clone_into(&mut state.serial),
        }
    }
    state.notes.sort();
    state
}
