//! The `.toml` files of this folder. `README.md` describes their keys.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use plan_test_hosts::System;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::repository;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(skip)]
    pub name: String,
    systems: Option<Vec<String>>,
    #[serde(default)]
    pub project: BTreeMap<String, String>,
    #[serde(rename = "case")]
    pub cases: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub about: String,
    systems: Option<Vec<String>>,
    pub before: String,
    pub data: Map<String, Value>,
    pub steps: Vec<Value>,
    pub plan: Option<String>,
    pub reasons: Vec<Value>,
    pub says: Vec<String>,
    pub refused: Option<String>,
    pub fails: Option<String>,
    pub applied: Option<String>,
    pub again: Option<String>,
    pub check: String,
}

pub fn folder() -> PathBuf {
    repository().join("tests/cases")
}

pub fn read_all() -> Vec<File> {
    let mut paths: Vec<_> = fs::read_dir(folder()).unwrap().map(|it| it.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let read = |path: &PathBuf| {
        let file: File = toml::from_str(&fs::read_to_string(path).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        File { name: path.file_stem().unwrap().to_string_lossy().into_owned(), ..file }
    };
    paths.iter().map(read).collect()
}

impl File {
    fn systems_of(&self, case: &Case) -> Vec<System> {
        match case.systems.as_ref().or(self.systems.as_ref()) {
            Some(names) => names.iter().map(|name| System::named(name)).collect(),
            None => System::ALL.to_vec(),
        }
    }

    pub fn cases_for(&self, system: System) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(move |case| self.systems_of(case).contains(&system))
    }

    /// A case is recorded on the first of its systems.
    pub fn recorded_on(&self, case: &Case) -> System {
        self.systems_of(case)[0]
    }

    /// Those that some case is recorded on.
    pub fn main_systems(&self) -> Vec<System> {
        let is_used = |system: &System| self.cases.iter().any(|it| self.recorded_on(it) == *system);
        System::ALL.into_iter().filter(is_used).collect()
    }

    /// The main systems, and one newer one that the file's name picks.
    pub fn spread(&self) -> Vec<System> {
        let (main, newer) = (self.main_systems(), &System::ALL[1..]);
        let picked = newer[self.name.bytes().map(usize::from).sum::<usize>() % newer.len()];
        System::ALL
            .into_iter()
            .filter(|system| main.contains(system) || *system == picked)
            .collect()
    }
}
