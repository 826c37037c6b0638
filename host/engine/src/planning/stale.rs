//! Finds what a deploy was told of its host that the steps before that place would change.

use std::sync::Arc;

use plan_core::Diagnostic;
use plan_ops::model::Context;
use plan_ops::simulate::{Input, PendingChanges, Prediction, read_facts_in_model};

use crate::check::whole;
use crate::evaluate::{Findings, LaterBlock, Rerun, WantedAt};
use crate::plan::log::{Encoded, READ_IT_LATER};
use crate::{HostPlan, Program, Session};

#[derive(Default)]
pub struct Review {
    /// The first block that ran while planning, and should have waited.
    pub must_defer: Option<LaterBlock>,
    /// Readings of the log, each with the step that changes what it looked at.
    pub surely_changed: Vec<(usize, usize)>,
    pub warnings: Vec<Diagnostic>,
}

/// Also marks the readings that apply must repeat. `predictions` may end at a step that fails.
pub fn review(host: &mut HostPlan, findings: &Findings, predictions: &[Prediction]) -> Review {
    let mut review = Review::default();
    let last_read = host.log.readings.last().map_or(0, |reading| reading.after);
    let changes = PendingChanges::of(&predictions[..last_read.min(predictions.len())]);
    let ran = findings
        .outputs
        .iter()
        .filter(|it| predictions.get(it.step).is_some_and(Prediction::may_act));
    let mut early: Vec<LaterBlock> = ran.map(|it| it.block).collect();
    for (index, (reading, used)) in host.log.readings.iter_mut().zip(&findings.facts).enumerate() {
        reading.is_watched = false;
        if !reading.question.turns_on_steps_of(&host.name) {
            continue;
        }
        let step = used.changed_by(&changes, reading.after);
        let Some(step) = step else { continue };
        let is_sure = changes.first_sure(&used.found.read, reading.after).is_some();
        let (name, label) = (reading.question.name(), host.steps[step].record.label());
        let before = |does: &str| {
            format!("{name} describes the host before the run, but \"{label}\" {does} that first")
        };
        let warning = match (used.wanted_at, used.block) {
            (_, Some(block)) => {
                early.push(block);
                None
            }
            (WantedAt::Here, _) => {
                reading.is_watched = true;
                review.surely_changed.extend(is_sure.then_some((index, step)));
                is_sure.then(|| {
                    before("changes") + ", so the host stops there if the deploy then differs"
                })
            }
            (WantedAt::BeforeByDefault | WantedAt::TakenForCurrent, _) if is_sure => {
                Some(before("changes"))
            }
            (WantedAt::TakenForCurrent, _) => Some(before("may change")),
            (WantedAt::Before | WantedAt::BeforeByDefault | WantedAt::IfKnown, _) => None,
        };
        let hint = (used.wanted_at == WantedAt::Here).then(|| READ_IT_LATER.to_owned());
        review.warnings.extend(warning.map(|it| Diagnostic {
            hint: hint.clone(),
            ..Diagnostic::new(it).at(&reading.source)
        }));
    }
    Review { must_defer: early.into_iter().min_by_key(|block| block.number), ..review }
}

/// Fails if the model knows new values for these readings, and the deploy differs with them.
pub async fn refuse_known(
    program: &Arc<Program>,
    host: &HostPlan,
    readings: Vec<(usize, usize)>,
    session: &mut Session,
) -> Result<(), Diagnostic> {
    if readings.is_empty() || session.answers.is_replay() {
        return Ok(());
    }
    let fact = |&(index, _): &(usize, usize)| {
        let reading = &host.log.readings[index];
        reading.question.reader().map(|(fact, options)| (reading.after, fact, options))
    };
    let facts: Vec<_> = readings.iter().map(fact).collect::<Result<_, _>>()?;
    let (owed, cancelled) = (
        &Default::default(),
        &(0..host.steps.len()).filter(|&at| host.forecasts[at].cancelled).collect(),
    );
    let read = |context: Context<'_>| {
        read_facts_in_model(&Input { cancelled, ..whole(context, &host.steps, owed) }, &facts)
    };
    let values = session.settle_with(program.store(), read).await?;
    let changed = readings.into_iter().zip(values).filter_map(|((index, step), value)| {
        let value = Encoded::of(&value?);
        (host.log.readings[index].value.as_ref() != Some(&value)).then_some((index, step, value))
    });
    let changed: Vec<(usize, usize, Encoded)> = changed.collect();
    let differs = |count: usize| {
        let values = Vec::from_iter(
            changed[..count].iter().map(|(index, _, value)| (*index, value.clone())),
        );
        async move { Rerun::new(program, host).revise(values).await.err() }
    };
    let Some(mut difference) =
        (if changed.is_empty() { None } else { differs(changed.len()).await })
    else {
        return Ok(());
    };
    // The first that matters, by halving.
    let (mut harmless, mut harmful) = (0, changed.len());
    while harmful - harmless > 1 {
        let middle = harmless.midpoint(harmful);
        match differs(middle).await {
            Some(found) => (harmful, difference) = (middle, found),
            None => harmless = middle,
        }
    }
    let (index, step, _) = changed[harmless];
    let what = format!(
        "\"{}\" changes {}",
        host.steps[step].record.label(),
        host.log.readings[index].question.label()
    );
    Err(host.log.readings[index].outdated(what, difference))
}
