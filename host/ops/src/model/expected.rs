//! State other than files, as the steps so far leave it.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use plan_core::Label;

use super::Host;

/// One kind of state, such as whether services are enabled. It has a `T` for each name.
pub struct Topic<T> {
    id: &'static str,
    value: PhantomData<fn() -> T>,
}

/// What an earlier step does to some state.
#[derive(Clone)]
pub enum Expected<T> {
    Known {
        step: Label,
        value: T,
    },
    /// The step may or may not act.
    Unknown {
        step: Label,
    },
}

/// A topic's id, and a name in it.
pub type Key = (&'static str, String);
pub type AnyValue = Arc<dyn Any + Send + Sync>;

impl<T> Expected<T> {
    pub fn step(&self) -> &Label {
        let (Expected::Known { step, .. } | Expected::Unknown { step }) = self;
        step
    }

    pub fn known(self) -> Option<T> {
        if let Expected::Known { value, .. } = self { Some(value) } else { None }
    }
}

impl<T: Clone + Send + Sync + 'static> Topic<T> {
    /// No two topics may share an `id`.
    pub const fn new(id: &'static str) -> Topic<T> {
        Topic { id, value: PhantomData }
    }

    /// What earlier steps leave, if they change it. If one only may, this step is conditional.
    pub fn get(&self, host: &mut Host<'_>, name: &str) -> Option<T> {
        let expected = self.peek(host, name)?;
        if let Expected::Unknown { step } = &expected {
            host.wait_for(step);
        }
        expected.known()
    }

    /// For a step that decides for itself what to make of the unknown.
    pub fn peek(&self, host: &mut Host<'_>, name: &str) -> Option<Expected<T>> {
        self.watch(host, name);
        host.model.expected.get(&(self.id, name.to_owned())).map(typed)
    }

    /// Tells later steps. It counts only if this step acts.
    pub fn set(&self, host: &mut Host<'_>, name: &str, value: T) {
        host.trace.assumptions.push(((self.id, name.to_owned()), Arc::new(value)));
    }

    /// What the first step to claim `name` wanted of it, whether or not that step acts.
    pub fn claim(&self, host: &mut Host<'_>, name: &str, value: T) -> Option<T> {
        let own = Expected::Known { step: "".into(), value: Arc::new(value) as AnyValue };
        typed(host.model.claim((self.id, name.to_owned()), own)).known()
    }

    /// The rest of each name that starts with `prefix` and that a step may change, with that step.
    pub fn below(&self, host: &Host<'_>, prefix: &str) -> Vec<(String, Label)> {
        let all = host.model.expected.range((self.id, prefix.to_owned())..);
        all.map_while(|((id, name), expected)| {
            let rest = name.strip_prefix(prefix).filter(|_| *id == self.id)?;
            Some((rest.to_owned(), expected.step().clone()))
        })
        .collect()
    }

    /// Makes this step conditional if an earlier one may change a name that starts with `prefix`.
    pub fn wait_for(&self, host: &mut Host<'_>, prefix: &str) {
        if let Some((_, step)) = self.below(host, prefix).first() {
            host.wait_for(step);
        }
    }

    /// For a fact: the deploy is warned if an earlier step changes a name that starts with `prefix`.
    pub fn watch(&self, host: &mut Host<'_>, prefix: &str) {
        host.trace.keys.push((self.id, prefix.to_owned()));
    }
}

fn typed<T: Clone + 'static>(expected: &Expected<AnyValue>) -> Expected<T> {
    let step = expected.step().clone();
    match expected {
        Expected::Known { value, .. } => {
            let value = value.downcast_ref::<T>().expect("each topic has an id of its own").clone();
            Expected::Known { step, value }
        }
        Expected::Unknown { .. } => Expected::Unknown { step },
    }
}
