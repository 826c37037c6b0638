//! What earlier steps will have done to one database of packages.

use plan_core::Label;

use crate::model::{Expected, Host, Topic};

/// Named after the database, such as `dpkg`.
#[derive(Clone, Copy)]
pub struct PackageSet<'a>(pub &'a str);

/// How an earlier step leaves a package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PackageState {
    /// The version is empty where the manager could not foretell it.
    Installed(String),
    Removed,
    /// Removed with its configuration.
    Purged,
}

const PACKAGES: Topic<PackageState> = Topic::new("package");
/// By database: set by each step that installs or removes something.
const CHANGED: Topic<()> = Topic::new("package change");
/// By database: what stands for the sources at the last refresh.
const REFRESHED: Topic<String> = Topic::new("package index");

impl PackageSet<'_> {
    pub(super) fn key(self, name: &str) -> String {
        format!("{}:{name}", self.0)
    }

    /// For a package that the step names: if an earlier step only may change it, that is a doubt.
    pub fn expected(self, host: &mut Host<'_>, name: &str) -> Option<PackageState> {
        PACKAGES.get(host, &self.key(name))
    }

    /// As [`PackageSet::expected`], counting only steps that are sure to act.
    pub fn surely_expected(self, host: &mut Host<'_>, name: &str) -> Option<PackageState> {
        PACKAGES.peek(host, &self.key(name))?.known()
    }

    pub fn record(self, host: &mut Host<'_>, name: &str, expected: PackageState) {
        PACKAGES.set(host, &self.key(name), expected);
        CHANGED.set(host, self.0, ());
    }

    /// For a fact, so that the deploy is warned when an earlier step changes a package that starts so.
    pub fn watch(self, host: &mut Host<'_>, prefix: &str) {
        PACKAGES.watch(host, &self.key(prefix));
    }

    /// The last step that may install or remove something.
    pub fn changer(self, host: &mut Host<'_>) -> Option<Label> {
        Some(CHANGED.peek(host, self.0)?.step().clone())
    }

    /// The last step that may change what is on offer, and what it recorded if it is sure to.
    pub fn refresher(self, host: &mut Host<'_>) -> Option<Expected<String>> {
        REFRESHED.peek(host, self.0)
    }

    pub fn record_refresh(self, host: &mut Host<'_>, sources: String) {
        REFRESHED.set(host, self.0, sources);
    }
}
