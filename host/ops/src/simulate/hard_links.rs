//! What hard links mean for steps that cancel out: one file can be changed by any of its names.

use std::collections::{BTreeMap, BTreeSet};

use super::{Prediction, Scene};
use crate::HostPath;
use crate::action::Action;
use crate::probe::{Answer, Probe};

/// The paths that a step touches and that the host has more names for, each with its file's stamp.
fn linked<'a>(
    scene: &'a Scene<'_>,
    prediction: &'a Prediction,
) -> impl Iterator<Item = (&'a HostPath, &'a str)> {
    prediction.trace.touches.iter().filter_map(|touch| {
        match scene.context.answers.get(&prediction.privilege, &Probe::Stat(touch.path.clone()))? {
            Answer::Found(found) if found.is_hard_linked() => Some((&touch.path, &*found.stamp)),
            _ => None,
        }
    })
}

fn replaces(prediction: &Prediction) -> bool {
    prediction.actions().iter().any(Action::replaces)
}

/// For the names of files that steps change only in place: the first name of the same file.
pub fn first_names<'a>(
    scene: &'a Scene<'_>,
    predictions: &'a [Prediction],
) -> BTreeMap<&'a HostPath, &'a HostPath> {
    let (replacing, in_place): (Vec<_>, Vec<_>) = predictions.iter().partition(|it| replaces(it));
    let changed: Vec<_> = in_place.into_iter().flat_map(|it| linked(scene, it)).collect();
    if changed.is_empty() {
        return BTreeMap::new();
    }
    let parted: BTreeSet<_> = replacing.into_iter().flat_map(|it| linked(scene, it)).collect();
    let mut first = BTreeMap::new();
    let kept = changed.into_iter().filter(|name| !parted.contains(name));
    kept.map(|(path, file)| (path, *first.entry(file).or_insert(path))).collect()
}

/// The candidates that part a file from its other names, where a later step changes one of them.
pub fn parting(
    scene: &Scene<'_>,
    predictions: &[Prediction],
    candidates: &BTreeSet<usize>,
) -> Vec<usize> {
    let (mut changed_later, mut parting) = (BTreeSet::new(), Vec::new());
    for (step, prediction) in predictions.iter().enumerate().rev() {
        let mut files = linked(scene, prediction).map(|(_, file)| file);
        if !candidates.contains(&step) {
            changed_later.extend(files);
        } else if replaces(prediction) && files.any(|file| changed_later.contains(file)) {
            parting.push(step);
        }
    }
    parting
}
