//! dpkg's database, read once for all steps.

use std::collections::BTreeMap;

use crate::model::{Expected, Host, Stop, Topic};
use crate::operations::packages::shared::command::stdout_of;
use crate::operations::packages::shared::package_set::{PackageSet, PackageState};

pub const PACKAGE_SET: PackageSet<'static> = PackageSet("dpkg");

const HELD: Topic<bool> = Topic::new("package hold");
/// Set by each step that lifts a hold.
const UNHELD: Topic<()> = Topic::new("package unhold");

const QUERY: &str = r"dpkg --print-architecture && dpkg-query -W -f '${Package}\t${Architecture}\t${Version}\t${Status}\t${Provides}\n'";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Absent,
    /// Removed, but not purged.
    ConfigFiles,
    /// Its installation or removal was cut short.
    Broken,
    Installed,
}

#[derive(Clone, Debug, Default)]
pub struct Package {
    pub state: State,
    pub version: String,
    pub held: bool,
    provides: String,
}

pub struct Database {
    architecture: String,
    /// By name, with `:architecture` where that is foreign, as apt writes it.
    pub packages: BTreeMap<String, Package>,
}

impl Database {
    pub fn read(host: &mut Host<'_>) -> Result<Database, Stop> {
        let text = stdout_of(host.settled_output("dpkg.installed", QUERY)?, "dpkg")?;
        let mut lines = text.lines();
        let architecture = lines.next().unwrap_or_default().to_owned();
        let mut database = Database { architecture, packages: BTreeMap::new() };
        for line in lines {
            let [name, architecture, version, status, provides] =
                line.split('\t').collect::<Vec<_>>()[..]
            else {
                return Err(Stop::error(format!("cannot understand dpkg-query's line {line:?}")));
            };
            let state = match status.rsplit(' ').next() {
                Some("installed" | "triggers-pending" | "triggers-awaited") => State::Installed,
                Some("config-files") => State::ConfigFiles,
                Some("not-installed") => State::Absent,
                _ => State::Broken,
            };
            let package = Package {
                state,
                version: version.to_owned(),
                held: status.starts_with("hold "),
                provides: provides.to_owned(),
            };
            database.packages.insert(database.key(&format!("{name}:{architecture}")), package);
        }
        Ok(database)
    }

    /// A name without its architecture, unless that is foreign.
    pub fn key(&self, name: &str) -> String {
        match name.split_once(':') {
            Some((bare, "" | "all" | "native")) => bare,
            Some((bare, architecture)) if architecture == self.architecture => bare,
            _ => name,
        }
        .to_owned()
    }

    /// The package as the earlier steps will leave it.
    pub fn expected(&self, host: &mut Host<'_>, key: &str) -> Package {
        let mut package = self.packages.get(key).cloned().unwrap_or_default();
        match PACKAGE_SET.expected(host, key) {
            Some(PackageState::Installed(version)) => {
                (package.state, package.version) = (State::Installed, version);
            }
            Some(PackageState::Removed) => {
                (package.state, package.held) = (State::ConfigFiles, false)
            }
            Some(PackageState::Purged) => package = Package::default(),
            None => {}
        }
        package.held = HELD.get(host, key).unwrap_or(package.held);
        package
    }

    /// Whether the package is sure to be held after the earlier steps.
    pub fn stays_held(&self, host: &mut Host<'_>, key: &str) -> bool {
        match HELD.peek(host, key) {
            Some(expected) => expected.known() == Some(true),
            None => self.packages.get(key).is_some_and(|package| package.held),
        }
    }

    /// The packages that are installed, stay so, and provide `name`.
    pub fn providers(&self, host: &mut Host<'_>, name: &str) -> Vec<String> {
        let offers = |package: &Package| {
            package.provides.split(", ").any(|entry| entry.split(' ').next() == Some(name))
        };
        let keys = self.packages.iter().filter(|(_, package)| offers(package)).map(|(key, _)| key);
        keys.filter(|key| self.expected(host, key).state == State::Installed).cloned().collect()
    }
}

pub fn record_hold(host: &mut Host<'_>, key: &str, held: bool) {
    HELD.set(host, key, held);
    if !held {
        UNHELD.set(host, "", ());
    }
}

/// Whether an earlier step is sure to hold the package.
pub fn will_be_held(host: &mut Host<'_>, key: &str) -> bool {
    HELD.peek(host, key).and_then(Expected::known) == Some(true)
}

/// A dry run sees the holds as they are now, not as an earlier step leaves them.
pub fn wait_for_unholding(host: &mut Host<'_>) {
    UNHELD.wait_for(host, "");
}
