//! What is asked of a service and what that takes, whichever init system runs it.

use plan_core::{Diagnostic, Value};

use crate::model::{Host, Stop};
use crate::schema::Name;

/// Every key of assumed state about a service starts with this.
pub const KEYS: &str = "service:";

/// Assumed by every step that starts, stops, restarts or reloads a service.
pub const ACTED: &str = "service-acted";

#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub service: &'a Name,
    pub running: bool,
    pub restarted: bool,
    pub reloaded: bool,
    pub enabled: Option<bool>,
    pub boot_only: bool,
    pub if_running: bool,
}

/// Makes the [`Wish`] of an operation that has its fields.
macro_rules! wish {
    ($operation:expr) => {
        $crate::operations::server::shared::service::Wish {
            service: &$operation.service,
            running: $operation.running,
            restarted: $operation.restarted,
            reloaded: $operation.reloaded,
            enabled: $operation.enabled,
            boot_only: $operation.boot_only,
            if_running: $operation.if_running,
        }
    };
}
pub(crate) use wish;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Up,
    Down,
    /// Starting, stopping or crashed: it satisfies neither wish.
    Between,
}

pub fn running_key(id: &str) -> String {
    format!("{KEYS}{id}:running")
}

pub fn enabled_key(id: &str) -> String {
    format!("{KEYS}{id}:enabled")
}

/// As earlier steps leave a service that was `found` so.
pub fn activity(host: &mut Host<'_>, id: &str, found: Activity) -> Activity {
    let key = running_key(id);
    if let Some((step, Some(Value::Null))) = host.foreseen(&key) {
        host.doubt_after(&step);
    }
    match host.assumed(&key) {
        Some(Value::Bool(true) | Value::Null) => Activity::Up,
        Some(_) => Activity::Down,
        None => found,
    }
}

/// Tells later steps that the service probably runs after this one, but may not.
pub fn unsettle(host: &mut Host<'_>, id: &str) {
    host.assume(running_key(id), Value::Null);
}

impl Wish<'_> {
    /// Whether a service that is stopped would be started.
    pub fn starts(&self) -> bool {
        self.running && !self.boot_only && !self.if_running
    }

    pub fn check(&self) -> Result<(), Diagnostic> {
        let (name, acts) = (&self.service.0, self.restarted || self.reloaded);
        if name.contains(['/', '*', '?', '[', ' ']) || name.starts_with('.') {
            Err(Diagnostic::new(format!("`{name}` is not the name of one service")))
        } else if acts && !self.running {
            Err(Diagnostic::new("`restarted` and `reloaded` need `running` to be true"))
        } else if self.if_running && !acts {
            Err(Diagnostic::new("`if_running` goes with `restarted` or `reloaded`"))
        } else if self.boot_only && (acts || !self.running || self.enabled.is_none()) {
            Err(Diagnostic::new("`boot_only` goes with `enabled`, and with nothing else"))
        } else {
            Ok(())
        }
    }

    /// A service that does not exist is as good as stopped, so that a deploy which stops one and
    /// then removes it can run again.
    pub fn absent(&self, host: &mut Host<'_>, problem: String) -> Result<(), Stop> {
        if self.starts() || self.enabled == Some(true) {
            return Err(Stop::error(problem));
        }
        host.doubt_after_opaque();
        if !host.is_in_doubt() {
            let act = if self.if_running { "restart or reload" } else { "turn off" };
            host.warn(Diagnostic::new(format!("{problem}, so there is nothing to {act}")));
        }
        Ok(())
    }

    /// `start`, `stop`, `restart` or `reload`, if one is needed. Later steps are told of the result.
    pub fn transition(
        &self,
        host: &mut Host<'_>,
        id: &str,
        found: Activity,
    ) -> Option<&'static str> {
        if self.boot_only {
            return None;
        }
        let (key, activity) = (running_key(id), activity(host, id, found));
        if self.if_running && activity != Activity::Up {
            host.doubt_after_opaque();
            return None;
        }
        let verb = match (self.running, activity) {
            (true, Activity::Up | Activity::Between) if self.restarted => "restart",
            (true, Activity::Up) => self.reloaded.then_some("reload")?,
            (true, _) => "start",
            (false, Activity::Down) => return None,
            (false, _) => "stop",
        };
        // A restart that may not happen must leave no doubt that the service runs.
        if !(self.running && activity == Activity::Up) {
            host.assume(key, self.running);
        }
        host.assume(ACTED, true);
        host.reason(verb);
        Some(verb)
    }

    /// Whether to enable or to disable it, if either is needed. Later steps are told of the result.
    pub fn switch(&self, host: &mut Host<'_>, id: &str, found: bool) -> Option<bool> {
        let (wanted, key) = (self.enabled?, enabled_key(id));
        if host.assumed(&key).unwrap_or(found.into()) == wanted.into() {
            return None;
        }
        host.assume(key, wanted);
        host.reason(if wanted { "enable" } else { "disable" });
        Some(wanted)
    }
}
