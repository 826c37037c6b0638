//! Whether a guard's answer comes from a program that is missing or may not be run.
//!
//! A pipe or a `!` hides the status that says so, and a redirection hides the complaint. Where both are
//! hidden, or may mean something else, the programs are looked up.

use plan_core::{shell, text};

use super::outline::Outline;
use crate::backend::interface::StatusOf;
use crate::probe::{Output, Stop, Together};

/// The status of a lookup that finds nothing.
const MISSING: i32 = 199;
/// Each lookup runs the guard up to its program again.
const MOST_LOOKUPS: usize = 10;

/// When one of these says that a file is not found, it is the program that it was to run.
const LAUNCHERS: &[&str] = &[
    "bash", "chroot", "dash", "doas", "env", "ionice", "nice", "nohup", "runuser", "setpriv", "sh",
    "su", "sudo", "timeout", "xargs",
];

pub fn lacks_program(guard: &str, output: &Output, run: StatusOf<'_>) -> Result<bool, Stop> {
    let (said, outline) = (text::from_bytes(&output.stderr), Outline::of(guard));
    let calls_own = outline.programs().any(|program| program.starts_with("./"));
    let complains = said.lines().any(|line| is_complaint(line) || calls_own && is_failed_cd(line));
    let has_status = matches!(output.status, 126 | 127);
    let has_recovered = outline.has_fallback && output.status == 0;
    // dash gives 127 for a `command -v` that finds nothing.
    if complains && !has_recovered || has_status && !outline.looks_for_program() {
        return Ok(true);
    }
    let hides_stderr = guard.contains("2>") || guard.contains("&>");
    if !(complains || hides_stderr && (has_status || outline.hides_status)) {
        return Ok(false);
    }
    let look_up = |(length, program): (usize, &str)| {
        let (before, program) = (&guard[..length], shell::quote(program));
        let lookup = format!("{before} {{ command -v {program} || exit {MISSING}; }}");
        run(&lookup)
    };
    Ok(outline.calls().take(MOST_LOOKUPS).map(look_up).together()?.contains(&MISSING))
}

/// Such as `sh: 1: migrate: not found`, or `timeout: failed to run command 'x': Permission denied`.
fn is_complaint(line: &str) -> bool {
    let parts: Vec<&str> = line.split(": ").collect();
    let [speaker, between @ .., subject, problem] = &parts[..] else { return false };
    let speaker = speaker.rsplit('/').next().unwrap_or_default();
    if speaker.starts_with("python") {
        return subject.starts_with("can't open file");
    }
    let is_place = |part: &&str| part.trim_start_matches("line ").parse::<u32>().is_ok();
    let is_problem = ["not found", "command not found", "No such file", "Permission denied"]
        .iter()
        .any(|words| problem.starts_with(words));
    // A shell says the same of a redirection, but for its script it gives line 0, or quotes the name.
    let is_script = between == ["0"] || subject.starts_with("can't open '");
    let is_redirection = speaker.ends_with("sh") && subject.contains(' ') && !is_script;
    LAUNCHERS.contains(&speaker) && is_problem && between.iter().all(is_place) && !is_redirection
}

fn is_failed_cd(line: &str) -> bool {
    line.contains(": cd: ")
}
