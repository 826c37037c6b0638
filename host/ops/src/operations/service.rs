//! What is asked of a service and what that takes, whichever init system runs it.

use plan_core::{Call, Diagnostic, Verb};

use crate::model::{Again, Expected, Host, Inverse, Stop, Thing, Topic};
use crate::schema::Name;

/// `None` for a service that probably runs, but may not.
pub const RUNNING: Topic<Option<bool>> = Topic::new("service running");
pub const ENABLED: Topic<bool> = Topic::new("service enabled");
/// Set by every step that starts, stops, restarts or reloads a service.
pub const ACTED: Topic<()> = Topic::new("service acted");

fields! {
    /// What is asked of a service.
    pub struct Wanted {
        /// Whether it should be running.
        pub running: bool = true,
        /// Restart it, every time. One that is stopped is only started.
        pub restarted: bool = false,
        /// Reload it, every time. One that is stopped is only started.
        pub reloaded: bool = false,
        /// Whether it should start at boot.
        pub enabled: Option<bool> = None,
        /// Set only `enabled`, and leave the service running or stopped as it is.
        pub boot_only: bool = false,
        /// With `restarted` or `reloaded`, leave one that is stopped as it is.
        pub if_running: bool = false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Up,
    Down,
    /// Starting, stopping or crashed: it satisfies neither `running` nor its opposite.
    Between,
}

pub fn check_name(Name(name): &Name) -> Result<(), Diagnostic> {
    match name.contains(['/', '*', '?', '[', ' ']) || name.starts_with('.') {
        true => Err(Diagnostic::new(format!("`{name}` is not the name of one service"))),
        false => Ok(()),
    }
}

/// As both `systemctl` and `rc-service` spell it.
pub fn command(verb: Verb) -> &'static str {
    match verb {
        Verb::Stop => "stop",
        Verb::Restart => "restart",
        Verb::Reload => "reload",
        _ => "start",
    }
}

/// As earlier steps leave a service that was `found` so.
pub fn activity(host: &mut Host<'_>, id: &str, found: Activity) -> Activity {
    if let Some(Expected::Known { step, value: None }) = RUNNING.peek(host, id) {
        host.wait_for(&step);
    }
    match RUNNING.get(host, id) {
        Some(Some(false)) => Activity::Down,
        Some(_) => Activity::Up,
        None => found,
    }
}

/// What a step does to a service.
pub struct Handled {
    pub thing: Thing,
    /// A step for that service, with nothing asked of it yet.
    pub step: Call,
    pub found: Activity,
    pub verb: Option<Verb>,
    pub enables: Option<bool>,
}

impl Handled {
    pub fn note_inverse(self, host: &mut Host<'_>) {
        let Handled { thing, step, found, verb, enables } = self;
        let with = |step: &Call, name: &str, value: bool| Call {
            args: step.args.clone().with(name, value),
            ..step.clone()
        };
        let mut back = match verb {
            Some(Verb::Start) => Some(with(&step, "running", false)),
            Some(Verb::Stop) if found == Activity::Up => Some(step.clone()),
            _ => None,
        };
        if let Some(enables) = enables {
            let running = back.unwrap_or_else(|| with(&step, "boot_only", true));
            back = Some(with(&running, "enabled", !enables));
        }
        if let Some(verb @ (Verb::Restart | Verb::Reload)) = verb {
            let call =
                with(&step, if verb == Verb::Reload { "reloaded" } else { "restarted" }, true);
            host.again_after_undo(Again { call, service: Some(thing.clone()) });
        }
        match back {
            Some(back) => host.undone_by(Inverse::new(thing, back)),
            None => host.leaves_nothing_else(),
        }
    }
}

impl Wanted {
    /// Whether the step is there to keep the service running or enabled, as a handler is not.
    pub fn upholds(&self) -> bool {
        self.enabled == Some(true) || self.starts() && !self.restarted && !self.reloaded
    }

    /// Whether a service that is stopped would be started.
    pub fn starts(&self) -> bool {
        self.running && !self.boot_only && !self.if_running
    }

    pub fn check(&self, service: &Name) -> Result<(), Diagnostic> {
        check_name(service)?;
        let acts = self.restarted || self.reloaded;
        if acts && !self.running {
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
        host.wait_for_commands();
        if !host.is_conditional() {
            let act = if self.if_running { "restart or reload" } else { "turn off" };
            host.warn(Diagnostic::new(format!("{problem}, so there is nothing to {act}")));
        }
        Ok(())
    }

    /// To start, stop, restart or reload it, if one is needed. Later steps are told of the result.
    pub fn transition(&self, host: &mut Host<'_>, id: &str, found: Activity) -> Option<Verb> {
        if self.boot_only {
            return None;
        }
        let activity = activity(host, id, found);
        if self.if_running && activity != Activity::Up {
            host.wait_for_commands();
            return None;
        }
        let verb = match (self.running, activity) {
            (true, Activity::Up | Activity::Between) if self.restarted => Verb::Restart,
            (true, Activity::Up) => self.reloaded.then_some(Verb::Reload)?,
            (true, _) => Verb::Start,
            (false, Activity::Down) => return None,
            (false, _) => Verb::Stop,
        };
        // A restart that may not happen must leave no doubt that the service runs.
        if !(self.running && activity == Activity::Up) {
            RUNNING.set(host, id, Some(self.running));
        }
        ACTED.set(host, "", ());
        host.reason(verb);
        Some(verb)
    }

    /// Whether to enable or to disable it, if either is needed. Later steps are told of the result.
    pub fn switch(&self, host: &mut Host<'_>, id: &str, found: bool) -> Option<bool> {
        let wanted = self.enabled?;
        if ENABLED.get(host, id).unwrap_or(found) == wanted {
            return None;
        }
        ENABLED.set(host, id, wanted);
        host.reason(if wanted { Verb::Enable } else { Verb::Disable });
        Some(wanted)
    }
}
