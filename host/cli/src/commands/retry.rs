//! A `--limit` for the hosts that a run did not finish.

use std::fs;
use std::path::Path;

use plan_core::text::{self, printable};
use plan_core::{Diagnostic, Digest, Pace, Row, shell};
use plan_engine::{Applied, Plan, StepResult};

use crate::render::{diagnostics, results};
use crate::{guest, terminal};

/// More than this many are listed in a file.
const MOST_NAMES: usize = 8;
/// It also tells an earlier list from a file that must not be overwritten.
const HEADING: &str = "# Hosts that plan did not finish\n";

/// Before anything runs, since a list that cannot be written afterwards is lost.
pub fn check(file: Option<&Path>) -> Result<(), Diagnostic> {
    let Some(path) = file else { return Ok(()) };
    let is_taken = path.metadata().is_ok_and(|metadata| !metadata.is_file() || metadata.len() > 0);
    let is_list = || fs::read(path).is_ok_and(|bytes| bytes.starts_with(HEADING.as_bytes()));
    if is_taken && !(path.is_file() && is_list()) {
        return Err(unwritable(path, "it exists, and is not a list of hosts that `plan` wrote"));
    }
    let opened = fs::File::options().create(true).append(true).open(path);
    opened.map(drop).map_err(|error| unwritable(path, error))
}

/// `file` is written even where all went well, so that no earlier list is run again.
pub fn offer(
    verb: &str,
    hosts: &[&str],
    selected: usize,
    file: Option<&Path>,
) -> Result<(), Diagnostic> {
    let list = hosts.iter().fold(HEADING.to_owned(), |list, host| list + host + "\n");
    if let Some(path) = file {
        fs::write(path, &list).map_err(|error| unwritable(path, error))?;
    }
    if hosts.is_empty() || hosts.len() == selected {
        return Ok(());
    }
    let is_plain = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    let in_cache = || {
        let folder = guest::cache_folder()?.join("retry");
        let path = folder.join(Digest::of(list.as_bytes()).short());
        fs::create_dir_all(&folder).and_then(|()| fs::write(&path, &list)).ok().map(|()| path)
    };
    let from_file = |path: &Path| shell::quote(format!("@{}", path.display()));
    let limit = match file {
        Some(path) => from_file(path),
        None if hosts.len() <= MOST_NAMES && hosts.iter().all(|host| is_plain(host)) => {
            hosts.join(",")
        }
        None => in_cache().map_or_else(|| shell::quote(hosts.join(",")), |path| from_file(&path)),
    };
    terminal::stderr(&format!(
        "To {verb} the {} that did not finish: --limit {}\n",
        text::count(hosts.len(), "host"),
        printable(&limit)
    ));
    Ok(())
}

/// A new run knows nothing of this one, and gives such a step to the first host that it has.
pub fn warn_of_repeats(plan: &Plan, applied: &Applied) {
    let members = plan.rows.iter().flat_map(Row::members);
    for member in members.filter(|&it| plan.entry(it).record.pace() == Pace::Once) {
        if results::result(applied, member) == StepResult::Changed {
            let (entry, host) = (plan.entry(member), plan.host_name(member));
            let message = format!(
                "\"{}\" has run once, on {host}, and another run may repeat it",
                entry.record.label()
            );
            let warning = Diagnostic::new(message)
                .at(&entry.source)
                .hint("a guard such as `unless` prevents that");
            terminal::stderr(&diagnostics::warning(&warning));
        }
    }
}

fn unwritable(path: &Path, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {why}", path.display()))
}
