//! Reads a fact, with the same questions as a step asks.

use plan_core::{Diagnostic, Value};

use super::blocks::Changing;
use super::pass::Pass;
use super::{Input, Simulation};
use crate::model::{Context, Host, Key, Model, Stop};
use crate::probe::Questions;
use crate::registry::FactReader;
use crate::{HostPath, Options};

/// What a fact looked at, to tell when an earlier step changes it.
#[derive(Default)]
pub struct FactRead {
    pub(super) paths: Vec<HostPath>,
    pub(super) folders: Vec<HostPath>,
    /// With the beginnings of names.
    pub(super) keys: Vec<Key>,
    /// It ran something whose answer an edit to any file might alter.
    pub(super) volatile: bool,
}

/// Of the host as it is.
pub fn read_fact(
    context: Context<'_>,
    fact: &FactReader,
    options: &Options,
) -> Result<Result<(Value, FactRead), Diagnostic>, Questions> {
    let (mut model, mut questions) = (Model::default(), Questions::new());
    let mut host = Host::new(context, &mut model, options, &mut questions);
    let result = fact(&mut host);
    let trace = host.trace;
    match result {
        Ok(value) => Ok(Ok((
            value,
            FactRead {
                paths: trace.located,
                folders: trace.listed,
                keys: trace.keys,
                volatile: trace.volatile,
            },
        ))),
        Err(Stop::Error(error)) => Ok(Err(*error)),
        Err(Stop::Unanswered) => Err(questions),
    }
}

/// What each fact will be after the given number of steps, where the model knows. They are in order.
pub fn read_facts_in_model(
    input: &Input<'_>,
    facts: &[(usize, FactReader, Options)],
) -> Result<Vec<Option<Value>>, Questions> {
    let (mut model, mut questions, mut simulation) =
        (Model::default(), Questions::new(), Simulation::default());
    let (changing, mut values) = (&Changing::new(), Vec::new());
    for (after, fact, options) in facts {
        let done = simulation.predictions.len();
        let mut pass = Pass {
            input,
            changing,
            model: &mut model,
            questions: &mut questions,
            simulation: &mut simulation,
        };
        (done..*after).for_each(|position| pass.take(position, input.cancelled, None));
        let mut host = Host::new(input.context, &mut model, options, &mut questions);
        let value = fact(&mut host).ok();
        values.push(value.filter(|_| !host.is_conditional() && !host.trace.volatile));
    }
    if questions.is_empty() { Ok(values) } else { Err(questions) }
}
