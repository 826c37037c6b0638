//! Whether a package was asked for, or came only as a dependency, which its manager may remove again.

use plan_core::Verb;

use super::package_set::PackageSet;
use crate::model::{Expected, Host, Topic};

/// `None` where the dry run does not tell.
const IS_DEPENDENCY: Topic<Option<bool>> = Topic::new("package mark");

impl PackageSet<'_> {
    /// Whether it is only a dependency after the earlier steps, given whether it is one `now`.
    pub fn is_dependency(self, host: &mut Host<'_>, name: &str, now: bool) -> bool {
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
