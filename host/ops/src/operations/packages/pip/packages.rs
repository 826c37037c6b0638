use plan_core::shell::quote_all;
use plan_core::{Change, Diagnostic, Verb};

use super::environment::{Environment, Finding, Inspection, State, default_python};
use super::file;
use super::install::Install;
use super::requirement::Requirement;
use super::venv::{Recipe, Standing};
use crate::model::{Follow, Host, Operation, Prefetch, Stop};
use crate::operations::packages::shared::command::{
    flags, names, opaque_on_error, without_password,
};
use crate::operations::packages::shared::package_set::{PackageSet, PackageState};
use crate::schema::Name;
use crate::{HostPath, Sources};

fields! {
    /// Installs or removes Python packages with pip, on Python 3.8 or later.
    ///
    /// The plan lists the requirements that are not met. It does not list their dependencies or find
    /// a misspelt name, since pip's dry run downloads packages and runs their build scripts. Give
    /// pip its settings, such as `PIP_INDEX_URL`, with the `env` option.
    ///
    /// A path or a URL is met by a package that pip installed from there, at that revision. Any
    /// other is replaced, even if its version is the same. So is one from a file on the host that
    /// has changed, or from a folder whose code has changed since the install, whatever its times.
    pub struct Packages {
        /// Requirements, such as `flask`, `flask[async]>=3,<4`, `name @ URL`, or a bare path or URL.
        /// As in pip, a relative path starts from the working folder, which the `chdir` option sets.
        #[needs(Code)] packages: Vec<Name> = Vec::new(),
        /// A requirements file on the host. The plan follows its `-r` and `-e`, and its `-c` for the
        /// packages that are named.
        #[needs(Code)] requirements: Option<HostPath> = None,
        /// Whether they should be installed. If not, any version is removed.
        present: bool = true,
        /// Upgrade those that have a newer version, which planning asks the index for. They must be bare
        /// names, or git URLs, which then follow their branch or tag.
        latest: bool = false,
        /// A virtual environment to work in. It is created if it is missing.
        #[needs(Code)] virtualenv: Option<HostPath> = None,
        /// The Python whose pip is used, or that creates `virtualenv`.
        #[needs(Code)] python: Name = default_python(),
        /// Change a Python that the system's package manager owns.
        break_system_packages: bool = false,
        /// More arguments for `pip install`, such as `--no-cache-dir`. Planning does not see them,
        /// so they must not choose another place to install to. An `-e` at their end makes the first
        /// of `packages` editable.
        #[needs(Code)] extra_args: Vec<String> = Vec::new(),
    }
}

impl Operation for Packages {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let can_follow = self.given()?.iter().all(|requirement| match &requirement.source {
            Some(source) => source.is_git(),
            None => requirement.constraint.is_empty(),
        });
        if self.latest && !(can_follow && self.requirements.is_none() && self.present) {
            return Err(Diagnostic::new(
                "`latest` is for bare names and git URLs in `packages` that are present",
            ));
        }
        if self.python.0.contains('/') && !self.python.0.starts_with('/') {
            return Err(Diagnostic::new("`python` must be a command's name or an absolute path"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        let packages = self.packages.iter().map(|Name(text)| without_password(text));
        let file = self.requirements.iter().map(HostPath::to_string);
        let all = names(&Vec::from_iter(packages.chain(file)));
        self.virtualenv.as_ref().map_or(all.clone(), |path| format!("{all} in {path}"))
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        opaque_on_error(host, |host| self.check(host))
    }
}

impl Packages {
    /// `extra_args`, but for an `-e` at their end, and whether there was one: it is the first package's.
    fn split_extra_args(&self) -> (&[String], bool) {
        match self.extra_args.split_last() {
            Some((last, rest)) if last == "-e" || last == "--editable" => (rest, true),
            _ => (&self.extra_args, false),
        }
    }

    fn given(&self) -> Result<Vec<Requirement>, Diagnostic> {
        let is_editable = self.split_extra_args().1;
        let parse =
            |(at, Name(text)): (usize, &Name)| Requirement::parse(text, is_editable && at == 0);
        self.packages.iter().enumerate().map(parse).collect()
    }

    fn check(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let virtualenv =
            self.virtualenv.as_ref().map(|path| host.paths().absolute(path)).transpose()?;
        let environment = Environment::new(&self.python, virtualenv.as_ref());
        let from_file = self.requirements.as_ref().map(|path| file::read(host, path)).transpose();
        let is_there = match &virtualenv {
            None => true,
            Some(path) if self.present => {
                let recipe =
                    Recipe { python: &self.python, site_packages: false, always_copy: false };
                recipe.ensure(host, path)? == Standing::Existing
            }
            Some(path) => {
                let python = path.join("bin/python");
                host.paths().consult(&python, Follow::Yes, Prefetch::Nothing)?.node.is_some()
            }
        };
        let file::Contents { requirements, mut constraints, options } =
            from_file?.unwrap_or_default();
        let mut wanted = [self.given()?, requirements].concat();
        constraints.retain(|constraint| {
            let is_asked_for =
                |it: &Requirement| it.name == constraint.name && !it.text.contains(';');
            self.present && !constraint.name.is_empty() && wanted.iter().any(is_asked_for)
        });
        wanted.extend(constraints);
        let found = match is_there {
            true => environment.inspect(host, &wanted, self.latest)?,
            false => Inspection {
                findings: vec![Finding::default(); wanted.len()],
                ..Inspection::default()
            },
        };
        let command = if self.present {
            let file =
                self.requirements.as_ref().map(|path| host.paths().absolute(path)).transpose()?;
            let install = Install {
                environment: &environment,
                wanted: &wanted,
                found: &found,
                file: file.map(|path| (path, &options[..])),
                latest: self.latest,
                extra_args: self.split_extra_args().0,
            };
            install.plan(host)?
        } else {
            remove(host, &environment, &wanted, &found)
        };
        let Some(command) = command else { return Ok(()) };
        if found.is_managed && !self.break_system_packages {
            let problem = format!(
                "the system's package manager owns {}, so pip will not change it",
                self.python
            );
            let hint = "give a `virtualenv`, or set `break_system_packages`";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
        // As a variable, since a pip that is older than the rule would refuse the option.
        let consent = flags([(self.break_system_packages, "export PIP_BREAK_SYSTEM_PACKAGES=1;")]);
        host.commands().run_opaque(format!("{consent}{command}"));
        if self.present {
            environment.note_folders(host, &wanted);
        }
        Ok(())
    }
}

/// Gives the command, if there is something to do.
fn remove(
    host: &mut Host<'_>,
    environment: &Environment,
    wanted: &[Requirement],
    found: &Inspection,
) -> Option<String> {
    let database = environment.database();
    let (package_set, mut there) = (PackageSet(&database), Vec::new());
    for (at, requirement) in wanted.iter().enumerate() {
        let name = found.name(at, requirement);
        match (package_set.expected(host, name), found.installed.get(name)) {
            _ if found.findings[at].state == State::Excluded => continue,
            (Some(PackageState::Installed(_)), _) => {
                host.reason(Verb::Remove.named(without_password(name)))
            }
            (None, Some(version)) => {
                host.reason(Change { from: Some(version.clone()), ..Verb::Remove.named(name) })
            }
            _ => continue,
        }
        package_set.record(host, name, PackageState::Removed);
        there.push(name);
    }
    if there.is_empty() && !wanted.is_empty() {
        host.wait_for_commands();
    }
    (!there.is_empty())
        .then(|| format!("{} uninstall --yes {} </dev/null", environment.pip(), quote_all(there)))
}
