//! What hard links mean for steps that cancel out: one file can be changed by any of its names.

use std::collections::BTreeSet;

use super::{Input, Prediction};
use crate::HostPath;
use crate::model::Touch;
use crate::probe::{Answer, Probe};

/// The hard-linked file that the host has at `path`, as far as the step has been told.
pub fn inode(input: &Input<'_>, prediction: &Prediction, path: &HostPath) -> Option<HostPath> {
    match input.context.answers.get(&prediction.privilege, &Probe::Stat(path.clone()))? {
        Answer::Found(found) => found.inode(),
        _ => None,
    }
}

/// What a step does to the names of hard-linked files, each with its file.
pub fn touched<'a>(
    input: &'a Input<'_>,
    prediction: &'a Prediction,
) -> impl Iterator<Item = (&'a Touch, HostPath)> {
    let touches = prediction.trace.touches.iter();
    touches.filter_map(|touch| Some((touch, inode(input, prediction, &touch.path)?)))
}

/// The candidates that part a file from its other names, where a later step changes one of them.
pub fn parting(
    input: &Input<'_>,
    predictions: &[Prediction],
    candidates: &BTreeSet<usize>,
) -> Vec<usize> {
    let (mut changed_later, mut parting) = (BTreeSet::new(), Vec::new());
    for (step, prediction) in predictions.iter().enumerate().rev() {
        let mut touched = touched(input, prediction);
        if !candidates.contains(&step) {
            changed_later.extend(touched.map(|(_, file)| file));
        } else if touched
            .any(|(touch, file)| touch.inode.is_none() && changed_later.contains(&file))
        {
            parting.push(step);
        }
    }
    parting
}
