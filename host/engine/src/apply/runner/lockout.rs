//! When the guard against lock-out is armed, and when a new login is to call it off.
//!
//! One span runs from the first step that can cut off the way in to the last that is related to
//! it. No login is tried in between, where the host may well be closed for a while.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::{Diagnostic, Outcome, Step, Target, Unguarded};
use plan_inventory::{Lockout, Route};
use plan_ops::action::Action;
use plan_ops::simulate::Prediction;
use plan_ops::simulate::way_in::{Login, Part, Risk};
use plan_sandbox::Level;

use super::{Event, Next, Request, Runner, State, Task};
use crate::lockout::{Order, Report, declared, exemption};
use crate::{Failure, Message, StepResult};

/// What is known of the way in.
pub struct Watch {
    pub route: Route,
    pub login: Option<Login>,
    pub has_root: bool,
    /// By the flags and the inventory.
    pub given: Lockout,
}

#[derive(Default)]
pub struct Span {
    /// `None` with `--no-lockout-guard`.
    watch: Option<Box<Watch>>,
    /// The position after the last planned step in it.
    end: usize,
    /// The same, less the commands at its end of which nothing says that they load a file.
    due: usize,
    /// All went well up to `due`, so no reload is missing.
    is_among_commands: bool,
    /// The steps that the guard is armed for, in their order.
    guarded: Vec<(usize, Risk)>,
    has_failed_trial: bool,
}

pub enum Guarding {
    /// For these steps.
    Arming(Vec<(usize, Risk)>),
    Ending {
        is_last: bool,
    },
}

/// The parts whose files have been written and not yet loaded, by the step that wrote them.
#[derive(Default)]
struct Unloaded(BTreeMap<usize, BTreeSet<Part>>);

impl Unloaded {
    fn follow(&mut self, position: usize, risk: &Risk) {
        self.0.insert(position, risk.awaiting_load().collect());
        self.0.retain(|_, parts| {
            parts.retain(|part| !(risk.loads && risk.parts.contains(part)));
            !parts.is_empty()
        });
    }

    /// A reboot loads them, and a handler or a `later` block may.
    fn may_be_loaded_by(&self, step: &Step, prediction: &Prediction) -> bool {
        let reboots = prediction.actions().iter().any(|it| matches!(it, Action::Reboot(..)));
        (reboots || *step.target() == Target::Later) && !self.0.is_empty()
            || step.inputs().any(|input| self.0.contains_key(&input.step))
    }
}

fn may_do_anything(prediction: &Prediction) -> bool {
    prediction
        .actions()
        .iter()
        .any(|it| matches!(it, Action::Run(run) if run.opaque || run.is_users))
}

impl Runner<'_> {
    /// `predictions` are of all planned steps, before any has run.
    pub fn watch_way_in(&mut self, watch: Watch, predictions: &[Prediction]) {
        let mut unloaded = Unloaded::default();
        for (position, (step, prediction)) in self.host.steps.iter().zip(predictions).enumerate() {
            if !prediction.forecast.is_pending() || !step.runs_here() {
                continue;
            }
            match Risk::of(step, prediction, watch.login.as_ref()) {
                Some(risk) => unloaded.follow(position, &risk),
                None if unloaded.may_be_loaded_by(step, prediction) => {}
                // A script or a package's upgrade may restart the service too.
                None if !unloaded.0.is_empty() && may_do_anything(prediction) => {
                    self.span.end = position + 1;
                    continue;
                }
                None => continue,
            }
            (self.span.due, self.span.end) = (position + 1, position + 1);
        }
        self.span.watch = Some(watch.into());
    }

    /// Where the steps end that may be sent together. None goes past the span before a login is tried.
    pub(super) fn end_within_span(&self) -> usize {
        let ahead = [self.span.due, self.span.end].into_iter().filter(|end| self.next() < *end);
        ahead.fold(self.turn_end, usize::min)
    }

    /// Asks to arm the guard, if `tasks` need that first.
    pub(super) fn guard(&mut self, tasks: &[Task]) -> Option<Next> {
        let watch = self.span.watch.as_ref()?;
        let acting = tasks.iter().filter(|task| task.action().is_some()).map(|task| task.position);
        let risk = |at: usize| {
            let step = &self.sequence.steps[at];
            let login = watch.login.as_ref().filter(|_| !step.is_delegated());
            Some((at, Risk::of(step, self.window.at(at), login)?))
        };
        let is_new = |at: &usize| self.span.guarded.iter().all(|(guarded, _)| guarded != at);
        let mut risks =
            Vec::from_iter(BTreeSet::from_iter(acting).into_iter().filter(is_new).filter_map(risk));
        if risks.is_empty() {
            return None;
        }
        let declared = self.declared();
        let of_host = exemption(&watch.route, self.situation.dialect, &declared)
            .or(self.span.has_failed_trial.then_some(Unguarded::TrialFailed));
        risks.retain(|(at, risk)| {
            let step = &self.sequence.steps[*at];
            let lacks_root = (risk.needs_root() && !watch.has_root).then_some(Unguarded::NoRoot);
            let why =
                step.is_delegated().then_some(Unguarded::Delegated).or(of_host).or(lacks_root);
            self.result.unguarded.extend(why.map(|why| (step.id(), why)));
            why.is_none()
        });
        let keeps = risks.iter().flat_map(|(_, risk)| risk.keeps.clone()).collect();
        let request = Request::Guard(Order::Arm { keeps, declared });
        (!risks.is_empty()).then(|| Next::Ask(State::Guarding(Guarding::Arming(risks)), request))
    }

    /// Asks to try a new login, if the span is over. With `is_last`, the host takes no more steps.
    pub(super) fn end_span(&mut self, is_last: bool) -> Option<Next> {
        let is_past = !self.sequence.is_in_later && self.next() >= self.span.end;
        self.span.is_among_commands |= !self.sequence.is_in_later
            && !self.has_failed()
            && (self.span.due..self.span.end).contains(&self.next());
        if self.span.guarded.is_empty() || !(is_past || is_last) {
            return None;
        }
        let mut unloaded = Unloaded::default();
        for (at, risk) in &self.span.guarded {
            if self.sequence.outcomes[*at] == Outcome::CHANGED {
                unloaded.follow(*at, risk);
            }
        }
        // The next run, or the next boot, would load them with nothing good left to go back to.
        let is_cut_short = (!is_past || self.has_failed()) && !self.span.is_among_commands;
        let order = match !unloaded.0.is_empty() && is_cut_short {
            true => Order::Restore,
            false => Order::Verify { declared: self.declared() },
        };
        Some(Next::Ask(State::Guarding(Guarding::Ending { is_last }), Request::Guard(order)))
    }

    pub(super) fn on_guarded(&mut self, guarding: Guarding, event: Event) -> Next {
        let is_last = matches!(guarding, Guarding::Ending { is_last: true });
        match (guarding, event) {
            (Guarding::Arming(risks), Event::Guarded(Report::Armed)) => {
                self.span.guarded.extend(risks)
            }
            (_, Event::Guarded(Report::TrialFailed(warning))) => {
                self.span.has_failed_trial = true;
                self.warn(warning);
            }
            (Guarding::Arming(_), Event::Failed(error)) => return self.halt(error),
            (_, Event::Guarded(Report::CalledOff(news))) => {
                self.span.guarded.clear();
                self.result.messages.extend(news.map(|text| Message { level: Level::Info, text }));
            }
            (_, Event::Guarded(Report::Fired(error))) => match self.take_back(error) {
                Some(failure) if is_last => self.give_up(failure),
                Some(failure) => return self.unwind(failure),
                None => {}
            },
            _ => unreachable!("the event does not answer the open request"),
        }
        if is_last { self.finish() } else { Next::Proceed }
    }

    /// The steps that were restored have failed. Gives the host's failure, unless it has one already.
    fn take_back(&mut self, error: Diagnostic) -> Option<Failure> {
        let guarded = Vec::from_iter(self.span.guarded.drain(..).map(|(at, _)| at));
        let mut blamed = guarded[0];
        for at in guarded {
            let ended = self.result.ended.get_mut(&self.sequence.steps[at].id());
            if let Some(result @ StepResult::Changed) = ended {
                (*result, self.sequence.outcomes[at], blamed) =
                    (StepResult::Failed, Outcome::FAILED, at);
            }
        }
        let Some(first) = self.blocks.failure.as_mut().or(self.result.failure.as_mut()) else {
            return Some(Failure::of_step(&self.sequence.steps[blamed], error));
        };
        first.error.notes.extend([error.message].into_iter().chain(error.notes));
        first.error.hint = error.hint.or(first.error.hint.take());
        None
    }

    fn declared(&self) -> Lockout {
        let given = self.span.watch.as_ref().map(|it| it.given.clone()).unwrap_or_default();
        declared(&given, self.sequence.steps.iter().zip(self.sequence.forecasts.iter()))
    }
}
