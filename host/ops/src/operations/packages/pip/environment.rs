//! A Python and the packages that it sees.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use plan_core::shell::{quote, quote_all};

use super::requirement::Requirement;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::command::stdout_of;
use crate::schema::Name;

/// Recordings hold the answers to this very text.
const INSPECT: &str = include_str!("inspect.py");
const SOURCES: &str = include_str!("sources.py");

pub fn default_python() -> Name {
    Name("python3".to_owned())
}

pub struct Environment {
    /// The interpreter, as a shell word.
    pub python: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    Met,
    /// Its marker does not hold.
    Excluded,
    /// An ordinary `pip install` meets it.
    #[default]
    Unmet,
    /// The package is installed from another path, URL or revision.
    Elsewhere,
    /// Its path or revision holds other code by now.
    Changed,
}

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub state: State,
    /// The installed package that a path or a URL stands for.
    pub name: Option<String>,
    /// It is a folder, which pip installs every time that it is given it.
    pub is_folder: bool,
    /// Where setuptools has copies from an earlier build, which it would install in place of the new code.
    pub leftovers: Vec<HostPath>,
}

#[derive(Default)]
pub struct Inspection {
    /// Versions, by normalised name.
    pub installed: BTreeMap<String, String>,
    /// One for each requirement.
    pub findings: Vec<Finding>,
    /// The system's package manager owns it, and pip refuses to change it.
    pub is_managed: bool,
}

impl Environment {
    pub fn new(python: &Name, virtualenv: Option<&HostPath>) -> Environment {
        let own = virtualenv.map(|path| path.join("bin/python").quoted());
        Environment { python: own.unwrap_or_else(|| quote(python)) }
    }

    /// The name of its package set.
    pub fn database(&self) -> String {
        format!("pip {}", self.python)
    }

    pub fn pip(&self) -> String {
        format!("{} -B -m pip --disable-pip-version-check --no-input", self.python)
    }

    /// With `follows`, a git URL's remote is asked where its branch or tag is now.
    pub fn inspect(
        &self,
        host: &mut Host<'_>,
        requirements: &[Requirement],
        follows: bool,
    ) -> Result<Inspection, Stop> {
        let all = || requirements.iter().enumerate();
        let plain: Vec<usize> =
            all().filter(|(_, it)| it.source.is_none()).map(|(at, _)| at).collect();
        let words = quote_all(plain.iter().map(|&at| &requirements[at].text));
        // Python imports from its working folder first, and -B keeps it from writing bytecode.
        let run =
            |program: &str| format!("cd / && {} -B -c {} {words}", self.python, quote(program));
        let output = if plain.len() == requirements.len() {
            host.output(format!("pip.inspect {} {words}", self.python), run(INSPECT))?
        } else {
            // As pip will, it sees the step's `env` and `chdir`.
            let setup = variables(requirements, if follows { "follow" } else { "compare" });
            let name = format!("pip.sources {} {words} {setup}", self.python);
            let command = format!("{setup}; {}", run(&[INSPECT, SOURCES].concat()));
            host.command_output(Some(name), &command)?
        };
        let python = self.python.trim_matches('\'');
        if output.status == 1
            && host.output(format!("python.has_pip {python}"), run("import pip"))?.status == 1
        {
            return Err(Stop::error(format!("{python} has no pip")));
        }
        let met = Finding { state: State::Met, ..Finding::default() };
        let mut inspection =
            Inspection { findings: vec![met; requirements.len()], ..Inspection::default() };
        let among_all =
            |word: &str| word.parse().ok().filter(|&at: &usize| at < requirements.len());
        let among_plain = |word: &str| plain.get(word.parse::<usize>().ok()?).copied();
        let invalid = |at: Option<usize>| {
            let text = at.map(|at| requirements[at].describe()).unwrap_or_default();
            Err(Stop::error(format!("`{text}` is not a requirement that pip can read")))
        };
        for line in stdout_of(output, python)?.lines() {
            let (at, finding) = match line.split(' ').collect::<Vec<_>>()[..] {
                ["has", name, version] => {
                    inspection.installed.insert(name.to_owned(), version.to_owned());
                    continue;
                }
                ["managed"] => {
                    inspection.is_managed = true;
                    continue;
                }
                ["invalid", at] => return invalid(among_plain(at)),
                ["source", at, "invalid", ..] => return invalid(among_all(at)),
                ["unmet", at] => (among_plain(at), Finding::default()),
                ["source", at, state, name, kind, ref leftovers @ ..] => {
                    let state = match state {
                        "same" => State::Met,
                        "excluded" => State::Excluded,
                        "other" => State::Elsewhere,
                        "changed" => State::Changed,
                        _ => State::Unmet,
                    };
                    let name = Some(name.to_owned()).filter(|name| !name.is_empty());
                    let path =
                        |word: &&str| HostPath::new(percent_decode_str(word).collect::<Vec<u8>>());
                    let leftovers =
                        leftovers.iter().filter(|it| !it.is_empty()).map(path).collect();
                    (among_all(at), Finding { state, name, is_folder: kind == "folder", leftovers })
                }
                _ => continue,
            };
            if let Some(at) = at {
                inspection.findings[at] = finding;
            }
        }
        Ok(inspection)
    }

    /// After an install, notes in each folder's package what code it was made from.
    pub fn note_folders(&self, host: &mut Host<'_>, requirements: &[Requirement]) {
        let may_be_folder = |it: &Requirement| {
            !it.is_wheel() && it.source.as_ref().is_some_and(|source| source.may_be_local())
        };
        if requirements.iter().any(may_be_folder) {
            let setup = variables(requirements, "note");
            let (python, program) = (&self.python, quote([INSPECT, SOURCES].concat()));
            host.commands().run(format!("{setup}; cd / && {python} -B -c {program} >/dev/null"));
        }
    }
}

/// Exports what `sources.py` reads.
fn variables(requirements: &[Requirement], task: &str) -> String {
    let all = requirements.iter().enumerate();
    let sources: Vec<_> = all.filter_map(|(at, it)| Some((at, it.source.as_ref()?))).collect();
    format!(
        "PLAN_FOLDER=$(pwd -P) PLAN_SOURCES={} PLAN_TASK={task}; export PLAN_FOLDER PLAN_SOURCES PLAN_TASK",
        quote(serde_json::json!(sources).to_string())
    )
}

impl Inspection {
    /// What stands for a requirement's package in the package set. A path or a URL may be all there is.
    pub fn name<'a>(&'a self, at: usize, requirement: &'a Requirement) -> &'a str {
        let given = Some(&requirement.name).filter(|name| !name.is_empty());
        self.findings[at].name.as_ref().or(given).unwrap_or(&requirement.text)
    }
}
