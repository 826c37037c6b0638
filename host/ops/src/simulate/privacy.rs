//! What is private, once every step has been checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use plan_core::DiffBody;

use super::{Scene, Simulation};
use crate::HostPath;
use crate::model::{Diffs, Node};

/// A file that any step makes private, or puts in a private folder, is private in every step's diff.
pub fn conclude(scene: &Scene<'_>, simulation: &mut Simulation) {
    let (predictions, diffs) = (&mut simulation.predictions, scene.context.diffs);
    let touches = predictions
        .iter()
        .filter(|_| diffs != Diffs::None)
        .flat_map(|prediction| &prediction.trace.touches);
    let closed = touches.filter(|touch| touch.after.as_ref().is_some_and(Node::keeps_others_out));
    let closed: BTreeSet<String> = closed.map(|touch| touch.path.to_string()).collect();
    let details = predictions
        .iter_mut()
        .filter(|_| !closed.is_empty())
        .filter_map(|prediction| prediction.forecast.detail.as_mut());
    for diff in details.flat_map(|detail| &mut Arc::make_mut(detail).diffs) {
        diff.private |=
            HostPath::new(&diff.path).ancestors().any(|path| closed.contains(&path.to_string()));
        if diff.private && diffs != Diffs::All && diff.body != DiffBody::Secret {
            diff.body = DiffBody::Withheld;
        }
    }
}
