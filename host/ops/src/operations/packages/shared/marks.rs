//! Whether a package was asked for, or came only as a dependency, which its manager may remove again.

use plan_core::Value;

use super::ledger::Ledger;
use crate::model::Host;

impl Ledger<'_> {
    fn mark_key(self, name: &str) -> String {
        format!("package-mark:{}:{name}", self.0)
    }

    /// Whether it is only a dependency after the earlier steps, given whether it is one `now`.
    pub fn is_dependency(self, host: &mut Host<'_>, name: &str, now: bool) -> bool {
        match host.foreseen(&self.mark_key(name)) {
            None => now,
            Some((_, Some(Value::Bool(is_dependency)))) => is_dependency,
            Some((step, _)) => {
                host.doubt_after(&step);
                false
            }
        }
    }

    pub fn will_be_asked_for(self, host: &mut Host<'_>, name: &str) -> bool {
        host.foreseen(&self.mark_key(name)).is_some_and(|(_, it)| it == Some(false.into()))
    }

    /// For a package that the step installs. `None` where the dry run does not tell.
    pub fn record_arrival(self, host: &mut Host<'_>, name: &str, is_dependency: Option<bool>) {
        host.assume(self.mark_key(name), is_dependency.map_or(Value::Null, Value::Bool));
    }

    /// Shows and records that the step marks a package.
    pub fn record_mark(self, host: &mut Host<'_>, name: &str) {
        host.reason(format!("mark {name} as asked for"));
        host.assume(self.mark_key(name), false);
    }

    /// Of the installed packages that each meet one request, the one to mark, unless any is marked.
    /// Each comes with whether it is only a dependency now.
    pub fn one_to_mark(self, host: &mut Host<'_>, all: Vec<(String, bool)>) -> Option<String> {
        let is_unasked = all.iter().all(|(name, now)| self.is_dependency(host, name, *now));
        all.into_iter().next().filter(|_| is_unasked).map(|(name, _)| name)
    }
}
