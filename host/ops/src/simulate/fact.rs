//! Reads a fact: the same questions as a step asks, of a host that no step has touched.

use plan_core::{Diagnostic, Value};

use crate::model::{Context, Host, Key, Model, Stop};
use crate::probe::Questions;
use crate::registry::FactReader;
use crate::{HostPath, Options};

/// What a fact looked at, to warn when an earlier step changes it.
pub struct FactRead {
    pub(super) paths: Vec<HostPath>,
    pub(super) folders: Vec<HostPath>,
    /// With the beginnings of names.
    pub(super) keys: Vec<Key>,
}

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
            FactRead { paths: trace.located, folders: trace.listed, keys: trace.keys },
        ))),
        Err(Stop::Error(error)) => Ok(Err(*error)),
        Err(Stop::Unanswered) => Err(questions),
    }
}
