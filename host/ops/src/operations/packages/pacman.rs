use plan_core::{Diagnostic, Verb};

use super::shared::command::{LOCK_TIMEOUT, names, patiently, stdout_of};
use super::shared::manager::{Installed, Manager, Marks, Request};
use super::shared::package_set::PackageSet;
use super::shared::transaction::{PackageChange, Preview};
use crate::Sources;
use crate::model::{Host, Operation, Stop};
use crate::schema::{Name, Seconds};

fields! {
    /// Installs or removes packages with pacman.
    ///
    /// The plan lists what pacman would install or remove, but for what its dry run leaves out: a
    /// conflict, which fails the step, and the packages that `upgrade` replaces with their successors.
    /// A package that is there only as a dependency is marked as explicitly installed.
    pub struct Packages {
        /// Each is a name. To install, it may also be a group, or have a constraint such as `name>=1.2`.
        #[needs(Package)] packages: Vec<Name>,
        /// Whether they should be installed. One that another package needs cannot be removed.
        present: bool = true,
        /// Refresh the databases first, if there is something to install or `upgrade` is set.
        /// Arch Linux supports that only together with `upgrade`.
        update: bool = false,
        /// Upgrade every package of the host too.
        #[needs(AllPackages)] upgrade: bool = false,
        /// How long to wait for pacman's lock.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

impl Operation for Packages {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        if self.upgrade && !self.present {
            return Err(Diagnostic::new("`upgrade` cannot go with a removal"));
        }
        let refused = if self.present { " /*" } else { " /*=<>" };
        match self.packages.iter().find(|Name(spec)| spec.contains(|c| refused.contains(c))) {
            Some(spec) => Err(Diagnostic::new(format!("`{spec}` is not the name of a package"))),
            None => Ok(()),
        }
    }

    fn subject(&self) -> String {
        names(&self.packages)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let Packages { ref packages, present, update, upgrade, lock_timeout } = *self;
        Request { packages, present, latest: false, update, upgrade }
            .plan(host, &Pacman { upgrade, lock_timeout })
    }
}

pub struct Pacman {
    pub upgrade: bool,
    pub lock_timeout: Seconds,
}

impl Pacman {
    fn action(&self, present: bool) -> &'static str {
        match (present, self.upgrade) {
            (false, _) => "-R",
            (true, false) => "-S --needed",
            (true, true) => "-Su --needed",
        }
    }

    fn run(&self, arguments: &str) -> String {
        let command = format!("LANGUAGE=C pacman --noconfirm {arguments}");
        patiently(&command, "unable to lock database", self.lock_timeout)
    }
}

impl Manager for Pacman {
    const TOOL: &str = "pacman";
    const PACKAGE_SET: PackageSet<'static> = PackageSet("pacman");
    const PROVIDERS: &str = "pacman -Qq";

    fn installed(host: &mut Host<'_>) -> Result<Vec<Installed>, Stop> {
        let text = query(host, "pacman.installed", "pacman -Q")?;
        let rows = text.lines().filter_map(|line| line.split_once(' '));
        Ok(rows.map(|(name, version)| Installed::new(name, version)).collect())
    }

    fn marks(host: &mut Host<'_>) -> Result<Marks, Stop> {
        let text = query(host, "pacman.dependencies", "pacman -Qdq")?;
        Ok(Marks::Dependencies(text.lines().map(str::to_owned).collect()))
    }

    fn mark(&self, words: &str) -> String {
        self.run(&format!("-D --asexplicit {words}"))
    }

    fn refresh(&self) -> String {
        self.run("-Sy")
    }

    fn preview(&self, host: &mut Host<'_>, present: bool, words: &str) -> Result<Preview, Stop> {
        let action = self.action(present);
        let output = host.output(format!("pacman.preview {action} {words}"), format!("pacman --noconfirm --logfile /dev/null {action} --print --print-format '= %n %v' {words}"))?;
        let text = output.text();
        if output.status != 0 {
            let said = format!("{}\n{text}", String::from_utf8_lossy(&output.stderr));
            let causes =
                said.lines().filter_map(|it| it.strip_prefix("error: ").or(it.strip_prefix(":: ")));
            let causes = Vec::from_iter(causes.take(6)).join("; ");
            let error = Diagnostic::new(format!("pacman refuses: {causes}"));
            return Ok(Preview::Refused(match said.contains("target not found") {
                true => error.hint("check the name; if the databases are old, set `update`"),
                false => error,
            }));
        }
        let installed = Pacman::installed(host)?;
        let change = |(name, version): (&str, &str)| {
            let old = installed.iter().find(|package| package.name == name);
            let (verb, old, new) = match old {
                _ if !present => (Verb::Remove, version, ""),
                Some(old) if self.upgrade => (Verb::Upgrade, &*old.version, version),
                old => (Verb::Install, old.map_or("", |old| &old.version), version),
            };
            PackageChange::new(verb, name, old, new)
        };
        let rows = text.lines().filter_map(|line| line.strip_prefix("= ")?.split_once(' '));
        Ok(Preview::Changes(rows.map(change).collect()))
    }

    fn command(&self, present: bool, words: &str) -> String {
        self.run(&format!("{} {words}", self.action(present)))
    }
}

fn query(host: &mut Host<'_>, name: &str, command: &str) -> Result<String, Stop> {
    let output = host.settled_output(name, command)?;
    // An empty answer has the status of a failure, and only its lack of an error tells them apart.
    if output.status == 1 && !String::from_utf8_lossy(&output.stderr).contains("error:") {
        return Ok(String::new());
    }
    stdout_of(output, "pacman")
}
