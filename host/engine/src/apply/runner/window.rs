//! The steps that have been checked against the host as it is now, and may run without another look.

use std::collections::BTreeSet;

use plan_core::{Forecast, Truth, Verdict};
use plan_ops::simulate::Prediction;

#[derive(Default)]
pub struct Window {
    start: usize,
    predictions: Vec<Prediction>,
    /// A step has changed the host since it was read.
    pub changed: bool,
    /// A command has run, or a step went otherwise than predicted.
    pub stale: bool,
    /// Other hosts have had a turn since it was read, and may have done what a guard asks about.
    pub waited: bool,
}

impl Window {
    pub fn new(start: usize, predictions: Vec<Prediction>) -> Window {
        Window { start, predictions, changed: false, stale: false, waited: false }
    }

    /// The prediction for a step, unless the host must be read again first.
    /// `changed` says that a change will have been made by then.
    pub fn get(&self, position: usize, changed: bool) -> Option<&Prediction> {
        let prediction =
            self.predictions.get(position.checked_sub(self.start)?).filter(|_| !self.stale)?;
        let Forecast { verdict, volatile, .. } = prediction.forecast;
        let may_be_skipped =
            verdict == Verdict::Unchanged && prediction.outcome.succeeded == Truth::Unknown;
        let is_unsure = verdict == Verdict::Conditional
            || may_be_skipped
            || volatile && (changed || self.changed);
        let is_dated = self.waited && volatile && verdict == Verdict::Change;
        (!is_dated && (position == self.start || !is_unsure)).then_some(prediction)
    }

    pub fn at(&self, position: usize) -> &Prediction {
        &self.predictions[position - self.start]
    }

    /// The steps from `position` on whose partner in cancelling out has already been passed over.
    pub fn cancelled_from(&self, position: usize) -> BTreeSet<usize> {
        let steps = (self.start..).zip(&self.predictions).skip(position.saturating_sub(self.start));
        steps
            .filter(|(_, prediction)| prediction.forecast.cancelled && !self.stale)
            .map(|(at, _)| at)
            .collect()
    }
}

/// How far to read ahead from `start`. Past the next command, or a guard that follows a change, the
/// answers would be thrown away. Steps that the plan found to cancel out must be seen together.
pub fn read_ahead(planned: &[Forecast], start: usize) -> usize {
    let command =
        planned[start..].iter().position(|forecast| forecast.runs_command && forecast.is_pending());
    let ahead = &planned[start..command.map_or(planned.len(), |offset| start + offset + 1)];
    let first_change = ahead.iter().position(Forecast::is_pending).unwrap_or(ahead.len());
    let last_cancelled = ahead.iter().rposition(|forecast| forecast.cancelled).unwrap_or(0);
    let guard =
        (first_change.max(last_cancelled) + 1..ahead.len()).find(|&offset| ahead[offset].volatile);
    start + guard.unwrap_or(ahead.len())
}
