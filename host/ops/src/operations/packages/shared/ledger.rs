//! What earlier steps will have done to one database of packages.

use std::sync::Arc;

use plan_core::Value;

use crate::model::Host;

/// Named after the database, such as `dpkg`.
#[derive(Clone, Copy)]
pub struct Ledger<'a>(pub &'a str);

/// How an earlier step leaves a package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The version is empty where the manager could not foretell it.
    Installed(String),
    Removed,
    /// Removed with its configuration.
    Purged,
}

impl Fate {
    fn from_value(value: Value) -> Fate {
        match value {
            Value::Text(version) => Fate::Installed(version),
            Value::Null => Fate::Purged,
            _ => Fate::Removed,
        }
    }

    fn into_value(self) -> Value {
        match self {
            Fate::Installed(version) => Value::Text(version),
            Fate::Removed => Value::Bool(false),
            Fate::Purged => Value::Null,
        }
    }
}

impl Ledger<'_> {
    fn key(self, name: &str) -> String {
        format!("package:{}:{name}", self.0)
    }

    /// For a package that the step names: if an earlier step only may change it, that is a doubt.
    pub fn fate(self, host: &mut Host<'_>, name: &str) -> Option<Fate> {
        host.assumed(&self.key(name)).map(Fate::from_value)
    }

    /// As [`Ledger::fate`], counting only steps that are sure to act.
    pub fn certain_fate(self, host: &mut Host<'_>, name: &str) -> Option<Fate> {
        host.foreseen(&self.key(name))?.1.map(Fate::from_value)
    }

    pub fn record(self, host: &mut Host<'_>, name: &str, fate: Fate) {
        host.assume(self.key(name), fate.into_value());
        host.assume(format!("package-change:{}", self.0), true);
    }

    /// For a fact, so that the deploy is warned when an earlier step changes any package.
    pub fn note_read(self, host: &mut Host<'_>) {
        host.foreseen(&self.key(""));
    }

    /// The last step that may install or remove something.
    pub fn changer(self, host: &mut Host<'_>) -> Option<Arc<str>> {
        Some(host.foreseen(&format!("package-change:{}", self.0))?.0)
    }

    /// The last step that may change what is on offer, and what it recorded if it is sure to.
    pub fn refresher(self, host: &mut Host<'_>) -> Option<(Arc<str>, Option<Value>)> {
        host.foreseen(&format!("package-index:{}", self.0))
    }

    pub fn record_refresh(self, host: &mut Host<'_>, value: impl Into<Value>) {
        host.assume(format!("package-index:{}", self.0), value);
    }
}
