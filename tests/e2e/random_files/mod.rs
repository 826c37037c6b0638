//! Random trees and random file operations, on a real shell, against an independent reference.
//! Each apply is then undone, and so is that undo.
//!
//! `PLAN_TEST_CASES` sets how many cases each test runs, and `PLAN_TEST_SEED` the number of the first.
//! Each case has a folder of its own, and many share a host, and so its shell and its round trips.

mod action;
mod case;
mod draw;
mod reference;
mod source;

use std::collections::HashMap;
use std::ops::Range;
use std::process::Command;

use self::case::{Case, Report};
use self::draw::Reach;
use self::reference::Tree;
use self::source::Sources;
use crate::support::*;

/// These share the project's folders and archives.
const CASES_PER_RUN: u64 = 100;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().unwrap())
}

/// One host's share of a JSON report.
#[derive(Default)]
struct Column<'a> {
    verdicts: Vec<&'a str>,
    changed: Vec<bool>,
    failure: Option<(usize, &'a str)>,
}

fn columns(report: &Value) -> HashMap<&str, Column<'_>> {
    let mut columns: HashMap<&str, Column<'_>> = HashMap::new();
    for step in report["steps"].as_array().unwrap() {
        for verdict in ["change", "conditional", "unchanged"] {
            for host in step[verdict].as_array().into_iter().flatten() {
                let column = columns.entry(host.as_str().unwrap()).or_default();
                column.verdicts.push(verdict);
                column.changed.push(step["changed"].as_array().is_some_and(|it| it.contains(host)));
            }
        }
    }
    for failure in report["failures"].as_array().unwrap() {
        let line =
            failure["place"].as_str().and_then(|it| it.strip_prefix("deploy:")?.parse().ok());
        let line: usize = line.unwrap_or_else(|| panic!("{failure}"));
        columns.entry(failure["host"].as_str().unwrap()).or_default().failure =
            Some((line - 1, failure["message"].as_str().unwrap()));
    }
    columns
}

impl Column<'_> {
    fn report(&self, steps: Range<usize>) -> Report<'_> {
        let failure = self.failure.filter(|(step, _)| steps.contains(step));
        Report {
            verdicts: self.verdicts.get(steps.clone()).unwrap_or_default(),
            changed: self.changed.get(steps.clone()).unwrap_or_default(),
            failure: failure.map(|(step, why)| (step - steps.start, why)),
        }
    }
}

struct Hosts {
    steps: HashMap<String, Vec<Value>>,
    /// Each case's host, and where its steps are among that host's.
    places: Vec<(String, Range<usize>)>,
}

impl Hosts {
    fn of<'a>(cases: &[Case<'a>], is_alone: fn(&Case<'a>) -> bool) -> Hosts {
        let mut hosts = Hosts { steps: HashMap::new(), places: Vec::new() };
        for case in cases {
            let host = if is_alone(case) { case.name.clone() } else { "shared".to_owned() };
            let all = hosts.steps.entry(host.clone()).or_default();
            hosts.places.push((host, all.len()..all.len() + case.steps.len()));
            all.extend(case.steps.iter().map(|step| step.to_json(&case.name)));
        }
        hosts
    }

    fn inventory(&self) -> Value {
        self.steps.iter().map(|(host, steps)| (host.clone(), json!({ "steps": steps }))).collect()
    }
}

/// Gives how many of the cases show an empty second plan, and what is wrong with any.
fn run(flavour: Flavour, reach: Reach, seeds: Range<u64>) -> (usize, Vec<String>) {
    let world = World::local_on(flavour);
    let sources = Sources::draw(&world, seeds.start / CASES_PER_RUN, reach);
    let cases: Vec<Case<'_>> =
        seeds.map(|seed| Case::draw(&world, seed, reach, &sources)).collect();
    // A failure ends its host's run, so a case that is to fail has its own.
    let [first_hosts, second_hosts] =
        [Case::fails, Case::fails_again].map(|is_alone| Hosts::of(&cases, is_alone));
    let first = world.hosts(first_hosts.inventory()).plan(&["--json", "--diff"]).json();
    for case in &cases {
        assert!(case.is_untouched(), "planning changed {}\n{}", case.name, case.describe());
    }
    let applied = world.apply(&["--json", "--no-wait"]).json();
    let second = world.hosts(second_hosts.inventory()).plan(&["--json"]).json();
    let reports = [&first, &applied, &second].map(columns);
    let is_cut_short =
        reports.iter().any(|it| it.get("shared").is_some_and(|it| it.failure.is_some()));
    let mut problems = Vec::new();
    let nothing = Column::default();
    for (index, case) in cases.iter().enumerate() {
        let columns =
            [(0, &first_hosts), (1, &first_hosts), (2, &second_hosts)].map(|(run, hosts)| {
                let (host, steps) = &hosts.places[index];
                reports[run].get(host.as_str()).unwrap_or(&nothing).report(steps.clone())
            });
        // Only the case that stopped the shared host is to blame for it.
        let is_bystander = is_cut_short && columns.iter().all(|it| it.failure.is_none());
        if !is_bystander && let Err(problem) = case.check(&columns) {
            problems.push(format!("{}: {problem}\n{}", case.name, case.describe()));
        }
    }
    if problems.is_empty() {
        world.hosts(first_hosts.inventory());
        problems.extend(undo_and_redo(&world, &cases));
    }
    if reach.has_mounts {
        unmount_below(&world);
    }
    (cases.iter().filter(|case| case.converges == Some(true)).count(), problems)
}

/// Takes the apply back, and then that undo. A case is excused only where the undo says that it
/// cannot reach a file's former hard links.
fn undo_and_redo(world: &World, cases: &[Case<'_>]) -> Vec<String> {
    if world.history(&["--json"]).ok().json()["runs"] == json!([]) {
        return Vec::new();
    }
    let mut cases = Vec::from_iter(cases);
    for (name, at_start) in [("the undo", true), ("the second undo", false)] {
        let report = world.undo(&["--yes", "--json"]).json();
        let left = report["not_undone"].as_array().into_iter().flatten();
        let (stranded, left): (Vec<_>, Vec<_>) = left.partition(|it| it["why"] == "other_links");
        cases.retain(|case| {
            let folder = format!("/{}/", case.name);
            !stranded.iter().any(|it| it["what"].as_str().unwrap().contains(&folder))
        });
        let wrong = cases.iter().filter_map(|&case| Some((case, case.is_back(at_start).err()?)));
        let problem = |(case, problem): (&Case<'_>, String)| {
            format!("{}: after {name}, {problem}\n{}", case.name, case.describe())
        };
        let mut problems = Vec::from_iter(wrong.map(problem));
        if report["failures"] != json!([]) || !left.is_empty() {
            problems
                .push(format!("{name} said {:#} {:#}", report["failures"], report["not_undone"]));
        }
        if !problems.is_empty() {
            return problems;
        }
    }
    Vec::new()
}

/// The scratch folder lies on a filesystem of this test's own, which is swapped for a new one.
fn unmount_below(world: &World) {
    let script = r#"umount -l "$1"; mount -t tmpfs scratch "$1"; mkdir -p "$2""#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script, "-"]).args([std::env::temp_dir(), world.scratch("tmp")]);
    assert!(shell.status().unwrap().success());
}

fn check_random_cases(flavour: Flavour, reach: Reach, first: u64) {
    let (first, count) = (setting("PLAN_TEST_SEED", first), setting("PLAN_TEST_CASES", 100));
    let (mut start, mut converged, mut failed) = (first, 0, 0);
    while start < first + count {
        let end = (start + 1).next_multiple_of(CASES_PER_RUN).min(first + count);
        let (settled, problems) = run(flavour, reach, start..end);
        problems.iter().for_each(|problem| println!("{problem}"));
        (start, converged, failed) = (end, converged + settled as u64, failed + problems.len());
        assert!(failed < 30, "gave up at case {end}");
    }
    println!("{count} cases, of which {converged} show an empty second plan");
    assert_eq!(failed, 0, "PLAN_TEST_SEED=NUMBER PLAN_TEST_CASES=1 runs a case again");
    assert!(count < 50 || converged > count / 2);
}

/// Runs the calling test again, with mounts of its own and its temporary files in memory.
fn check_as_root(flavour: Flavour, first: u64) {
    const INSIDE: &str = "PLAN_TEST_HAS_OWN_MOUNTS";
    if std::env::var_os(INSIDE).is_some() {
        // BusyBox has no tool that reads an ACL.
        let reach =
            Reach { has_owners: true, has_acls: flavour == Flavour::Dash, has_mounts: true };
        return check_random_cases(flavour, reach, first);
    }
    // They are cached for other tests, so they must not be made in the temporary folder.
    let _ = (guest("tests/guests/scripted"), flavour.path());
    let scratch = tempfile::tempdir().unwrap();
    let mut again = Command::new("unshare");
    again.args(["-m", "sh", "-ec", r#"mount -t tmpfs scratch "$TMPDIR"; exec "$@""#, "-"]);
    again.arg(std::env::current_exe().unwrap()).env(INSIDE, "1").env("TMPDIR", scratch.path());
    again.args(["--exact", "--ignored", "--nocapture", std::thread::current().name().unwrap()]);
    let output = again.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    println!("{said}");
}

const UNPRIVILEGED: Reach = Reach { has_owners: false, has_acls: false, has_mounts: false };

#[test]
fn the_plan_is_true_on_dash_and_gnu_tools() {
    check_random_cases(Flavour::Dash, UNPRIVILEGED, 2_000_000);
}

#[test]
fn the_plan_is_true_on_busybox() {
    check_random_cases(Flavour::BusyBox, UNPRIVILEGED, 3_000_000);
}

#[test]
#[ignore = "needs root and a mount namespace"]
fn with_special_bits_acls_and_mounts_on_gnu_tools() {
    check_as_root(Flavour::Dash, 0);
}

#[test]
#[ignore = "needs root and a mount namespace"]
fn with_special_bits_and_mounts_on_busybox() {
    check_as_root(Flavour::BusyBox, 1_000_000);
}

#[test]
fn a_folder_that_loses_its_default_acl_is_really_made_again() {
    let world = World::local();
    let tree = Tree::new(world.path("a"));
    tree.set_acl(&tree.root, 0o740, true);
    world.chmod("a", 0o755).steps(json!([
        { "op": "files.directory", "path": "a", "present": false },
        { "op": "files.directory", "path": "a", "mode": "755" },
        { "op": "files.file", "path": "a/new" },
        { "op": "files.file", "path": "beside" },
    ]));
    world.apply(&[]).ok();
    assert_eq!(world.mode("a/new"), world.mode("beside"));
    assert_eq!(world.verdicts(), "unchanged unchanged unchanged unchanged");
}
