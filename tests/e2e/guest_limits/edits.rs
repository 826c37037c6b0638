use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::*;

const LINES: usize = 2_000;
const EDITS: usize = 48;

/// In bytes, of a run that must succeed.
fn peak_memory(command: &mut Command) -> usize {
    let command = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
        peak = words.nth(1).map_or(peak, |kib| kib.parse::<usize>().unwrap() << 10);
        std::thread::sleep(Duration::from_millis(5));
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && peak > 0, "{output:?}");
    peak
}

/// A copy of the file for each edit would take 80 MiB more than a few edits do.
#[test]
fn memory_does_not_grow_as_edits_times_the_files_size() {
    let world = World::local();
    let text = |version: usize| format!("<{version}>{}\n", "x".repeat(1000)).repeat(LINES);
    let edits = |count: usize| {
        let group = |n: usize| {
            let (old, new) = (format!("<{n}>"), format!("<{}>", n + 1));
            [
                json!({ "op": "files.line", "path": "large", "line": format!("line {n}") }),
                json!({ "op": "files.block", "path": "large", "content": format!("block {n}"),
                    "marker": format!("# {{mark}} {n}") }),
                // It changes every line, so no difference is small.
                json!({ "op": "files.replace", "path": "large", "find": old, "replace": new }),
            ]
        };
        Value::from_iter((0..count / 3).flat_map(group))
    };
    let saved = world.scratch("saved.plan");
    let peaks = |count| {
        world.write("large", text(0)).steps(edits(count));
        let plan = peak_memory(&mut world.deploy_command(&[], &["--out", saved.to_str().unwrap()]));
        [plan, peak_memory(world.command().args(["apply", "--yes"]).arg(&saved))]
    };
    let (few, many) = (peaks(6), peaks(EDITS));
    assert!((0..2).all(|run| many[run] < few[run] + (40 << 20)), "{few:?} {many:?}");
    let added = |n| format!("line {n}\n# BEGIN {n}\nblock {n}\n# END {n}\n");
    assert!(
        world.read("large") == text(EDITS / 3) + &(0..EDITS / 3).map(added).collect::<String>()
    );
}

#[test]
fn a_replacement_cannot_grow_a_file_without_bound() {
    let world = World::local();
    world.write("f", "a".repeat(100_000));
    let plan = |search: &str, wanted: &str, replace: String| {
        let step =
            json!({ "op": "files.replace", "path": "f", search: wanted, "replace": replace });
        world.steps(json!([step])).plan(&[])
    };
    plan("find", "a", "b".repeat(10)).ok();
    plan("find", "a", "b".repeat(1000)).exits(1).says("would grow past 64 MiB");
    plan("pattern", "a{100}", "b".repeat(100_000)).exits(1).says("would grow past 64 MiB");
    plan("pattern", "a+", "${0}".repeat(5000)).exits(1).says("would grow past 64 MiB");
}
