//! A Python and the packages that it sees.

use std::collections::BTreeMap;

use plan_core::shell::{quote, quote_all};

use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::command::stdout_of;
use crate::schema::Name;

pub fn default_python() -> Name {
    Name("python3".to_owned())
}

pub struct Environment {
    /// The interpreter, as a shell word.
    pub python: String,
}

#[derive(Default)]
pub struct Inspection {
    /// Versions, by normalised name.
    pub installed: BTreeMap<String, String>,
    /// Positions among the requirements.
    pub unmet: Vec<usize>,
    /// The system's package manager owns it, and pip refuses to change it.
    pub is_managed: bool,
}

impl Environment {
    pub fn new(python: &Name, virtualenv: Option<&HostPath>) -> Environment {
        Environment {
            python: virtualenv
                .map_or_else(|| quote(python), |path| path.join("bin/python").quoted()),
        }
    }

    /// The name of its ledger.
    pub fn database(&self) -> String {
        format!("pip {}", self.python)
    }

    pub fn pip(&self) -> String {
        format!("{} -B -m pip --disable-pip-version-check --no-input", self.python)
    }

    pub fn inspect(
        &self,
        host: &mut Host<'_>,
        requirements: &[String],
    ) -> Result<Inspection, Stop> {
        // Python imports from its working folder first, and -B keeps it from writing bytecode.
        let (program, words) = (quote(include_str!("inspect.py")), quote_all(requirements));
        let output = host.output(format!("cd / && {} -B -c {program} {words}", self.python))?;
        let python = self.python.trim_matches('\'');
        if output.complaint().ends_with("No module named 'pip'") {
            return Err(Stop::error(format!("{python} has no pip")));
        }
        let mut inspection = Inspection::default();
        let position =
            |word: &str| word.parse().ok().filter(|&index: &usize| index < requirements.len());
        for line in stdout_of(output, python)?.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["has", name, version] => {
                    drop(inspection.installed.insert(name.to_owned(), version.to_owned()))
                }
                ["managed"] => inspection.is_managed = true,
                ["unmet", index] => inspection.unmet.extend(position(index)),
                ["invalid", index] => {
                    let text = position(index).map_or("", |index| &requirements[index]);
                    return Err(Stop::error(format!(
                        "`{text}` is not a requirement that pip can read"
                    )));
                }
                _ => {}
            }
        }
        Ok(inspection)
    }
}
