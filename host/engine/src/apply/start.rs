//! Before a host's first change: take its lock, and make sure that it is as the plan found it.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use plan_core::{Diagnostic, Verdict};
use plan_ops::HostPath;
use plan_ops::model::{Diffs, PathState};
use plan_ops::simulate::Simulation;

use super::Shared;
use super::surprises::has_same_changes;
use crate::host_state::{Held, Lock, Progress, StateReader};
use crate::plan::VERSION;
use crate::planning::{Checked, Checker};
use crate::{Drift, Failure, HostPlan, Session};

pub enum Start {
    Ready { held: Held, checked: Box<Checked> },
    AlreadyApplied,
}

pub async fn start(
    shared: &Shared<'_>,
    host: &HostPlan,
    session: &mut Session,
    lock: &Lock<'_>,
) -> Result<Start, Failure> {
    let Shared { plan, run, .. } = shared;
    let was_open = session.is_open();
    let mut locked = lock.take_as_login(session).await;
    // A shell may not outlast a long look at the plan. Nothing has run yet, so a new one will do.
    if locked.is_err() && was_open && !session.is_open() {
        session.close().await;
        locked = lock.take_as_login(session).await;
    }
    let held = locked?;
    // Asking them all anew takes one round trip, where finding them again would take several.
    let questions = session.answers.questions();
    session.answers.forget();
    let reader = StateReader::new(&plan.site, &host.name, &session.access, &host.entries);
    let folder = &reader.of_project;
    if lock.root_part(&held).is_some() {
        // The login user's own state is safe from here on, and reading it now saves coming back.
        session.settle(|answers| reader.needs_of_login(answers)).await?;
    }
    let mut was_applied = false;
    if let Some(saved) = plan.saved_as.filter(|_| host.has_pending()) {
        match session.settle(|answers| folder.progress(saved, answers)).await?? {
            Some(Progress::Finished) if host.uses_secrets() => was_applied = true,
            Some(Progress::Finished) => return Ok(Start::AlreadyApplied),
            Some(Progress::Started) => {
                return Err(Diagnostic::new(
                    "an earlier apply of this plan did not finish on this host",
                )
                .hint("plan again, to see what is left")
                .into());
            }
            None => {}
        }
    }
    lock.take_as_root(session, &held).await?;
    session.fetch_secrets(&host.entries).await?;
    session.ask_all(questions).await?;
    let checker = Checker {
        site: &plan.site,
        store: &plan.store,
        host: &host.name,
        entries: &host.entries,
        diffs: Diffs::None,
    };
    let mut state = checker.read_state(&reader, session).await?;
    // Another host of this run may be the same machine.
    state.notes.retain(|name, _| !name.contains(&run.id));
    shared.machines.recall_notes(&held.machine, &host.notes, &mut state.notes);
    let mut checked = checker.run_from(state, session).await?;
    // As the plan's are, with which they are compared.
    checked
        .simulation
        .predictions
        .iter_mut()
        .for_each(|step| session.mask.diffs(&mut step.forecast));
    if was_applied {
        return outdated_secret(host, &checked.simulation).map_or(Ok(Start::AlreadyApplied), Err);
    }
    let earlier = Earlier {
        has_acted: shared.has_acted.load(Ordering::Relaxed),
        written: shared.machines.written(&held.machine),
    };
    match drift(host, &checked.simulation, &earlier, plan.version == VERSION) {
        Some(Failure { step, mut error, drift }) => {
            if plan.version != VERSION {
                error = error.note(format!(
                    "`plan` {} saved it, and {VERSION} may judge the same host differently",
                    plan.version
                ));
            }
            let hint = error.hint.iter().map(|hint| format!("{hint}\n")).collect::<String>();
            Err(Failure {
                step,
                drift,
                error: error.hint(hint + "nothing was changed on this host: plan again"),
            })
        }
        None => Ok(Start::Ready { held, checked: Box::new(checked) }),
    }
}

/// For a host that has had this plan: a file that does not hold the present value of its secret.
fn outdated_secret(host: &HostPlan, now: &Simulation) -> Option<Failure> {
    let (entry, _) = host.entries.iter().zip(&now.predictions).find(|(entry, step)| {
        let rewrites = step.basis().iter().any(|(_, found)| !found.content.is_empty());
        rewrites && step.forecast.is_pending() && !entry.record.secrets().is_empty()
    })?;
    let names = entry.record.secrets().join("` or `");
    let error =
        format!("the file, or the secret `{names}`, has changed since this plan was applied");
    Some(Failure::of_step(entry, Diagnostic::new(error).hint("plan again")))
}

/// What the hosts that started before this one have done. That is no drift.
struct Earlier {
    has_acted: bool,
    /// On this same machine.
    written: BTreeSet<HostPath>,
}

impl Earlier {
    /// The first step that they may have done part of: one with a path that they wrote, or with a
    /// guard that they have satisfied, as by migrating a shared database.
    fn first_overtaken(&self, host: &HostPlan, now: &Simulation) -> Option<usize> {
        host.forecasts.iter().zip(&now.predictions).position(|(then, now)| {
            let is_satisfied = now.forecast.volatile && !now.forecast.is_pending();
            let is_shared = now.subject().is_some_and(|path| self.shares(host, path));
            self.has_acted && then.is_pending() && (is_satisfied || is_shared)
        })
    }

    /// Whether they wrote `path`, or made a folder above it that the host was to make.
    fn shares(&self, host: &HostPlan, path: &HostPath) -> bool {
        self.written.contains(path)
            || path.ancestors().any(|above| host.basis.contains_key(&above) && self.wrote(&above))
    }

    /// Whether they wrote `path` or something below it.
    fn wrote(&self, path: &HostPath) -> bool {
        let next = self.written.range(path.join("")..).next();
        self.written.contains(path) || next.is_some_and(|next| next.below(path).is_some())
    }
}

/// What was reviewed is what runs: the same verdicts, for the same reasons, from the same state.
fn drift(
    host: &HostPlan,
    now: &Simulation,
    earlier: &Earlier,
    is_same_version: bool,
) -> Option<Failure> {
    let basis = now.basis();
    for (path, (then, now)) in
        host.basis.iter().filter_map(|(path, then)| Some((path, (then, basis.get(path)?))))
    {
        if then != now && !earlier.wrote(path) {
            let error = Diagnostic::new(format!("{path} has changed since the plan was made"));
            return Some(
                Failure::from(error)
                    .with(Drift::Path { then: then.state.clone(), now: now.state.clone() }),
            );
        }
    }
    let overtaken = earlier.first_overtaken(host, now);
    let differs = |&position: &usize| {
        let (then, now_at) = (&host.forecasts[position], &now.predictions[position].forecast);
        let is_explained = then.is_pending() && overtaken.is_some_and(|first| first <= position);
        let is_other = match (then.verdict, now_at.verdict) {
            (Verdict::Change, Verdict::Change) => !has_same_changes(then, now_at),
            // An older version was sure of more. The step before, which this one waits on, is compared.
            (_, Verdict::Conditional) if !is_same_version && now_at.volatile => false,
            (Verdict::Change, Verdict::Conditional) if !is_same_version => {
                !has_same_changes(then, now_at)
            }
            (then, now) => then != now,
        };
        // A host with nothing else to do is visited only for its secrets.
        let counts = host.needs_visit() || !host.entries[position].record.secrets().is_empty();
        now.failed == Some(position) || counts && is_other && !is_explained
    };
    let Some(position) = (0..now.predictions.len()).find(differs) else {
        // The same changes, but a link or the working folder now leads them somewhere else.
        let (elsewhere, _) = basis.iter().find(|(path, found)| {
            let is_in_their_folder = found.state == PathState::Absent && earlier.shares(host, path);
            !host.basis.contains_key(path) && !earlier.wrote(path) && !is_in_their_folder
        })?;
        return Some(
            Diagnostic::new(format!("{elsewhere} would be changed, which the plan did not show"))
                .into(),
        );
    };
    let prediction = &now.predictions[position];
    if let Some(refusal) = prediction.error.clone().filter(|_| !is_same_version) {
        return Some(Failure::of_step(&host.entries[position], *refusal));
    }
    let what = prediction.subject().map_or_else(|| "the host".to_owned(), ToString::to_string);
    // A saved plan keeps nothing of a secret's value, so it cannot tell which of the two it was.
    let what = match host.entries[position].record.secrets() {
        [] => what,
        names => format!("{what}, or the secret `{}`,", names.join("` or `")),
    };
    let now = prediction
        .error
        .as_ref()
        .map_or_else(|| Ok(prediction.forecast.clone()), |error| Err(error.message.clone()));
    let error = Diagnostic::new(format!("{what} has changed since the plan was made"));
    Some(
        Failure::of_step(&host.entries[position], error)
            .with(Drift::Step { then: host.forecasts[position].clone(), now }),
    )
}
