//! What earlier steps will have done to one database of packages.

use plan_core::{Label, Verb};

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
/// Whether it came only for another's sake, so that its manager may remove it again. `None` where
/// the dry run does not tell.
const IS_DEPENDENCY: Topic<Option<bool>> = Topic::new("package mark");
/// By database: set by each step that installs or removes something.
const CHANGED: Topic<()> = Topic::new("package change");
/// By database: what stands for the sources at the last refresh.
const REFRESHED: Topic<String> = Topic::new("package index");

impl PackageSet<'_> {
    fn key(self, name: &str) -> String {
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

    pub fn is_surely_gone(self, host: &mut Host<'_>, name: &str) -> bool {
        matches!(
            self.surely_expected(host, name),
            Some(PackageState::Removed | PackageState::Purged)
        )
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

    /// Whether it is only a dependency after the earlier steps, given whether it is one `now`.
    fn is_dependency(self, host: &mut Host<'_>, name: &str, now: bool) -> bool {
        match IS_DEPENDENCY.peek(host, &self.key(name)) {
            None => now,
            Some(Expected::Known { value: Some(is_dependency), .. }) => is_dependency,
            Some(unsure) => {
                host.wait_for(unsure.step());
                false
            }
        }
    }

    pub fn will_be_asked_for(self, host: &mut Host<'_>, name: &str) -> bool {
        IS_DEPENDENCY.peek(host, &self.key(name)).and_then(Expected::known) == Some(Some(false))
    }

    /// For a package that the step installs. `None` where the dry run does not tell.
    pub fn record_arrival(self, host: &mut Host<'_>, name: &str, is_dependency: Option<bool>) {
        IS_DEPENDENCY.set(host, &self.key(name), is_dependency);
    }

    /// Shows and records that the step marks a package.
    pub fn record_mark(self, host: &mut Host<'_>, name: &str) {
        host.reason(Verb::Mark.named(name));
        self.record_arrival(host, name, Some(false));
    }

    /// Of the installed packages that each meet one request, the one to mark, unless any is marked.
    /// Each comes with whether it is only a dependency now.
    pub fn one_to_mark(self, host: &mut Host<'_>, all: Vec<(String, bool)>) -> Option<String> {
        let is_unasked = all.iter().all(|(name, now)| self.is_dependency(host, name, *now));
        all.into_iter().next().filter(|_| is_unasked).map(|(name, _)| name)
    }
}
