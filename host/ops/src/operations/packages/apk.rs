use std::collections::BTreeSet;

use plan_core::shell::quote;
use plan_core::{Diagnostic, Note, Verb};

use super::shared::command::{LOCK_TIMEOUT, names, patiently, stdout_of};
use super::shared::manager::{Installed, Manager, Marks, Request, split};
use super::shared::package_set::PackageSet;
use super::shared::transaction::{PackageChange, Preview};
use crate::Sources;
use crate::model::{Host, Operation, Stop};
use crate::schema::{Name, Seconds};

fields! {
    /// Installs or removes packages with Alpine's apk.
    ///
    /// The plan lists what apk would do by the indexes that it has. When the step runs, apk refreshes
    /// those that have expired, and may then choose newer versions. A package that is there only as a
    /// dependency is added to `/etc/apk/world`. It is tested against a stand-in that prints apk's
    /// documented output, not against apk itself.
    pub struct Packages {
        /// Each is a name. To install, it may have a tag or a constraint: `name@edge`, `name=1.2-r0`, `name~1.2`.
        #[needs(Package)] packages: Vec<Name>,
        /// Whether they should be installed. One that another package needs cannot be removed.
        present: bool = true,
        /// Upgrade those that have a newer version.
        latest: bool = false,
        /// Refresh the indexes first, if there is something to install or `latest` is set.
        update: bool = false,
        /// How long to wait for apk's lock.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

impl Operation for Packages {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        if self.latest && !self.present {
            return Err(Diagnostic::new("`latest` is for packages that are present"));
        }
        let refused = if self.present { " !*" } else { " !*=<>~@" };
        let is_bad = |spec: &str| spec.contains(|c| refused.contains(c)) || spec.ends_with(".apk");
        match self.packages.iter().find(|Name(spec)| is_bad(spec)) {
            Some(spec) => Err(Diagnostic::new(format!("`{spec}` is not the name of a package"))),
            None => Ok(()),
        }
    }

    fn subject(&self) -> String {
        names(&self.packages)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let Packages { ref packages, present, latest, update, lock_timeout } = *self;
        let install = if latest { "add --upgrade" } else { "add" };
        Request { packages, present, latest, update, upgrade: false }
            .plan(host, &Apk { install, lock_timeout })
    }
}

pub struct Apk {
    /// apk's command for packages that are to be present.
    pub install: &'static str,
    pub lock_timeout: Seconds,
}

impl Apk {
    fn action(&self, present: bool) -> &'static str {
        if present { self.install } else { "del" }
    }

    fn run(&self, arguments: &str) -> String {
        patiently(&format!("{APK} {arguments}"), "Unable to lock database", self.lock_timeout)
    }
}

/// It is in /sbin, which the path of a user who only plans may lack.
const APK: &str = "PATH=\"$PATH:/sbin\" apk";

impl Manager for Apk {
    const TOOL: &str = "apk";
    const PACKAGE_SET: PackageSet<'static> = PackageSet("apk");
    const PROVIDERS: &str = "PATH=\"$PATH:/sbin\" apk info --installed";

    fn installed(host: &mut Host<'_>) -> Result<Vec<Installed>, Stop> {
        let text =
            stdout_of(host.settled_output("apk.installed", format!("{APK} info -v"))?, "apk")?;
        Ok(text.lines().filter(|line| !line.contains(' ')).filter_map(parse_package).collect())
    }

    fn marks(host: &mut Host<'_>) -> Result<Marks, Stop> {
        let output = host
            .settled_output("apk.world", "[ -e /etc/apk/world ] || exit 3; cat /etc/apk/world")?;
        if output.status == 3 {
            return Ok(Marks::Dependencies(BTreeSet::new()));
        }
        let world = output.succeeded("reading apk's world")?;
        Ok(Marks::World(world.split_whitespace().map(|spec| split(spec).0.to_owned()).collect()))
    }

    fn mark(&self, words: &str) -> String {
        self.run(&format!("add {words}"))
    }

    fn refresh(&self) -> String {
        self.run("update")
    }

    fn preview(&self, host: &mut Host<'_>, present: bool, words: &str) -> Result<Preview, Stop> {
        let action = self.action(present);
        let script = format!("{APK} {action} --simulate {words} 2>&1");
        let output = host.output(format!("apk.preview {action} {words}"), script)?;
        let text = output.text();
        let from = |start: &str| {
            let lines = text.lines().skip_while(|line| !line.contains(start));
            let lines = lines.take_while(|line| !line.starts_with("OK:"));
            lines.take(8).map(str::trim).collect::<Vec<_>>().join(" ")
        };
        let lacks_index = |line: &str| {
            line.starts_with("WARNING:") && line.ends_with("No such file or directory")
        };
        Ok(if present && text.lines().any(lacks_index) {
            Preview::Unknown(Note::NoPackageIndex { tool: "apk".into() })
        } else if output.status != 0 {
            let said =
                Some(from("ERROR:")).filter(|said| !said.is_empty()).unwrap_or_else(|| from(""));
            let said = said.trim_start_matches("ERROR: ");
            Preview::Refused(Diagnostic::new(format!("apk refuses: {said}")))
        } else if let Some((_, needs)) = from("not removed due to:").split_once("due to:") {
            let problem = format!("apk keeps what other packages need: {}", needs.trim());
            Preview::Refused(Diagnostic::new(problem))
        } else {
            Preview::Changes(text.lines().filter_map(|line| parse_change(line, words)).collect())
        })
    }

    fn command(&self, present: bool, words: &str) -> String {
        self.run(&format!("{} {words}", self.action(present)))
    }
}

/// `name-1.2-r0`. The version of a virtual package has no `-r`.
fn parse_package(line: &str) -> Option<Installed> {
    let (rest, last) = line.rsplit_once('-')?;
    let name = if last.starts_with('r') { rest.rsplit_once('-')?.0 } else { rest };
    Some(Installed::new(name, &line[name.len() + 1..]))
}

/// `( 1/12) Upgrading name@tag (1.0-r0 -> 1.1-r0)`.
fn parse_change(line: &str, named: &str) -> Option<PackageChange> {
    let (action, rest) = line.strip_prefix('(')?.split_once(") ")?.1.split_once(' ')?;
    let (name, versions) = rest.strip_suffix(')')?.split_once(" (")?;
    let (old, new) = versions.split_once(" -> ").unwrap_or(("", versions));
    let name = name.split('@').next()?;
    let verb = match action {
        "Installing" | "Replacing" | "Reinstalling" => Verb::Install,
        "Upgrading" => Verb::Upgrade,
        "Downgrading" => Verb::Downgrade,
        // apk never takes along what needs a package.
        "Purging" => {
            let is_dependency = Some(named.split(' ').all(|word| word != quote(name)));
            let change = PackageChange::new(Verb::Remove, name, new, "");
            return Some(PackageChange { is_dependency, ..change });
        }
        _ => return None,
    };
    Some(PackageChange::new(verb, name, old, new))
}
