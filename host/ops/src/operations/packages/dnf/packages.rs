use plan_core::Diagnostic;

use super::manager::Dnf;
use crate::Sources;
use crate::model::{Host, Operation, Stop};
use crate::operations::packages::shared::command::names;
use crate::operations::packages::shared::manager::Request;
use crate::schema::Name;

fields! {
    /// Installs or removes packages with dnf 4 or 5, or with yum on a host that has neither.
    ///
    /// The plan lists what dnf would do by the metadata that it has: planning fetches none. When the
    /// step runs, dnf refreshes metadata that has expired, and may then choose newer versions. With
    /// yum alone, the plan lists only the packages that the step names.
    ///
    /// With dnf, a package that is there only as a dependency is marked as installed by the user, so
    /// that no removal takes it along as unused.
    ///
    /// It is tested with dnf 5 and dnf 4, also under the name `yum`. yum 3 has not been run.
    pub struct Packages {
        /// Each is `name`, `name=version` or `name-version`. A version may have its epoch and release,
        /// or end in `*`. To install, it may also be a `@group`, or a path or a name that a package provides.
        #[needs(Package)] packages: Vec<Name>,
        /// Whether they should be installed. A removal takes along what depends on them.
        present: bool = true,
        /// Upgrade those that have a newer version.
        latest: bool = false,
        /// Refresh the metadata first, if there is something to install or `latest` is set.
        update: bool = false,
        /// Take an older version where the newest cannot be installed.
        nobest: bool = false,
        /// Leave out the packages that they only recommend.
        no_recommends: bool = false,
        /// More arguments for dnf, such as `--enablerepo=crb`. Its dry run gets them too.
        #[needs(Code)] extra_args: Vec<String> = Vec::new(),
    }
}

impl Operation for Packages {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        if self.latest && (self.nobest || !self.present) {
            return Err(Diagnostic::new("`latest` cannot go with `nobest`, or with a removal"));
        }
        for Name(spec) in &self.packages {
            let mut parts = spec.split(['-', '=']).skip(1);
            let has_version = parts.any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
            let stem = spec.strip_suffix('*').filter(|_| has_version).unwrap_or(spec);
            let is_group = spec.starts_with('@');
            let problem = if spec.ends_with(".rpm") {
                "is a file, which the `rpm` operation installs"
            } else if stem.contains(['*', '?', '[', '<', '>']) || spec.contains(' ') && !is_group {
                "does not name one package"
            } else if !self.present && (is_group || spec.starts_with('/')) {
                "cannot be removed: name its packages"
            } else {
                continue;
            };
            return Err(Diagnostic::new(format!("`{spec}` {problem}")));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        names(&self.packages)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let Packages { ref packages, present, latest, update, nobest, no_recommends, .. } = *self;
        let extra_args = self.extra_args.clone();
        Request { packages, present, latest, update, upgrade: false }
            .plan(host, &Dnf { latest, nobest, no_recommends, extra_args, ..Dnf::default() })
    }
}
