//! What surrounds a package manager's commands.

use std::sync::LazyLock;

use plan_core::shell::quote;
use regex::Regex;

use crate::model::{Host, Stop};
use crate::probe::Output;
use crate::schema::Seconds;

pub const LOCK_TIMEOUT: Seconds = Seconds::whole(300);

/// Runs `command` again for as long as it fails with `busy`, a basic regular expression, on stderr.
/// That goes to a file, since a daemon which a package starts would hold a pipe open.
pub fn patiently(command: &str, busy: &str, timeout: Seconds) -> String {
    let (busy, seconds) = (quote(busy), timeout.0.as_secs_f64().ceil());
    format!(
        "said=$(mktemp) || exit; trap 'rm -f \"$said\"' EXIT; waited=0\n\
         until {command} </dev/null 2>\"$said\"; do status=$?\n\
         grep -q {busy} \"$said\" || {{ cat \"$said\" >&2; exit $status; }}\n\
         [ $waited -lt {seconds} ] || {{ cat \"$said\"; echo \"gave up waiting for the lock after {seconds} s\"; exit $status; }} >&2\n\
         sleep 1; waited=$((waited + 1)); done"
    )
}

/// The options that are set, each with a space after it.
pub fn flags<const N: usize>(all: [(bool, &str); N]) -> String {
    all.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| format!("{flag} ")).collect()
}

/// The subject of a step that names packages.
pub fn names(packages: &[impl ToString]) -> String {
    packages.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

pub fn is_url(text: &str) -> bool {
    ["http://", "https://", "ftp://"].iter().any(|scheme| text.starts_with(scheme))
}

/// Ends a check: only a step that has found something to do needs root.
pub fn require_root(host: &mut Host<'_>, tool: &str) -> Result<(), Stop> {
    if host.trace.actions.is_empty() || host.identity()?.is_root() {
        return Ok(());
    }
    Err(Stop::needs_root(format!("`{}` may not run {tool}", host.identity()?.user)))
}

/// The stdout of a probe that runs `tool`.
pub fn stdout_of(output: &Output, tool: &str) -> Result<String, Stop> {
    match output.status {
        127 => Err(Stop::error(format!("the host has no {tool}"))),
        _ => Ok(output.succeeded(tool)?),
    }
}

/// Runs the check of a step that installs something. An error may turn into a doubt, as when an
/// earlier step brings the manager itself, and then later steps must wait on this one too. The
/// command is never run: apply checks a conditional step again.
pub fn opaque_on_error(
    host: &mut Host<'_>,
    check: impl FnOnce(&mut Host<'_>) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let result = check(host);
    if matches!(result, Err(Stop::Error(_))) {
        host.commands().run_opaque("false");
    }
    result
}

/// Each word quoted, with a space after it.
pub fn leading(words: &[String]) -> String {
    words.iter().map(|word| quote(word) + " ").collect()
}

/// `text` without the logins of its URLs, but for an SSH user. Over HTTP a user name may be a token.
pub fn without_password(text: &str) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(https?://)[^/\s]*@|(://)[^/\s@]*:[^/\s]*@").expect("it is valid")
    });
    LOGIN.replace_all(text, "$1$2").into_owned()
}
