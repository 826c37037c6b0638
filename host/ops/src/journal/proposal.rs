//! Steps that `plan` itself proposes, to undo or to prune. One that cannot run is left out, with
//! its reason, so that it holds up no other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plan_core::grants::Origin;
use plan_core::{Call, Condition, Note, Sequencer, Step, Test, Value};

use super::remark::Obstacle;
use crate::model::Context;
use crate::probe::Questions;
use crate::registry;
use crate::simulate::{Input, Prediction, simulate};

#[derive(Clone)]
pub struct Proposal {
    pub call: Call,
    /// If it is a handler: the indices of the proposals that fire it.
    pub after: Option<Vec<usize>>,
    /// For its row.
    pub notes: Vec<Note>,
    pub origin: Option<Arc<Origin>>,
    /// Why it cannot run, where that is known before its check.
    pub obstacle: Option<Obstacle>,
}

pub struct Admitted {
    /// The earlier ones, and then those of the proposals.
    pub steps: Vec<Step>,
    /// Of each proposal that became a step, by its index.
    pub positions: BTreeMap<usize, usize>,
    pub refused: BTreeMap<usize, Obstacle>,
    /// One for each step.
    pub predictions: Vec<Prediction>,
}

impl Proposal {
    pub(super) fn new(name: String, call: Call) -> Proposal {
        let (after, notes, origin, obstacle) = Default::default();
        Proposal { call: Call { name: Some(name), ..call }, after, notes, origin, obstacle }
    }

    /// Without its condition.
    pub fn step(&self) -> Result<Step, Obstacle> {
        let record =
            registry::restore(self.call.clone()).map_err(|error| Obstacle::Error(error.message));
        let mut step = Step::new(self.obstacle.clone().map_or(record, Err)?.into(), Arc::default());
        step.origin.clone_from(&self.origin);
        Ok(step)
    }

    pub(super) fn has_nothing_to_do(&self, context: Context<'_>) -> Result<bool, Questions> {
        let Ok(step) = self.step() else { return Ok(false) };
        Ok(predict(context, &[step])?
            .iter()
            .all(|it| it.error.is_none() && !it.forecast.is_pending()))
    }

    fn removed_packages(&self) -> &[Value] {
        let args = &self.call.args;
        match args.get("packages") {
            Some(Value::List(names)) if args.get("present") == Some(&Value::Bool(false)) => names,
            _ => &[],
        }
    }
}

/// `earlier` are the deploy's own steps, which must pass their check.
pub fn admit(
    context: Context<'_>,
    earlier: &[Step],
    proposals: &[Proposal],
) -> Result<Admitted, Questions> {
    let meant = BTreeSet::from_iter(
        proposals.iter().flat_map(Proposal::removed_packages).filter_map(Value::as_text),
    );
    let obstacles = |positions: &BTreeMap<usize, usize>, predictions: &[Prediction]| {
        let obstacle = |(&index, &position): (&usize, &usize)| {
            let prediction = predictions.get(position)?;
            let error =
                prediction.error.as_ref().map(|error| Obstacle::Error(error.message.clone()));
            let is_removal = !proposals[index].removed_packages().is_empty();
            Some((index, error.or_else(|| needed_by(prediction, &meant).filter(|_| is_removal))?))
        };
        Vec::from_iter(positions.iter().filter_map(obstacle)).into_iter()
    };
    let mut refused = BTreeMap::new();
    loop {
        let (steps, positions) = as_steps(earlier, proposals, &mut refused);
        let predictions = predict(context, &steps)?;
        let Some(first) = obstacles(&positions, &predictions).next() else {
            return Ok(Admitted { steps, positions, refused, predictions });
        };
        // A check ends at its first error. One that ignores them finds the others in a single pass.
        let mut tolerant = proposals.to_vec();
        tolerant.iter_mut().for_each(|it| it.call.options.insert("ignore_errors", true));
        let (steps, positions) = as_steps(earlier, &tolerant, &mut refused);
        let predictions = predict(context, &steps)?;
        for (index, obstacle) in obstacles(&positions, &predictions) {
            refused.insert(index, obstacle);
            // The steps after one that has acted were checked against what it left.
            if predictions[positions[&index]].error.is_none() {
                break;
            }
        }
        refused.extend([first]);
    }
}

fn predict(context: Context<'_>, steps: &[Step]) -> Result<Vec<Prediction>, Questions> {
    let (range, none) = (0..steps.len(), &BTreeSet::new());
    let input = Input { context, steps, range, past: &[], owed: none, cancelled: none };
    Ok(simulate(&input)?.predictions)
}

fn needed_by(prediction: &Prediction, meant: &BTreeSet<&str>) -> Option<Obstacle> {
    let removed =
        prediction.forecast.changes().filter(|it| it.is_removal()).flat_map(|it| &it.names);
    let others = Vec::from_iter(removed.filter(|name| !meant.contains(name.as_str())).cloned());
    (!others.is_empty()).then_some(Obstacle::NeededBy(others))
}

fn as_steps(
    earlier: &[Step],
    proposals: &[Proposal],
    refused: &mut BTreeMap<usize, Obstacle>,
) -> (Vec<Step>, BTreeMap<usize, usize>) {
    let (mut sequencer, mut steps, mut positions) =
        (Sequencer::default(), earlier.to_vec(), BTreeMap::new());
    earlier.iter().for_each(|step| drop(sequencer.place(step.clone())));
    for (index, proposal @ Proposal { after, .. }) in proposals.iter().enumerate() {
        let changed = |index| Some(Condition::Step(Test::Changed, *positions.get(index)? as u32));
        let triggers = after.as_ref().map(|after| Vec::from_iter(after.iter().filter_map(changed)));
        if refused.contains_key(&index) || triggers.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        match proposal.step() {
            Ok(mut step) => {
                step.when = triggers.map(|triggers| Condition::Any(triggers).into());
                positions.insert(index, steps.len());
                steps.push(sequencer.place(step));
            }
            Err(obstacle) => drop(refused.insert(index, obstacle)),
        }
    }
    (steps, positions)
}
