//! Truths that turn on how steps end.
//!
//! A `when` that reads one is tried both ways, and so becomes a condition of its step. Anything else
//! takes the plan's forecast, and waits for the apply if there is none.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use plan_core::sync::lock;
use plan_sdk::Value as Wire;

use crate::engine::{self, Handle};
use crate::stop::{Result, Stop};
use crate::vars::is_live;

/// How many results one expression may read, and still be tried every way.
const MOST_ASSUMED: usize = 8;

#[derive(Clone)]
pub enum Condition {
    Is(bool),
    Changed(Handle),
    Failed(Handle),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// `plan` cannot decide it, so no step can wait on it.
    Computed(Arc<dyn Fn() -> Result<bool> + Send + Sync>),
}

impl std::fmt::Debug for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.to_wire())
    }
}

thread_local! {
    /// `Some` while an expression is being tried every way.
    static ASSUMED: RefCell<Option<Vec<(Wire, bool)>>> = const { RefCell::new(None) };
}

/// What the plan expects of a step, or in a `later` block what has become of it.
fn outcome(step: Handle, forecast: &str, result: &str) -> Result<bool> {
    match engine::output(step, if is_live() { result } else { forecast }) {
        Wire::Bool(known) => Ok(known),
        _ => Err(Stop::Unknown),
    }
}

/// Only while planning.
pub fn may_act(step: Handle) -> bool {
    engine::output(step, "will_act") != Wire::Bool(false)
}

impl std::ops::Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        match self {
            Condition::Is(truth) => Condition::Is(!truth),
            Condition::Not(inner) => *inner,
            other => Condition::Not(other.into()),
        }
    }
}

impl Condition {
    pub fn computed(compute: impl Fn() -> Result<bool> + Send + Sync + 'static) -> Condition {
        Condition::Computed(Arc::new(compute))
    }

    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut open = Vec::new();
        for part in parts {
            match part {
                Condition::Is(true) => return part,
                Condition::Is(false) => {}
                Condition::Any(inner) => open.extend(inner),
                other => open.push(other),
            }
        }
        if open.len() > 1 {
            Condition::Any(open)
        } else {
            open.pop().unwrap_or(Condition::Is(false))
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Condition>) -> Condition {
        !Condition::any(parts.into_iter().map(|it| !it))
    }

    pub fn constant(&self) -> Option<bool> {
        if let Condition::Is(truth) = self { Some(*truth) } else { None }
    }

    pub fn holds(&self) -> Result<bool> {
        match self {
            Condition::Is(truth) => Ok(*truth),
            Condition::Changed(step) => outcome(*step, "will_change", "changed"),
            // The plan expects a step to succeed, which a `rescue` must not count on.
            Condition::Failed(step) => match outcome(*step, "will_fail", "failed")? {
                false if !is_live() && may_act(*step) => Err(Stop::Unknown),
                known => Ok(known),
            },
            Condition::Not(inner) => inner.holds().map(|it| !it),
            Condition::Computed(compute) => compute(),
            Condition::Any(parts) => {
                let mut all = Ok(false);
                for part in parts {
                    match part.holds() {
                        Ok(true) => return Ok(true),
                        Ok(false) => {}
                        Err(Stop::Unknown) => all = Err(Stop::Unknown),
                        error => return error,
                    }
                }
                all
            }
        }
    }

    /// As [`Condition::holds`], for a template.
    pub fn ask(&self) -> Result<bool> {
        let assumed = ASSUMED.with_borrow(|all| {
            let (all, own) = (all.as_ref()?, self.to_wire().filter(|_| self.constant().is_none())?);
            Some(all.iter().find(|it| it.0 == own).map(|it| it.1))
        });
        assumed.map_or_else(|| self.holds(), |it| it.ok_or_else(|| Stop::Undecided(self.clone())))
    }

    /// The condition under which `test` is true.
    pub fn of(test: &dyn Fn() -> Result<bool>) -> Result<Condition> {
        if is_live() { test().map(Condition::Is) } else { Condition::assuming(Vec::new(), test) }
    }

    fn assuming(assumed: Vec<(Wire, bool)>, test: &dyn Fn() -> Result<bool>) -> Result<Condition> {
        let outer = ASSUMED.replace(Some(assumed.clone()));
        let result = test();
        ASSUMED.set(outer);
        let open = match result {
            Err(Stop::Undecided(_)) if assumed.len() == MOST_ASSUMED => return Err(Stop::Unknown),
            Err(Stop::Undecided(open)) => open,
            decided => return decided.map(Condition::Is),
        };
        let with = |truth| {
            Condition::assuming(
                assumed.iter().cloned().chain(open.to_wire().map(|it| (it, truth))).collect(),
                test,
            )
        };
        Ok(match (with(true)?, with(false)?) {
            (yes, no) if yes.to_wire() == no.to_wire() => yes,
            (Condition::Is(true), no) => Condition::any([open, no]),
            (yes, Condition::Is(true)) => Condition::any([!open, yes]),
            (yes, no) => {
                Condition::any([Condition::all([open.clone(), yes]), Condition::all([!open, no])])
            }
        })
    }

    /// A step's `when`.
    pub fn to_wire(&self) -> Option<Wire> {
        self.write(false, None)
    }

    /// A `when` that holds wherever this does.
    pub fn loosened(&self) -> Option<Wire> {
        self.write(false, Some(true))
            .filter(|_| self.constant().is_none() && !matches!(self, Condition::Computed(_)))
    }

    /// One that the plan expects to hold keeps the parts that `plan` can decide, so that a handler
    /// stays owed. After a `rescue`, what the plan expects may not have come about.
    pub fn for_step(self, follows_rescue: bool) -> Result<Condition> {
        fn with(condition: Condition, computed: bool) -> Condition {
            match condition {
                Condition::Computed(_) => Condition::Is(computed),
                Condition::Not(inner) => !with(*inner, !computed),
                Condition::Any(all) => Condition::any(all.into_iter().map(|it| with(it, computed))),
                other => other,
            }
        }
        if is_live() || self.to_wire().is_some() || !matches!(self.holds(), Ok(true)) {
            return Ok(self);
        }
        let narrowed = with(self.clone(), false);
        match narrowed.holds() {
            _ if follows_rescue => Err(Stop::Unknown),
            Ok(true) => Ok(narrowed),
            _ => Ok(self),
        }
    }

    /// Without a `not` around a list, since `plan` keeps a step owed only for a plain `changed`.
    fn write(&self, is_negated: bool, for_computed: Option<bool>) -> Option<Wire> {
        let tagged = |tag: &str, inner: Wire| Wire::Tagged(tag.to_owned(), inner.into());
        let constant = |truth| tagged(if truth { "all" } else { "any" }, Wire::List(Vec::new()));
        let leaf = |tag, step: &Handle| {
            Some(tagged(tag, (*step).into()))
                .map(|it| if is_negated { tagged("not", it) } else { it })
        };
        match self {
            Condition::Is(truth) => Some(constant(*truth != is_negated)),
            Condition::Changed(step) => leaf("changed", step),
            Condition::Failed(step) => leaf("failed", step),
            Condition::Not(inner) => inner.write(!is_negated, for_computed),
            Condition::Computed(_) => for_computed.map(constant),
            Condition::Any(parts) => {
                let parts = parts
                    .iter()
                    .map(|it| it.write(is_negated, for_computed))
                    .collect::<Option<_>>()?;
                Some(tagged(if is_negated { "all" } else { "any" }, Wire::List(parts)))
            }
        }
    }
}

/// A truth that a `later` block will find out. It is false if the block never runs.
#[derive(Clone)]
pub struct Promise(Arc<Mutex<Condition>>);

impl Promise {
    pub fn new() -> Promise {
        Promise(Arc::new(Mutex::new(Condition::Is(false))))
    }

    pub fn keep(&self, truth: Condition) {
        *lock(&self.0) = truth;
    }

    pub fn condition(&self) -> Condition {
        let own = self.clone();
        Condition::computed(move || {
            let kept = lock(&own.0).clone();
            if is_live() { kept.holds() } else { Err(Stop::Unknown) }
        })
    }
}
