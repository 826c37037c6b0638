//! The folders in which a host keeps `plan`'s state, and the scripts that read and write them.

use plan_core::powershell::Call;
use plan_core::shell::{print, quote, without_comments};
use plan_core::{Diagnostic, Dialect, Digest, Privilege};
use plan_ops::probe::{Answers, Needs};

use crate::session::script_output;
use crate::{Access, Site};

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateFolder {
    /// Who reads and writes it.
    pub privilege: Privilege,
    /// As text for a POSIX shell.
    word: String,
    /// For PowerShell: the host's `plan_state_dir` or nothing, and the path below it.
    parts: [String; 2],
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
        let base = access
            .state_dir
            .as_ref()
            .map_or("\"${XDG_STATE_HOME:-$HOME/.local/state}\"/plan".to_owned(), quote);
        let word = format!("{base}/{name}");
        StateFolder { privilege, word, parts: [access.state_dir.clone().unwrap_or_default(), name] }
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

    /// A line for each note, with its name, and then the last line of `applied`. A folder that cannot
    /// be read is an error, since it may hold an owed step.
    pub fn read(&self, answers: &Answers) -> Result<Result<String, String>, Needs> {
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
        script_output(answers, &self.privilege, "state.machine", &script)
    }

    pub fn list(&self, answers: &Answers) -> Result<Result<Kept, String>, Needs> {
        if answers.dialect == Dialect::PowerShell {
            let note = |line: &str| {
                let (name, content) = line.split_once(' ')?;
                Some((self.clone(), name.to_owned(), content.to_owned()))
            };
            return Ok(self.read(answers)?.map(|text| Kept {
                writable: Some(self.clone()),
                notes: text.lines().filter_map(note).collect(),
            }));
        }
        let system = if self.parts[0].is_empty() { "/var/lib/plan/v2" } else { "" };
        let code = without_comments(include_str!("list.sh"));
        let script = format!("own={} system={system}\n{code}", self.word);
        let at = |path: &str| StateFolder { word: quote(path), ..self.clone() };
        Ok(script_output(answers, &self.privilege, "state.list", &script)?.map(|text| {
            let fields: Vec<&str> = text.split('\0').collect();
            let notes = fields[1..].chunks_exact(3);
            Kept {
                writable: Some(fields[0]).filter(|path| !path.is_empty()).map(at),
                notes: notes.map(|note| (at(note[0]), note[1].into(), note[2].into())).collect(),
            }
        }))
    }

    fn write(&self, script: &str) -> String {
        format!("set -e; umask 077; d={}; [ -d \"$d\" ] || mkdir -p \"$d\"\n{script}", self.word)
    }

    /// It is flushed, as the change that follows it will be.
    pub fn add_note(&self, dialect: Dialect, name: &str, line: &str) -> String {
        let posix = self.write(&format!(
            "f=$d/{}; {} > \"$f\"; sync \"$f\" 2>/dev/null || :",
            quote(name),
            print(line.as_bytes())
        ));
        self.either(dialect, posix, "Add-State", &[name, line])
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
        Ok(script_output(answers, &self.privilege, "state.progress", &script)?
            .map(find)
            .map_err(unreadable))
    }
}
