//! The one rule for what is private, applied once every step has been checked.
//!
//! A file is private if, at any point of the run, others may not read it or may not enter a folder
//! above it. Diffs, arguments, recordings and what `validate` prints all go by what is decided here.

mod excerpt;
mod exposure;

use std::collections::BTreeSet;
use std::sync::Arc;

use plan_core::{Diff, DiffBody, Privacy, Privilege, Record, Verdict};

use super::{Input, Prediction, Simulation};
use crate::model::{Diffs, Follow, Host, Model, Prefetch};
use crate::probe::Questions;
use crate::resources::standard;
use crate::{HostPath, registry};

pub fn conclude(input: &Input<'_>, simulation: &mut Simulation) {
    let answers = input.context.answers;
    if answers.is_offline() && !answers.is_replay() {
        return;
    }
    exposure::refuse(input, simulation);
    let records = || input.steps[input.range.clone()].iter().map(|step| &*step.record);
    let changes = records().zip(&simulation.predictions).flat_map(|(record, it)| modes(record, it));
    let closed = changes.filter_map(|(path, is_closed)| is_closed.then_some(path)).collect();
    let rule = Rule::new(input, closed, &simulation.sealed);
    let mut unrecorded = Vec::new();
    for (record, prediction) in records().zip(&mut simulation.predictions) {
        unrecorded.extend(rule.judge(record, prediction));
    }
    simulation.sealed.extend(unrecorded);
}

/// Each path that the step leaves in place, and whether it then keeps others out.
fn modes<'a>(
    record: &Record,
    prediction: &'a Prediction,
) -> impl Iterator<Item = (HostPath, bool)> + use<'a> {
    let trace = &prediction.trace;
    // Its check was cut short, as for an owner that a package has yet to bring.
    let is_unchecked = prediction.forecast.verdict == Verdict::Conditional;
    let promised = trace.subjects.last().filter(|_| is_unchecked && registry::closes(record));
    let touched = trace
        .touches
        .iter()
        .filter_map(|touch| Some((touch.path.clone(), touch.after.as_ref()?.keeps_others_out())));
    touched.chain(promised.map(|path| (path.clone(), true)))
}

/// For a step that was not checked: where `path` leads, if other steps' answers tell.
fn locate(
    input: &Input<'_>,
    options: &crate::Options,
    path: &HostPath,
) -> Option<(HostPath, Privilege)> {
    let (mut model, mut questions) = (Model::default(), Questions::new());
    let mut host = Host::new(input.context, &mut model, options, &mut questions);
    let place = host.paths().locate(path, Follow::Yes, Prefetch::Nothing).ok()?;
    Some((place.path, host.privilege))
}

struct Rule<'a> {
    input: &'a Input<'a>,
    /// What some step closes to others, and the files that hold secrets.
    closed: BTreeSet<HostPath>,
    sealed: BTreeSet<HostPath>,
}

impl<'a> Rule<'a> {
    /// A diff has its path only as text, which differs where the path is not UTF-8.
    fn new(input: &'a Input<'a>, closed: Vec<HostPath>, sealed: &BTreeSet<HostPath>) -> Rule<'a> {
        let spellings = |path: &HostPath| [path.clone(), HostPath::new(path.to_string())];
        Rule {
            input,
            closed: closed.iter().flat_map(spellings).collect(),
            sealed: sealed.iter().flat_map(spellings).collect(),
        }
    }

    fn of_file(&self, path: &HostPath, who: &Privilege) -> Privacy {
        let answers = self.input.context.answers;
        let is_closed = |path: HostPath| {
            self.closed.contains(&path) || answers.keeps_others_out(who, &path) == Some(true)
        };
        match self.sealed.contains(path) {
            true => Privacy::Secret,
            false if path.ancestors().any(is_closed) => Privacy::Private,
            false => Privacy::Public,
        }
    }

    /// A file that was never looked at may be private.
    fn of_step(&self, record: &Record, prediction: &Prediction) -> Privacy {
        if record.has_hidden() && record.is_set("conceal") {
            return Privacy::Secret;
        }
        if let Some(path) = prediction.subject() {
            return self.of_file(path, &prediction.privilege);
        }
        let may_write = record.kind().starts_with("files.") || standard::has(record.kind());
        let decoded = may_write.then(|| registry::decode(record));
        let Some(Ok((operation, options))) = decoded else { return Privacy::Public };
        let Some(path) = operation.text().and_then(|text| text.file) else {
            return Privacy::Public;
        };
        let found = locate(self.input, &options, path);
        found.map_or(Privacy::Private, |(path, who)| self.of_file(&path, &who))
    }

    /// Gives the private files that the step is about.
    fn judge(&self, record: &Record, prediction: &mut Prediction) -> Vec<HostPath> {
        let privacy = self.of_step(record, prediction);
        let subject = prediction.subject().filter(|_| privacy != Privacy::Public);
        let mut files = Vec::from_iter(subject.cloned());
        let (forecast, who) = (&mut prediction.forecast, &prediction.privilege);
        if privacy == Privacy::Public && forecast.diffs().is_empty() {
            return files;
        }
        let is_shown = registry::shows_diff(record);
        forecast.privacy = privacy;
        let detail = forecast.detail.as_mut().filter(|detail| !detail.diffs.is_empty());
        for diff in detail.into_iter().flat_map(|detail| &mut Arc::make_mut(detail).diffs) {
            let path = HostPath::new(&diff.path);
            let of_file = self.of_file(&path, who);
            diff.private |= of_file != Privacy::Public;
            if diff.private {
                forecast.privacy = forecast.privacy.max(Privacy::Private);
                files.push(path);
            }
            self.withhold(diff, of_file, is_shown, record);
        }
        if is_shown && forecast.privacy == Privacy::Private {
            forecast.privacy = Privacy::Public;
        }
        files
    }

    fn withhold(&self, diff: &mut Diff, of_file: Privacy, is_shown: bool, record: &Record) {
        diff.private &= !is_shown;
        let context = self.input.context;
        diff.body = match (&diff.body, of_file) {
            (DiffBody::Hunks(hunks), Privacy::Secret) if is_shown => {
                DiffBody::Hunks(excerpt::without_secrets(hunks, record, context))
            }
            (_, Privacy::Secret) => DiffBody::Secret,
            _ if diff.private && context.diffs != Diffs::All => DiffBody::Withheld,
            _ => return,
        };
    }
}
