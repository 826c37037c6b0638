//! What one command printed on many hosts, with equal results shown once.

use plan_core::text;
use plan_core::{Diagnostic, Map, Value};
use plan_engine::{Executed, Transcript};
use plan_render::table::host_cell;
use plan_render::{BOLD, RED, diagnostics, group, json, paint, printable_with_tabs};

type Hosts<'a> = [(&'a Executed, &'a str)];

/// The largest group comes first, which leaves the odd ones nearest to the prompt.
fn transcripts<'a>(hosts: &Hosts<'a>) -> Vec<(&'a Transcript, Vec<&'a str>)> {
    let ran = hosts.iter().filter_map(|&(result, name)| match result {
        Executed::Ran(transcript) => Some((transcript, name)),
        Executed::Failed(_) | Executed::NotRun => None,
    });
    let mut groups: Vec<_> = group(ran).into_iter().collect();
    groups.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
    groups
}

fn failures<'a>(hosts: &Hosts<'a>) -> Vec<(Diagnostic, &'a str)> {
    let failed = hosts.iter().filter_map(|&(result, name)| match result {
        Executed::Failed(error) => Some((error.clone(), name)),
        Executed::Ran(_) | Executed::NotRun => None,
    });
    failed.collect()
}

fn not_run<'a>(hosts: &Hosts<'a>) -> Vec<&'a str> {
    hosts.iter().filter(|(result, _)| **result == Executed::NotRun).map(|(_, name)| *name).collect()
}

pub fn text(hosts: &Hosts<'_>, verbose: bool) -> String {
    let block = |(transcript, names): (&Transcript, Vec<&str>)| {
        let whose = host_cell(&names, hosts.len(), verbose);
        let heading = match &transcript.status {
            Ok(0) => paint(BOLD, &format!("== {whose} ==")),
            Ok(status) => paint(RED.bold(), &format!("== {whose}: exit status {status} ==")),
            Err(why) => paint(RED.bold(), &format!("== {whose}: it {why} ==")),
        };
        let mut block = heading + "\n" + &indented(&transcript.stdout);
        if transcript.stdout_dropped > 0 {
            block += &format!("and {} bytes more\n", transcript.stdout_dropped);
        }
        if !transcript.stderr.is_empty() {
            block += &format!("stderr:\n{}", indented(&transcript.stderr));
        }
        block
    };
    transcripts(hosts).into_iter().map(block).collect()
}

/// Set in, so that no host can print a heading for another.
fn indented(output: &[u8]) -> String {
    text::from_bytes(output).lines().map(|it| format!("  {}\n", printable_with_tabs(it))).collect()
}

pub fn json(hosts: &Hosts<'_>) -> String {
    let result = |(transcript, names): (&Transcript, Vec<&str>)| {
        let status = transcript.status.as_ref();
        Map::new()
            .with("hosts", Value::from_iter(names))
            .with("status", status.ok().map(|&status| i64::from(status)))
            .with("stopped", status.err().map(String::as_str))
            .with("stdout", Value::text_or_bytes(transcript.stdout.clone()))
            .with("stdout_dropped", transcript.stdout_dropped as i64)
            .with("stderr", Value::text_or_bytes(transcript.stderr.clone()))
    };
    let document = Map::new()
        .with("format", 1)
        .with("hosts", Value::from_iter(hosts.iter().map(|(_, name)| *name)))
        .with("results", Value::from_iter(transcripts(hosts).into_iter().map(result)))
        .with("failures", json::failures(&failures(hosts)))
        .with("not_run", Value::from_iter(not_run(hosts)));
    json::document(&document.into(), 3)
}

/// Errors and totals, for stderr.
pub fn footer(hosts: &Hosts<'_>, verbose: bool) -> String {
    let succeeded = hosts.iter().filter(|(result, _)| result.succeeded()).count();
    let not_run = not_run(hosts).len();
    format!(
        "{}{}: {succeeded} succeeded, {} failed, {not_run} not run.\n",
        diagnostics::errors(&failures(hosts), verbose),
        text::count(hosts.len(), "host"),
        hosts.len() - succeeded - not_run,
    )
}
