//! `changed_when`, `failed_when` and `until`, as far as a step's own options can say the same.

use std::sync::Arc;

use minijinja::value::{Object, Value};

use super::action::Turn;
use super::context::all_hold;
use super::outcome::Outcome;
use crate::playbook::keywords::Test;
use crate::stop::{Result, Stop};
use crate::template::{to_text, trouble};
use crate::vars::store::{self, Layer};

/// A result of which at most the exit status is known. A step that runs no command has 0 or 1.
#[derive(Debug)]
struct ByStatus {
    status: Option<i64>,
    is_command: bool,
}

impl Object for ByStatus {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match (key.as_str()?, self.status) {
            ("rc", Some(status)) if self.is_command => status.into(),
            ("failed", Some(status)) => (status != 0).into(),
            _ => trouble::value_of(Err(Stop::Unknown)),
        })
    }
}

/// What some tests give for each exit status.
#[derive(Clone, PartialEq)]
pub struct Table(Vec<bool>);

impl Table {
    fn statuses(is_command: bool) -> std::ops::Range<i64> {
        0..if is_command { 256 } else { 2 }
    }

    pub fn of_failure(is_command: bool) -> Table {
        Table(Table::statuses(is_command).map(|it| it != 0).collect())
    }

    /// `None` if there are no tests, or they read more than the status.
    pub fn of(tests: &[Test], turn: Turn, is_command: bool) -> Option<Table> {
        let with = |status| {
            all_hold(tests, &turn.scope_with(Value::from_object(ByStatus { status, is_command })))
                .ok()
        };
        let constant = (!tests.is_empty()).then(|| with(None))?;
        Table::statuses(is_command)
            .map(|it| constant.or_else(|| with(Some(it))))
            .collect::<Option<_>>()
            .map(Table)
    }

    pub fn constant(&self) -> Option<bool> {
        self.0.iter().all(|it| *it == self.0[0]).then(|| self.0[0])
    }

    pub fn negated(&self) -> Table {
        Table(self.0.iter().map(|it| !it).collect())
    }

    /// The statuses for which it is true, and `but` is not.
    pub fn holds_for(&self, but: Option<&Table>) -> Vec<i64> {
        (0..self.0.len())
            .filter(|&at| self.0[at] && but.is_none_or(|it| !it.0[at]))
            .map(|it| it as i64)
            .collect()
    }
}

/// A result that has failed fails its task. It is registered all the same, for a `rescue`.
pub fn enforce(turn: Turn, outcome: Outcome) -> Result<Outcome> {
    if turn.context.is("ignore_errors")? || !outcome.failed.holds()? {
        return Ok(outcome);
    }
    turn.action.register.iter().for_each(|it| drop(store::set(Layer::Set, it, outcome.value())));
    let text = |key| {
        outcome.get(key).ok().flatten().and_then(|it| to_text(&it).ok()).filter(|it| !it.is_empty())
    };
    let cause = match (turn.action.failed_when.is_empty(), text("msg"), text("rc")) {
        (true, _, Some(status)) => format!("the command exited with {status}"),
        (true, Some(message), _) => message,
        (true, ..) => "the task has failed".to_owned(),
        (false, ..) => "the task's `failed_when` holds".to_owned(),
    };
    let printed = text("stderr")
        .or_else(|| text("stdout"))
        .map(|it| format!("\n{}", plan_core::text::tail(it.as_bytes(), 10)));
    Err(Stop::failed(cause + &printed.unwrap_or_default()).changed(|it| it.is_registered = true))
}
