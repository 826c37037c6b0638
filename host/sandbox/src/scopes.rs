//! The scopes that a guest has entered and not yet left.

use plan_core::{Diagnostic, Map, surround};

use crate::Limits;

#[derive(Default)]
pub struct Scopes {
    /// The options in force in each, with their weight. The innermost is the last.
    open: Vec<(Map, usize)>,
    total_weight: usize,
}

impl Scopes {
    pub fn enter(&mut self, own: Map, weight: usize, limits: &Limits) -> Result<(), Diagnostic> {
        let weight = weight + self.weight();
        self.total_weight += weight + size_of::<(Map, usize)>();
        limits.check_record_bytes(self.total_weight as u64)?;
        self.open.push((self.around_step(own), weight));
        Ok(())
    }

    pub fn leave(&mut self) -> Result<(), Diagnostic> {
        let (_, weight) =
            self.open.pop().ok_or_else(|| Diagnostic::new("there is no scope to leave"))?;
        self.total_weight -= weight + size_of::<(Map, usize)>();
        Ok(())
    }

    /// What the scopes add to each call, which pays for it as if it had sent it.
    pub fn weight(&self) -> usize {
        self.open.last().map_or(0, |(_, weight)| *weight)
    }

    pub fn around_step(&self, own: Map) -> Map {
        match self.open.last() {
            Some((outer, _)) => surround(outer.clone(), own),
            None => own,
        }
    }

    /// A scope's condition is decided at apply, long after a fact is read.
    pub fn around_fact(&self, own: Map) -> Map {
        let Some((mut outer, _)) = self.open.last().cloned() else { return own };
        outer.remove("when");
        surround(outer, own)
    }
}
