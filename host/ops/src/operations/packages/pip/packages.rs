use plan_core::Diagnostic;
use plan_core::shell::quote_all;

use super::environment::{Environment, Inspection, default_python};
use super::requirements::{self, split};
use super::venv::{Recipe, Standing};
use crate::catalogue::Operation;
use crate::model::{Follow, Host, Stop, Want};
use crate::operations::packages::shared::command::{flags, leading, names, opaque_on_error};
use crate::operations::packages::shared::ledger::{Fate, Ledger};
use crate::schema::Name;
use crate::{HostPath, Sources};

fields! {
    /// Installs or removes Python packages with pip, on Python 3.8 or later.
    ///
    /// The plan lists the requirements that are not met. It does not list their dependencies or find
    /// a misspelt name, since pip's dry run downloads packages and runs their build scripts. Give
    /// pip its settings, such as `PIP_INDEX_URL`, with the `env` option.
    pub struct Packages {
        /// Requirements, such as `flask`, `flask[async]>=3,<4` or `name @ URL`.
        packages: Vec<Name> = Vec::new() => Code,
        /// A requirements file on the host. Each of its requirements must start with a name.
        requirements: Option<HostPath> = None => Code,
        /// Whether they should be installed. If not, any version is removed.
        present: bool = true => Nothing,
        /// Upgrade those that have a newer version, which planning asks the index for. They must be bare names.
        latest: bool = false => Nothing,
        /// A virtual environment to work in. It is created if it is missing.
        virtualenv: Option<HostPath> = None => Code,
        /// The Python whose pip is used, or that creates `virtualenv`.
        python: Name = default_python() => Code,
        /// Change a Python that the system's package manager owns.
        break_system_packages: bool = false => Nothing,
        /// More arguments for `pip install`, such as `--no-cache-dir`. Planning does not see them,
        /// so they must not choose another place to install to.
        extra_args: Vec<String> = Vec::new() => Code,
    }
}

impl Operation for Packages {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let mut is_bare = self.requirements.is_none();
        for Name(requirement) in &self.packages {
            is_bare &= split(requirement)?.1.is_empty();
        }
        if self.latest && !(is_bare && self.present) {
            return Err(Diagnostic::new(
                "`latest` is for bare names in `packages` that are present",
            ));
        }
        if self.python.0.contains('/') && !self.python.0.starts_with('/') {
            return Err(Diagnostic::new("`python` must be a command's name or an absolute path"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        let packages = self.packages.iter().map(Name::to_string);
        let all = names(
            &packages.chain(self.requirements.iter().map(HostPath::to_string)).collect::<Vec<_>>(),
        );
        self.virtualenv.as_ref().map_or(all.clone(), |path| format!("{all} in {path}"))
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        opaque_on_error(host, |host| self.check(host))
    }
}

impl Packages {
    fn check(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let virtualenv = self.virtualenv.as_ref().map(|path| host.absolute(path)).transpose()?;
        let environment = Environment::new(&self.python, virtualenv.as_ref());
        let from_file =
            self.requirements.as_ref().map(|path| requirements::read(host, path)).transpose();
        let is_there = match &virtualenv {
            None => true,
            Some(path) if self.present => {
                let recipe =
                    Recipe { python: &self.python, site_packages: false, always_copy: false };
                recipe.ensure(host, path)? == Standing::Existing
            }
            Some(path) => {
                host.locate(&path.join("bin/python"), Follow::Yes, Want::Nothing)?.node.is_some()
            }
        };
        let given = self.packages.iter().map(Name::to_string);
        let wanted: Vec<String> = given.chain(from_file?.unwrap_or_default()).collect();
        let found = match is_there {
            true => environment.inspect(host, &wanted)?,
            false => Inspection { unmet: (0..wanted.len()).collect(), ..Inspection::default() },
        };
        let arguments = match self.present {
            true => self.install(host, &environment, &wanted, &found)?,
            false => remove(host, &environment, &wanted, &found)?,
        };
        let Some(arguments) = arguments else { return Ok(()) };
        if found.is_managed && !self.break_system_packages {
            return Err(Diagnostic::new(format!(
                "the system's package manager owns {}, so pip will not change it",
                self.python
            ))
            .hint("give a `virtualenv`, or set `break_system_packages`")
            .into());
        }
        // As a variable, since a pip that is older than the rule would refuse the option.
        let consent = flags([(self.break_system_packages, "PIP_BREAK_SYSTEM_PACKAGES=1")]);
        host.run_opaque(format!("{consent}{} {arguments} </dev/null", environment.pip()));
        Ok(())
    }

    /// Gives pip's arguments, if there is something to do.
    fn install(
        &self,
        host: &mut Host<'_>,
        environment: &Environment,
        wanted: &[String],
        found: &Inspection,
    ) -> Result<Option<String>, Stop> {
        let database = environment.database();
        let ledger = Ledger(&database);
        let is_any_installed = found.unmet.len() < wanted.len();
        let newer =
            if self.latest && is_any_installed { outdated(host, environment)? } else { Vec::new() };
        let mut acts = false;
        for (index, requirement) in wanted.iter().enumerate() {
            let (name, constraint) = split(requirement)?;
            let installed = found.installed.get(&name);
            let newest = newer.iter().find(|(other, _)| *other == name).map(|(_, version)| version);
            let reason = match (ledger.fate(host, &name), installed, newest) {
                // What stands for its version is the constraint that the earlier step met.
                (Some(Fate::Installed(met)), ..) if constraint.is_empty() || met == constraint => {
                    continue;
                }
                (Some(_), ..) => format!("install {requirement}"),
                (None, Some(old), Some(new)) => format!("upgrade {name} {old} → {new}"),
                (None, ..) if !found.unmet.contains(&index) => continue,
                (None, Some(old), None) => {
                    format!("install {requirement}, where {old} is installed")
                }
                (None, None, _) => format!("install {requirement}"),
            };
            host.reason(reason);
            ledger.record(host, &name, Fate::Installed(constraint.to_owned()));
            acts = true;
        }
        if !acts {
            return Ok(None);
        }
        // It may come as a dependency of what an earlier step installs.
        if let Some(step) = ledger.changer(host) {
            host.reason(format!("this list may differ after: {step}"));
        }
        let file = self.requirements.as_ref().map(|path| host.absolute(path)).transpose()?;
        let file = file.map(|path| format!("-r {} ", path.quoted())).unwrap_or_default();
        Ok(Some(format!(
            "install {}{}{file}{}",
            leading(&self.extra_args),
            flags([(self.latest, "--upgrade")]),
            quote_all(&self.packages)
        )))
    }
}

fn remove(
    host: &mut Host<'_>,
    environment: &Environment,
    wanted: &[String],
    found: &Inspection,
) -> Result<Option<String>, Stop> {
    let database = environment.database();
    let (ledger, mut there) = (Ledger(&database), Vec::new());
    for requirement in wanted {
        let (name, _) = split(requirement)?;
        match (ledger.fate(host, &name), found.installed.get(&name)) {
            (Some(Fate::Installed(_)), _) => host.reason(format!("remove {name}")),
            (None, Some(version)) => host.reason(format!("remove {name} {version}")),
            _ => continue,
        }
        ledger.record(host, &name, Fate::Removed);
        there.push(name);
    }
    if there.is_empty() && !wanted.is_empty() {
        host.doubt_after_opaque();
    }
    Ok((!there.is_empty()).then(|| format!("uninstall --yes {}", quote_all(there))))
}

/// The names that have a newer version, with that version. It runs with the step's `env`.
fn outdated(host: &mut Host<'_>, environment: &Environment) -> Result<Vec<(String, String)>, Stop> {
    let command = format!(
        "{} --no-cache-dir --retries 1 list --outdated --format=columns",
        environment.pip()
    );
    let output = host.command_output(&command)?;
    // pip exits with 0, and lists nothing, when it cannot reach the index.
    if String::from_utf8_lossy(&output.stderr).contains("Retrying (") {
        return Err(Stop::error(
            "pip cannot reach its index, to tell which versions are the latest",
        ));
    }
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, _, latest, ..] => Some((split(name).ok()?.0, latest.to_owned())),
        _ => None,
    };
    Ok(output.succeeded("pip")?.lines().skip(2).filter_map(row).collect())
}
