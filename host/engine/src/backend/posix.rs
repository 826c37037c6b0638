//! State and lock on a host with a POSIX shell.

use plan_core::Digest;
use plan_core::shell::{print, quote, quote_all, without_comments};
use plan_ops::probe::Script;

use super::scripts::{Backend, Claim, Folder, Listing};

/// Each that the user may write in gets an entry, since a step may empty any one of them.
const LOCK_FOLDERS: [&str; 4] = ["/run", "/run/lock", "/dev/shm", "/tmp"];

pub struct Posix;

impl Backend for Posix {
    fn read(&self, folder: &Folder) -> Script {
        let text = format!(
            r#"d={}; p=$d; until [ -e "$p" ] || [ "$p" = "${{p%/*}}" ]; do p=${{p%/*}}; done
[ ! -d "$p" ] || [ -x "$p" ] || {{ echo "$p: Permission denied" >&2; exit 1; }}
[ -d "$d" ] || exit 0
[ -r "$d" ] || {{ echo "$d: Permission denied" >&2; exit 1; }}
for f in "$d"/owed.*; do if [ -f "$f" ]; then IFS= read -r label < "$f"; printf '%s %s\n' "${{f##*/}}" "$label"; fi; done
[ ! -f "$d/applied" ] || tail -n 1 "$d/applied""#,
            word(folder)
        );
        Script { name: "state.machine".into(), text }
    }

    fn list(&self, folder: &Folder) -> Script {
        let system = if folder.base.is_none() { "/var/lib/plan/v2" } else { "" };
        let code = without_comments(include_str!("list.sh"));
        let text = format!("own={} system={system}\n{code}", word(folder));
        Script { name: "state.list".into(), text }
    }

    fn parse_listing(&self, folder: &Folder, printed: &str) -> Listing {
        let at = |path: &str| Folder { found_at: Some(path.to_owned()), ..folder.clone() };
        let fields: Vec<&str> = printed.split('\0').collect();
        let notes = fields[1..].chunks_exact(3);
        Listing {
            writable: Some(fields[0]).filter(|path| !path.is_empty()).map(at),
            notes: notes.map(|note| (at(note[0]), note[1].into(), note[2].into())).collect(),
        }
    }

    fn add_note(&self, folder: &Folder, name: &str, line: &str) -> String {
        let (name, print) = (quote(name), print(line.as_bytes()));
        write_in(folder, &format!("f=$d/{name}; {print} > \"$f\"; sync \"$f\" 2>/dev/null || :"))
    }

    fn remove_notes(&self, folder: &Folder, names: &[String]) -> String {
        let add = |script, name| format!("{script} {}/{}", word(folder), quote(name));
        names.iter().fold("rm -f".to_owned(), add)
    }

    fn add_progress(&self, folder: &Folder, line: &str) -> String {
        write_in(folder, &format!("echo '{line}' >> \"$d/applied\""))
    }

    fn find_progress(&self, folder: &Folder, plan: Digest) -> String {
        format!("f={}/applied; [ ! -e \"$f\" ] || grep {plan} \"$f\" || [ $? = 1 ]", word(folder))
    }

    fn lock(&self, claim: &Claim<'_>) -> String {
        format!(
            "run={} holder={} login={} shell={} heed={}; set -- {}\n{}",
            claim.run,
            quote(claim.holder),
            claim.login,
            quote(claim.shell),
            if claim.heeds_only_own_user { "own" } else { "all" },
            lock_folders(claim),
            without_comments(include_str!("lock.sh"))
        )
    }

    fn unlock(&self, claim: &Claim<'_>) -> Option<String> {
        let (folders, Claim { run, login, .. }) = (lock_folders(claim), claim);
        Some(format!(
            "set --; for d in {folders}; do set -- \"$@\" \"$d\"/plan-apply.v1.{run}-{login}-*; done; rm -f \"$@\""
        ))
    }
}

fn word(folder: &Folder) -> String {
    match folder {
        Folder { found_at: Some(path), .. } => quote(path),
        Folder { base: Some(base), name, .. } => format!("{}/{name}", quote(base)),
        Folder { name, .. } => format!("\"${{XDG_STATE_HOME:-$HOME/.local/state}}\"/plan/{name}"),
    }
}

fn write_in(folder: &Folder, script: &str) -> String {
    format!("set -e; umask 077; d={}; [ -d \"$d\" ] || mkdir -p \"$d\"\n{script}", word(folder))
}

fn lock_folders(claim: &Claim<'_>) -> String {
    claim.folder.map_or_else(|| quote_all(LOCK_FOLDERS), quote)
}
