//! Runs each `.toml` file of this folder on a full test host of its own. `README.md` has the format.

#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use plan_ops::catalogue::{FACTS, OPERATIONS};
use plan_test_hosts::{FullHost, Lab, System};
use serde::Deserialize;
use support::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    systems: Option<Vec<String>>,
    #[serde(default)]
    project: BTreeMap<String, String>,
    case: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    about: String,
    systems: Option<Vec<String>>,
    before: String,
    data: serde_json::Map<String, Value>,
    steps: Vec<Value>,
    plan: Option<String>,
    says: Vec<String>,
    refused: Option<String>,
    fails: Option<String>,
    applied: Option<String>,
    again: Option<String>,
    check: String,
}

fn main() {
    let folder = repository().join("tests/cases");
    let mut paths: Vec<PathBuf> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let mut trials: Vec<Trial> = paths.iter().flat_map(|path| trials_of(path)).collect();
    trials.push(Trial::test("the_whole_catalogue_has_cases", move || check_coverage(&paths)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn runs_on(listed: &Option<Vec<String>>, system: System) -> bool {
    listed.as_ref().is_none_or(|names| names.iter().any(|name| System::named(name) == system))
}

/// Unless systems are asked for: the oldest, one of the others, and those that a case names.
fn spread(name: &str, file: &File) -> Vec<System> {
    let others = &System::ALL[1..];
    let other = others[name.bytes().map(usize::from).sum::<usize>() % others.len()];
    let lists = file.case.iter().map(|case| &case.systems).chain([&file.systems]).flatten();
    let named = lists.map(|names| System::named(&names[0]));
    let wanted: Vec<System> = named.chain([System::ALL[0], other]).collect();
    System::ALL.into_iter().filter(|system| wanted.contains(system)).collect()
}

fn trials_of(path: &Path) -> Vec<Trial> {
    let (name, file) = (path.file_stem().unwrap().to_string_lossy(), read(path));
    let mut systems = System::asked().unwrap_or_else(|| spread(&name, &file));
    systems.retain(|system| runs_on(&file.systems, *system));
    let trial = |system: System| {
        let path = path.to_owned();
        let run = move || {
            run_file(&path, system);
            Ok(())
        };
        Trial::test(format!("{name}::{}", system.name()), run).with_ignored_flag(true)
    };
    systems.into_iter().map(trial).collect()
}

fn read(path: &Path) -> File {
    toml::from_str(&std::fs::read_to_string(path).unwrap())
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn check_coverage(paths: &[PathBuf]) -> Result<(), libtest_mimic::Failed> {
    let steps: Vec<Value> =
        paths.iter().flat_map(|path| read(path).case).flat_map(|case| case.steps).collect();
    let wanted = OPERATIONS
        .iter()
        .map(|entry| ("op", entry.kind))
        .chain(FACTS.iter().map(|entry| ("fact", entry.name)));
    let missing: Vec<_> =
        wanted.filter(|(key, name)| !steps.iter().any(|step| step[key] == *name)).collect();
    if missing.is_empty() { Ok(()) } else { Err(format!("no case has {missing:?}").into()) }
}

fn run_file(path: &Path, system: System) {
    let (file, lab) = (read(path), Arc::new(Lab::start()));
    let (host, world) = (lab.host_of(system, "host"), World::in_lab(lab.clone()));
    for (name, content) in &file.project {
        world.add_to_project(name, content);
    }
    for case in file.case.into_iter().filter(|case| runs_on(&case.systems, system)) {
        let about = case.about.clone();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            run_case(&world, &host, case)
        }));
        assert!(outcome.is_ok(), "{}: {about}", path.display());
    }
}

fn shell(host: &FullHost, script: &str) {
    let output = host.run(&format!("set -ex\n{script}"));
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

fn run_case(world: &World, host: &FullHost, mut case: Case) {
    shell(host, &case.before);
    case.data.insert("steps".into(), case.steps.into());
    world.hosts(json!({ "host": case.data }));
    let planned = case.says.iter().fold(world.plan(&["--json"]), |run, text| run.says(text));
    if let Some(message) = &case.refused {
        planned.says(message).never_says("\"failures\": []");
        return shell(host, &case.check);
    }
    let planned = planned.ok();
    assert_eq!(planned.verdicts(), case.plan.expect("a case has `plan` or `refused`"), "{planned}");
    if let Some(message) = &case.fails {
        world.apply(&[]).exits(1).says(message);
    } else if planned
        .verdicts()
        .split(' ')
        .any(|verdict| ["change", "conditional"].contains(&verdict))
    {
        let applied = world.apply(&["--json"]).ok();
        let foreseen = planned
            .verdicts()
            .split(' ')
            .map(|verdict| if verdict == "unchanged" { verdict } else { "changed" })
            .collect::<Vec<_>>()
            .join(" ");
        assert_eq!(
            applied.results().replace("skipped", "unchanged"),
            case.applied.unwrap_or(foreseen),
            "{applied}"
        );
        let again = world.apply(&["--json"]).ok();
        let settled = vec!["unchanged"; applied.results().split(' ').count()].join(" ");
        assert_eq!(again.verdicts(), case.again.unwrap_or(settled), "{again}");
    }
    shell(host, &case.check);
}
