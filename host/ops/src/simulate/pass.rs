//! One pass over the steps, which gives each its verdict.

use std::collections::BTreeSet;
use std::sync::Arc;

use plan_core::{
    Cause, Detail, Diagnostic, Forecast, Label, Leaf, Marker, Note, Outcome, Prospect, Reason,
    Step, Target, Test, Truth, Verdict,
};
use rustc_hash::FxHashMap;

use super::blocks::{self, Changing};
use super::{Input, Memo, Prediction, Simulation, discretion};
use crate::action::Action;
use crate::backend::Use;
use crate::grants::GrantCheck;
use crate::model::{Host, Model, Operation, OperationEntry, Stop, Trace};
use crate::probe::Questions;
use crate::{HostPath, registry};

const ANY_OUTCOME: Outcome =
    Outcome { changed: Truth::Unknown, succeeded: Truth::Unknown, failed: Truth::Unknown };

pub struct Pass<'a> {
    pub input: &'a Input<'a>,
    pub changing: &'a Changing,
    pub model: &'a mut Model,
    pub questions: &'a mut Questions,
    pub simulation: &'a mut Simulation,
}

pub fn run(
    input: &Input<'_>,
    cancelled: &BTreeSet<usize>,
    changing: &Changing,
    mut memo: Option<&mut Memo>,
) -> Result<Simulation, Questions> {
    let predictions = Vec::with_capacity(input.range.len());
    let mut simulation = Simulation { predictions, ..Simulation::default() };
    let (mut model, mut questions) = (Model::default(), Questions::new());
    // Before any step, since one that comes first, or is all that runs, could show an old secret.
    model.sealed = sealed_files(input, input.steps, &mut questions);
    let mut pass = Pass {
        input,
        changing,
        model: &mut model,
        questions: &mut questions,
        simulation: &mut simulation,
    };
    for position in input.range.clone() {
        pass.take(position, cancelled, memo.as_deref_mut());
        // While answers are missing an error may be a false one, and later steps have needs too.
        if pass.simulation.failed.is_some() && pass.questions.is_empty() {
            break;
        }
    }
    simulation.sealed = model.sealed;
    if questions.is_empty() { Ok(simulation) } else { Err(questions) }
}

/// The files that `steps` put secrets in, as their paths resolve before any step.
pub fn sealed_files(
    input: &Input<'_>,
    steps: &[Step],
    questions: &mut Questions,
) -> BTreeSet<HostPath> {
    let mut model = Model::default();
    let users =
        steps.iter().filter(|step| !step.record.secrets().is_empty() && !step.is_delegated());
    for (operation, options) in users.filter_map(|step| registry::decode(&step.record).ok()) {
        if let Some(path) = operation.secret_file() {
            Host::new(input.context, &mut model, &options, questions).files().seal(path);
        }
    }
    model.sealed
}

fn plan(step: &Step, operation: &dyn Operation, host: &mut Host<'_>) -> Result<(), Stop> {
    let kind = step.record.kind();
    let OperationEntry { shape, code, .. } = registry::entry_of(kind)?;
    let check = |host: &mut Host<'_>| match code.is_for_linux {
        true => host.on_linux(kind, |host| operation.plan(host)),
        false => operation.plan(host),
    };
    let Some(origin) = &step.origin else { return check(host) };
    GrantCheck { origin, kind, shape, args: &step.record.call().args }.around(host, check)
}

/// Whether the step at `position` will run, given how the others end.
pub fn truth(input: &Input<'_>, position: usize, outcome: &dyn Fn(usize) -> Outcome) -> Truth {
    let outcome = |at: usize| if at < input.range.start { input.past[at] } else { outcome(at) };
    condition_holds(input.steps, position, input.owed.contains(&position), &outcome)
}

pub fn condition_holds(
    steps: &[Step],
    position: usize,
    is_owed: bool,
    outcome: &dyn Fn(usize) -> Outcome,
) -> Truth {
    let step = &steps[position];
    match &step.when {
        _ if step.is_left_out() => Truth::No,
        _ if step.shared_outcome().is_some() => Truth::Yes,
        _ if let Target::OnBehalf(prospect) = step.target() => prospect.runs,
        None => Truth::Yes,
        Some(condition) if is_owed => condition.evaluate_owed(steps, outcome),
        Some(condition) => condition.evaluate(outcome),
    }
}

impl Pass<'_> {
    fn outcome(&self, position: usize) -> Outcome {
        match position.checked_sub(self.input.range.start) {
            Some(index) => self.simulation.predictions[index].outcome,
            None => self.input.past[position],
        }
    }

    /// Adds the prediction for the next step.
    pub fn take(&mut self, position: usize, cancelled: &BTreeSet<usize>, memo: Option<&mut Memo>) {
        let step = &self.input.steps[position];
        let surroundings = blocks::surroundings(self.input, &self.simulation.predictions);
        let runs = truth(self.input, position, &|at| self.outcome(at)).min(surroundings.runs);
        let prospect = match step.target() {
            Target::OnBehalf(prospect) => *prospect,
            Target::Delegated { .. } => {
                let mut earlier = self.input.steps[self.input.range.start..]
                    .iter()
                    .zip(&self.simulation.predictions);
                let follows_change =
                    earlier.any(|(step, it)| step.runs_here() && it.forecast.is_pending());
                Prospect { runs, follows_change, ..surroundings }
            }
            _ => Prospect { runs, ..surroundings },
        };
        let prediction = match (step.target(), memo) {
            _ if cancelled.contains(&position) => Prediction {
                forecast: Forecast { cancelled: true, ..Forecast::default() },
                ..Prediction::idle(Outcome::UNCHANGED)
            },
            _ if prospect.runs == Truth::No => Prediction::idle(Outcome::SKIPPED),
            _ if let Some(outcome) = step.shared_outcome() => Prediction::idle(outcome),
            (Target::Delegated { expected, .. }, _) => {
                self.delegated(position, prospect, *expected)
            }
            (Target::Later, _) => self.later(position, prospect),
            _ if let Some(marker) = step.record.marker() => {
                Prediction::idle(blocks::outcome(match marker {
                    Marker::Rescue => runs,
                    _ => self.changing.get(&position).copied().unwrap_or(Truth::No),
                }))
            }
            (_, Some(memo)) if prospect == Prospect::SURE => self.recall_or_step(position, memo),
            _ => self.step(position, prospect),
        };
        self.simulation.predictions.push(Prediction { prospect, surroundings, ..prediction });
    }

    /// It has only its causes. The model of the host that it runs on gives its changes.
    fn delegated(&self, position: usize, prospect: Prospect, expected: Outcome) -> Prediction {
        let outcome =
            if prospect.runs == Truth::Yes { expected } else { expected.or(Outcome::SKIPPED) };
        let verdict = match outcome.changed {
            Truth::No => Verdict::Unchanged,
            Truth::Unknown => Verdict::Conditional,
            Truth::Yes => Verdict::Change,
        };
        let causes = Vec::from_iter(self.cause(position, prospect).map(Reason::from));
        Prediction {
            forecast: forecast(verdict, causes, &mut Trace::default()),
            ..Prediction::idle(outcome)
        }
    }

    fn later(&mut self, position: usize, prospect: Prospect) -> Prediction {
        let acts = !self.input.steps[position].record.is_set("only_looks");
        let mut trace = Trace { is_later: acts, irreversible: acts, ..Trace::default() };
        self.model.unsettle(&trace, self.input.steps[position].record.label());
        let causes = self.cause(position, prospect).into_iter().chain([Cause::Later]);
        let forecast =
            forecast(Verdict::Conditional, causes.map(Reason::from).collect(), &mut trace);
        // Its steps may ignore their errors.
        let idle = Prediction::idle(if acts {
            ANY_OUTCOME
        } else {
            Outcome { changed: Truth::No, ..ANY_OUTCOME }
        });
        Prediction {
            forecast: Forecast { runs_command: acts, ..forecast },
            trace: Arc::new(trace),
            ..idle
        }
    }

    fn recall_or_step(&mut self, position: usize, memo: &mut Memo) -> Prediction {
        let Some(key) = Memo::key(&self.input.steps[position], self.model) else {
            return self.step(position, Prospect::SURE);
        };
        memo.recall(&key, self.model).unwrap_or_else(|| {
            let warnings = self.simulation.warnings.len();
            let prediction = self.step(position, Prospect::SURE);
            if self.simulation.warnings.len() == warnings {
                memo.keep(key, &prediction, self.model);
            }
            prediction
        })
    }

    fn step(&mut self, position: usize, prospect: Prospect) -> Prediction {
        let (step, runs) = (&self.input.steps[position], prospect.runs);
        let (operation, mut options) = match registry::decode(&step.record) {
            Ok(decoded) => decoded,
            Err(error) => return self.fail(position, error, false),
        };
        let answers = self.input.context.answers;
        let lacks_secrets = step.record.secrets().iter().any(|name| answers.secret(name).is_err());
        if !lacks_secrets && let Err(error) = options.reveal(answers) {
            return self.fail(position, error, false);
        }
        let mut host = Host::new(self.input.context, self.model, &options, self.questions);
        (host.earlier, host.sequence) = (&self.input.steps[..position], self.input.steps);
        host.origin = step.origin.as_deref();
        // No pending step can make this work, so it is never merely conditional.
        let (kind, args) = (step.record.kind(), || step.record.call().args);
        if let Err(error) =
            host.backend().check_support(kind, Use::Operation, &args, &host.privilege)
        {
            return self.fail(position, error, options.ignore_errors);
        }
        // A link that an earlier step makes may lead to another file by now.
        operation.secret_file().into_iter().for_each(|path| host.files().seal(path));
        let result = host.check_privilege().and_then(|()| match lacks_secrets {
            true => host.files().without_secrets(step.record.label(), operation.secret_file()),
            false => plan(step, &*operation, &mut host),
        });
        host.files().note_sealed_changes();
        let (privilege, mut trace) = (host.privilege, host.trace);
        trace.is_whole = result.is_ok();
        let earlier = &self.simulation.predictions;
        let is_routine = options.routine && !trace.actions.is_empty();
        let result = result.map_err(|stop| match stop {
            Stop::Error(_) if options.conceal => discretion::concealed_failure().into(),
            other => other,
        });
        if options.conceal {
            discretion::conceal(&mut trace);
        }
        if is_routine {
            discretion::make_routine(&mut trace, !earlier.iter().any(Prediction::may_change));
        }
        let last_routine = result
            .as_ref()
            .err()
            .filter(|it| matches!(it, Stop::Error(_)))
            .and_then(|_| earlier.iter().rposition(|it| it.forecast.is_routine()));
        let label = step.record.label();
        let mut cause = self.cause(position, prospect);
        let mut doubt = trace.doubt.take();
        // Whether or not it has to act, its paths end up as it leaves them.
        let end_is_known = result.is_ok()
            && runs == Truth::Yes
            && !trace.touches.is_empty()
            && !trace.actions.iter().any(Action::runs_command);
        let verdict = match result {
            Err(Stop::Unanswered) if self.input.context.answers.is_offline() => {
                let is_replay = self.input.context.answers.is_replay();
                cause = Some(if is_replay { Cause::NotRecorded } else { Cause::Offline });
                Verdict::Conditional
            }
            Err(Stop::Unanswered) => {
                self.model.undo(&trace);
                return Prediction::idle(ANY_OUTCOME);
            }
            Err(Stop::Error(error)) if trace.refused => {
                self.model.undo(&trace);
                return Prediction {
                    trace: Arc::new(Trace::refusal()),
                    ..self.fail(position, *error, false)
                };
            }
            Err(Stop::Error(error)) => {
                let label_of =
                    |at: usize| self.input.steps[self.input.range.start + at].record.label().into();
                doubt = doubt.or_else(|| self.model.opaque.clone()).or(last_routine.map(label_of));
                if doubt.is_none() && runs == Truth::Yes {
                    self.model.undo(&trace);
                    return self.fail(position, *error, options.ignore_errors);
                }
                trace.reasons = vec![Cause::WouldFail { error: error.message }.into()];
                Verdict::Conditional
            }
            Ok(()) if doubt.is_some() => Verdict::Conditional,
            Ok(()) if trace.actions.is_empty() && prospect.follows_failure => Verdict::Conditional,
            Ok(())
                if trace.actions.is_empty()
                    && trace.sees_other_hosts
                    && prospect.follows_change =>
            {
                cause = Some(Cause::OwnHost);
                Verdict::Conditional
            }
            Ok(()) if trace.actions.is_empty() => Verdict::Unchanged,
            Ok(()) if runs == Truth::Unknown => Verdict::Conditional,
            Ok(()) => Verdict::Change,
        };
        let mut outcome = match verdict {
            Verdict::Unchanged => Outcome::UNCHANGED,
            Verdict::Change => Outcome::CHANGED,
            Verdict::Conditional => Outcome::CHANGED.or(Outcome::UNCHANGED),
        };
        if trace.actions.iter().any(Action::may_change_nothing) {
            outcome = outcome.or(Outcome::UNCHANGED);
        }
        if options.routine {
            outcome = Outcome::UNCHANGED;
        }
        if options.ignore_errors && verdict != Verdict::Unchanged {
            outcome = outcome.or(Outcome::FAILED);
        }
        if runs == Truth::Unknown {
            outcome = outcome.or(Outcome::SKIPPED);
        }
        match verdict {
            Verdict::Unchanged => {}
            Verdict::Change => self.model.commit(&trace, || label.into()),
            Verdict::Conditional if end_is_known => {
                self.model.commit(&trace, || label.into());
                self.model.doubt(&trace, label);
            }
            Verdict::Conditional => self.model.unsettle(&trace, label),
        }
        let located = |warning: Diagnostic| warning.context(label).at(&step.source);
        trace.warnings = trace.warnings.into_iter().map(located).collect();
        self.simulation.warnings.extend(trace.warnings.iter().cloned());
        trace.was_doubted = doubt.is_some();
        doubt.take_if(
            |step| matches!(&cause, Some(Cause::Triggered { steps }) if *steps == [step.clone()]),
        );
        let causes = cause.into_iter().chain(doubt.map(|step| Cause::Unknown { step }));
        Prediction {
            forecast: forecast(verdict, causes.map(Reason::from).collect(), &mut trace),
            outcome,
            privilege,
            error: None,
            prospect,
            surroundings: prospect,
            trace: Arc::new(trace),
        }
    }

    /// What the step's condition contributes to its reasons.
    fn cause(
        &self,
        position: usize,
        Prospect { runs, follows_failure, .. }: Prospect,
    ) -> Option<Cause> {
        let steps = self.input.steps;
        let Some(condition) = &steps[position].when else {
            let is_visitor = blocks::is_visitor(&steps[position]);
            let cause = if runs == Truth::Yes { Cause::Always } else { Cause::Rescue };
            return Some(cause).filter(|_| follows_failure && !is_visitor);
        };
        if self.input.owed.contains(&position) {
            return Some(Cause::Owed);
        }
        let decides = |leaf: &Leaf| self.outcome(leaf.step).test(leaf.test) == runs;
        let (of_blocks, leaves): (Vec<Leaf>, Vec<Leaf>) = condition
            .leaves()
            .into_iter()
            .filter(decides)
            .partition(|it| it.test == Test::HasChanges);
        let mut labels: Vec<Label> =
            leaves.iter().map(|leaf| steps[leaf.step].record.label().into()).collect();
        labels.dedup();
        let of_block = (!of_blocks.is_empty()).then_some(Cause::BlockChanges);
        (!labels.is_empty()).then_some(Cause::Triggered { steps: labels }).or(of_block)
    }

    fn fail(&mut self, position: usize, error: Diagnostic, ignored: bool) -> Prediction {
        let Step { record, source, .. } = &self.input.steps[position];
        if ignored {
            let warning =
                error.clone().context(format!("{} will fail, which it ignores", record.label()));
            self.simulation.warnings.push(warning.at(source));
        } else {
            self.simulation.failed.get_or_insert(position);
        }
        Prediction { error: Some(Box::new(error)), ..Prediction::idle(Outcome::FAILED) }
    }
}

fn forecast(verdict: Verdict, mut reasons: Vec<Reason>, trace: &mut Trace) -> Forecast {
    reasons.append(&mut trace.reasons);
    let mut diffs = std::mem::take(&mut trace.diffs);
    if verdict == Verdict::Unchanged {
        reasons.retain(|reason| matches!(reason, Reason::Note(Note::GuardExited { .. })));
        diffs.clear();
    }
    let has_detail = !(reasons.is_empty() && diffs.is_empty());
    Forecast {
        verdict,
        runs_command: trace.actions.iter().any(Action::runs_command),
        volatile: trace.volatile,
        detail: has_detail.then(|| Arc::new(Detail { reasons, diffs })),
        ..Forecast::default()
    }
}

/// Warns where a step throws away content that an earlier one put there, before any step could use it.
pub fn discards(input: &Input<'_>, predictions: &[Prediction]) -> Vec<Diagnostic> {
    let mut authors: FxHashMap<&HostPath, &Step> = FxHashMap::default();
    let mut warnings = Vec::new();
    for (step, prediction) in input.steps[input.range.clone()].iter().zip(predictions) {
        let trace = &prediction.trace;
        let may_use_files = trace.subjects.is_empty()
            || trace.volatile
            || trace.irreversible
            || step.when.is_some()
            || prediction.prospect != Prospect::SURE
            || !step.runs_here();
        if may_use_files && step.is_work() && !authors.is_empty() {
            authors.clear();
        }
        for used in trace.located.iter().filter(|path| !trace.subjects.contains(path)) {
            authors.remove(used);
        }
        if let Some((path, author)) =
            trace.discarded.iter().find_map(|path| Some((path, authors.get(path)?)))
        {
            let (label, earlier) = (step.record.label(), author.record.label());
            let warning =
                Diagnostic::new(format!("\"{label}\" discards what \"{earlier}\" does to {path}"))
                    .at(&step.source);
            warnings.push(warning.note(format!("\"{earlier}\" is at {}", author.source)));
        }
        for path in &trace.discarded {
            authors.remove(path);
        }
        authors.extend(trace.authored.iter().map(|path| (path, step)));
    }
    warnings
}
