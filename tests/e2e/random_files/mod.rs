//! Random trees and random file operations, on a real shell, against an independent reference.
//!
//! Each case is a host. `PLAN_TEST_CASES` sets how many there are for each flavour of shell.

mod reference;

use std::fs;
use std::path::{Path, PathBuf};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use reference::Action;

use crate::support::*;

const NAMES: [&[u8]; 4] = [b"a", b"b c", b"-'$(x)\n", b"\xff*\\"];
const CONTENTS: [&[u8]; 5] = [b"", b"one\n", b"one\ntwo\n", b"two\nthree", b"\0\xfe%s\none\n"];
const WORDS: [&str; 3] = ["one", "two", "three"];
const CASES_PER_RUN: u64 = 50;

struct Draw {
    random: StdRng,
    sources: Vec<PathBuf>,
    /// Reused often, so that steps meet.
    paths: Vec<Vec<u8>>,
}

impl Draw {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.random).unwrap().clone()
    }

    fn path(&mut self) -> Vec<u8> {
        if self.paths.is_empty() || self.random.random_bool(0.35) {
            let names: Vec<&[u8]> =
                (0..self.pick(&[1, 1, 2, 2, 3])).map(|_| self.pick(&NAMES)).collect();
            self.paths.push(names.join(&b'/'));
        }
        self.pick(&self.paths.clone())
    }

    fn action(&mut self) -> Action {
        let force = self.random.random_bool(0.2);
        let file_mode = self.pick(&[None, None, Some(0o600), Some(0o644), Some(0o755)]);
        match self.random.random_range(0..if self.sources.is_empty() { 7 } else { 16 }) {
            0 => Action::File { mode: file_mode, force },
            1 | 2 => Action::Directory {
                mode: self.pick(&[None, Some(0o700), Some(0o755), Some(0o2775)]),
                force,
            },
            3 => Action::Link { target: self.path(), force },
            4..=6 => Action::Put { content: self.pick(&CONTENTS).to_vec(), mode: file_mode },
            7 | 8 => Action::Absent { kind: self.pick(&["file", "directory", "link"]), force },
            9..=11 => {
                Action::Line { line: self.pick(&WORDS), present: self.random.random_bool(0.7) }
            }
            12 => Action::Replace { find: self.pick(&WORDS), with: self.pick(&WORDS) },
            13 => Action::Block { content: self.pick(&[None, Some("one"), Some("four")]) },
            _ => Action::Sync {
                source: self.pick(&self.sources.clone()),
                delete: self.random.random(),
            },
        }
    }

    fn tree(&mut self, root: &Path) {
        fs::create_dir_all(root).unwrap();
        let sources = std::mem::take(&mut self.sources);
        for _ in 0..self.random.random_range(0..8) {
            reference::apply(root, &self.path(), &self.action());
        }
        self.sources = sources;
    }
}

fn step(path: Value, action: &Action) -> Value {
    let octal = |mode: &Option<u32>| mode.map(|mode| format!("{mode:o}"));
    let forced = |kind: &str, force: &bool, mut step: Value| {
        for (key, value) in [
            ("op", json!(format!("files.{kind}"))),
            ("path", path.clone()),
            ("force", json!(force)),
            ("force_backup", json!(false)),
        ] {
            step[key] = value;
        }
        step
    };
    match action {
        Action::File { mode, force } => forced("file", force, json!({ "mode": octal(mode) })),
        Action::Directory { mode, force } => {
            forced("directory", force, json!({ "mode": octal(mode) }))
        }
        Action::Link { target, force } => forced("link", force, json!({ "target": bytes(target) })),
        Action::Absent { kind, force } => forced(kind, force, json!({ "present": false })),
        Action::Put { content, mode } => {
            json!({ "op": "files.put", "dest": path, "content": bytes(content), "mode": octal(mode) })
        }
        Action::Line { line, present } => {
            json!({ "op": "files.line", "path": path, "line": line, "present": present })
        }
        Action::Replace { find, with } => {
            json!({ "op": "files.replace", "path": path, "find": find, "replace": with })
        }
        Action::Block { content } => {
            json!({ "op": "files.block", "path": path, "content": content, "present": content.is_some() })
        }
        Action::Sync { source, delete } => {
            json!({ "op": "files.sync", "src": source.file_name().unwrap().to_str(), "dest": path, "delete": delete })
        }
    }
}

type Snapshot = std::collections::BTreeMap<PathBuf, String>;

struct Case {
    name: String,
    actions: Vec<(Vec<u8>, Action)>,
    /// The reference's tree at the start and after each step. It ends early if a step fails.
    states: Vec<Snapshot>,
    /// Whether a second pass succeeds and leaves the tree as it is.
    converges: bool,
}

impl Case {
    fn draw(world: &World, seed: u64, sources: &[PathBuf]) -> Case {
        let mut draw = Draw {
            random: StdRng::seed_from_u64(seed),
            sources: sources.to_vec(),
            paths: Vec::new(),
        };
        let name = format!("case-{seed}");
        let (root, twin) = (world.path(&name), world.scratch(&name));
        let twin_draw =
            &mut Draw { random: draw.random.clone(), sources: Vec::new(), paths: Vec::new() };
        twin_draw.tree(&twin);
        draw.tree(&root);
        let (mut actions, mut states) = (Vec::new(), vec![snapshot(&twin)]);
        for _ in 0..draw.random.random_range(1..14) {
            let (path, action) = (draw.path(), draw.action());
            if reference::apply(&twin, &path, &action).is_some() {
                actions.push((path, action));
                states.push(snapshot(&twin));
            } else if draw.random.random_bool(0.05) {
                actions.push((path, action));
                break;
            }
        }
        let again =
            actions.iter().all(|(path, action)| reference::apply(&twin, path, action).is_some());
        Case { converges: again && states.last() == Some(&snapshot(&twin)), name, actions, states }
    }

    fn fails(&self) -> bool {
        self.states.len() == self.actions.len()
    }

    fn steps(&self) -> Vec<Value> {
        let path = |path: &[u8]| bytes([self.name.as_bytes(), b"/", path].concat());
        self.actions.iter().map(|(name, action)| step(path(name), action)).collect()
    }

    /// Whether each of its steps is listed under `field`.
    fn column(&self, report: &Value, field: &str) -> Vec<bool> {
        let lists = |step: &Value, field: &str| {
            step[field].as_array().is_some_and(|hosts| hosts.contains(&json!(self.name)))
        };
        let own = |step: &&Value| {
            ["change", "conditional", "unchanged"].iter().any(|field| lists(step, field))
        };
        report["steps"]
            .as_array()
            .unwrap()
            .iter()
            .filter(own)
            .map(|step| lists(step, field))
            .collect()
    }

    fn failure<'a>(&self, report: &'a Value) -> Option<&'a Value> {
        report["failures"].as_array().unwrap().iter().find(|failure| failure["host"] == self.name)
    }

    fn check(&self, world: &World, [first, applied, second]: &[Value; 3]) {
        let about = format!(
            "{}: {:#?}\nfrom {:#?}",
            self.name,
            self.steps().iter().map(Value::to_string).collect::<Vec<_>>(),
            self.states[0]
        );
        let now = snapshot(&world.path(&self.name));
        if self.fails() {
            let place = self.failure(first).map(|failure| &failure["place"]);
            assert_eq!(place, Some(&json!(format!("deploy:{}", self.actions.len()))), "{about}");
            return assert_eq!(now, self.states[0], "{about}");
        }
        assert_eq!((self.failure(first), self.failure(applied)), (None, None), "{about}");
        assert_eq!(Some(&now), self.states.last(), "{about}");
        let planned = self.column(first, "change");
        assert_eq!(planned, self.column(applied, "changed"), "{about}");
        assert!(!self.column(first, "conditional").contains(&true), "{about}");
        // A step that differs may be cancelled out by another, but one that does not never changes.
        let differs: Vec<bool> = self.states.windows(2).map(|pair| pair[0] != pair[1]).collect();
        assert!(
            planned.len() == differs.len()
                && planned.iter().zip(&differs).all(|(planned, differs)| planned <= differs),
            "{about}"
        );
        assert_eq!(planned.contains(&true), now != self.states[0], "{about}");
        let is_empty =
            self.failure(second).is_none() && !self.column(second, "unchanged").contains(&false);
        assert_eq!(is_empty, self.converges, "the second plan, {about}");
    }
}

fn check_random_cases(flavour: Flavour, first_seed: u64) {
    let count: u64 = std::env::var("PLAN_TEST_CASES").map_or(150, |count| count.parse().unwrap());
    let mut converged = 0;
    for start in (first_seed..first_seed + count).step_by(CASES_PER_RUN as usize) {
        let world = World::local_on(flavour);
        let sources: Vec<PathBuf> =
            (0..4).map(|number| world.project(format!("tree{number}"))).collect();
        let mut draw =
            Draw { random: StdRng::seed_from_u64(!start), sources: Vec::new(), paths: Vec::new() };
        sources.iter().for_each(|source| draw.tree(source));
        let cases: Vec<Case> =
            (start..start + CASES_PER_RUN).map(|seed| Case::draw(&world, seed, &sources)).collect();
        world.hosts(
            cases
                .iter()
                .map(|case| (case.name.clone(), json!({ "steps": case.steps() })))
                .collect(),
        );
        let before = snapshot(&world.path(""));
        let first = world.plan(&["--json", "--diff"]).json();
        assert!(
            snapshot(&world.path("")) == before,
            "planning changed something, from seed {start}"
        );
        let reports =
            [first, world.apply(&["--json", "--no-wait"]).json(), world.plan(&["--json"]).json()];
        cases.iter().for_each(|case| case.check(&world, &reports));
        converged += cases.iter().filter(|case| case.converges).count() as u64;
    }
    assert!(converged > count / 2, "only {converged} of {count} cases show an empty second plan");
}

#[test]
fn the_plan_is_true_on_dash_and_gnu_tools() {
    check_random_cases(Flavour::Dash, 0);
}

#[test]
fn the_plan_is_true_on_busybox() {
    check_random_cases(Flavour::BusyBox, 1_000_000);
}
