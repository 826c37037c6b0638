//! What `register` holds. Each value is worked out when it is read, since few are known in advance.

use std::sync::Arc;

use minijinja::value::{Enumerator, Object, Value};

use super::Condition;
use super::condition::may_act;
use crate::engine::{Handle, Printed};
use crate::modules::{ReadOutput, ReadValues, Values};
use crate::stop::{Result, Stop};
use crate::template::trouble;
use crate::vars::is_live;

#[derive(Clone)]
pub struct Outcome {
    pub changed: Condition,
    pub failed: Condition,
    pub skipped: Condition,
    /// It has these even if it was skipped, as it does its loop's item.
    pub always: Vec<(String, Value)>,
    pub values: Values,
    pub more: More,
}

#[derive(Clone, Default)]
pub enum More {
    #[default]
    Nothing,
    OnDemand(&'static [&'static str], ReadValues),
    Output(Handle, ReadOutput),
    /// Its task is left for the apply.
    Unknown,
}

impl std::fmt::Debug for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a task's result")
    }
}

impl Outcome {
    pub fn of(values: Values) -> Outcome {
        let (failed, values): (Values, Values) =
            values.into_iter().partition(|it| it.0 == "failed");
        let (no, failed) =
            (Condition::Is(false), Condition::Is(failed.iter().any(|it| it.1.is_true())));
        Outcome {
            changed: no.clone(),
            failed,
            skipped: no,
            always: Vec::new(),
            values,
            more: More::Nothing,
        }
    }

    pub fn skipped() -> Outcome {
        let always = vec![("skip_reason".to_owned(), "Conditional result was False".into())];
        Outcome { skipped: Condition::Is(true), always, ..Outcome::of(Vec::new()) }
    }

    pub fn failure(message: &str) -> Outcome {
        Outcome::of(vec![("failed", true.into()), ("msg", message.into())])
    }

    pub fn of_loop(items: &[Outcome]) -> Outcome {
        Outcome {
            changed: Condition::any(items.iter().map(|it| it.changed.clone())),
            failed: Condition::any(items.iter().map(|it| it.failed.clone())),
            skipped: Condition::all(items.iter().map(|it| it.skipped.clone())),
            always: vec![("results".to_owned(), items.iter().map(Outcome::value).collect())],
            ..Outcome::of(vec![("msg", "All items completed".into())])
        }
    }

    pub fn value(&self) -> Value {
        Value::from_object(self.clone())
    }

    fn more(&self) -> Result<Values> {
        match &self.more {
            More::Nothing => Ok(Vec::new()),
            More::OnDemand(_, read) => read(),
            More::Output(step, read) if is_live() => read(Printed::of(*step)),
            More::Output(step, read) if !may_act(*step) => read(None),
            More::Output(..) | More::Unknown => Err(Stop::Unknown),
        }
    }

    /// By its module's own rule, for a command whose step takes any status.
    pub fn has_failed_by_its_output(&self) -> Result<bool> {
        Ok(self.more()?.iter().any(|(name, value)| *name == "failed" && value.is_true()))
    }

    pub fn get(&self, key: &str) -> Result<Option<Value>> {
        let find = |values: &Values| values.iter().find(|it| it.0 == key).map(|it| it.1.clone());
        let is_loop = self.always.iter().any(|it| it.0 == "results");
        Ok(match key {
            "changed" => Some(self.changed.ask()?.into()),
            "failed" if self.skipped.constant() == Some(true) => None,
            "failed" => Some(self.failed.ask()?.into()),
            "skipped" => Some(self.skipped.ask()?).filter(|it| *it || is_loop).map(Value::from),
            "unreachable" => None,
            _ if let Some((_, value)) = self.always.iter().find(|it| it.0 == key) => {
                Some(value.clone())
            }
            _ if self.skipped.ask()? => None,
            _ if let found @ Some(_) = find(&self.values) => found,
            _ if matches!(&self.more, More::OnDemand(names, _) if !names.contains(&key)) => None,
            _ => find(&self.more()?)
                .or((key == "msg" && self.failed.ask()?)
                    .then(|| "the task's step has failed".into())),
        })
    }

    fn keys(&self) -> Result<Vec<Value>> {
        let own = if self.skipped.ask()? {
            Vec::new()
        } else {
            [self.values.clone(), self.more()?].concat()
        };
        let names = ["changed", "failed", "skipped"]
            .into_iter()
            .chain(own.iter().map(|it| it.0))
            .chain(self.always.iter().map(|it| &*it.0));
        let names = indexmap::IndexSet::<&str>::from_iter(names).into_iter();
        names
            .filter_map(|name| self.get(name).map(|it| it.map(|_| name.into())).transpose())
            .collect()
    }
}

impl Object for Outcome {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get(key.as_str()?).transpose().map(trouble::value_of)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys().map_err(trouble::raise).unwrap_or_default())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}
