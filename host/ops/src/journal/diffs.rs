//! How a run changed its files, from the copies that the journal has.

use std::collections::BTreeMap;

use plan_core::{Diagnostic, Diff};

use super::change::{After, Shape};
use super::keeper::Keeper;
use super::paths::kept_file;
use super::step::{Ended, StepEntry};
use super::tracks::{self, Track};
use crate::HostPath;
use crate::model::{Body, Context, Follow, Host, Kind, Prefetch, Stop, Together};
use crate::probe::{LARGEST_DIFF, Questions};

/// A first sync of a large tree would otherwise be fetched whole.
const MOST: usize = 200;

/// By the index of the last step to change each file. A file of which one side is gone has no diff.
///
/// `later` are the steps of the runs after it, which may have kept what this one left.
pub fn diffs(
    context: Context<'_>,
    keeper: &Keeper,
    (steps, later): (&[StepEntry], &[StepEntry]),
    is_wanted: &dyn Fn(&HostPath) -> bool,
) -> Result<Result<Vec<(usize, Diff)>, Diagnostic>, Questions> {
    let has_run = |(_, step): &(usize, &StepEntry)| {
        matches!(step.ended, None | Some(Ended::Changed | Ended::Failed))
    };
    let (indices, run): (Vec<usize>, Vec<&StepEntry>) =
        steps.iter().enumerate().filter(has_run).unzip();
    let mut copies: BTreeMap<&HostPath, Vec<HostPath>> = BTreeMap::new();
    for (step, is_own) in
        steps.iter().map(|it| (it, true)).chain(later.iter().map(|it| (it, false)))
    {
        for change in &step.paths {
            let copy = step.folder.as_ref().and_then(|run| change.copy_in(run, is_own));
            copies.entry(&change.path).or_default().extend(copy);
        }
    }
    keeper.look(context, |host| {
        let tracks = tracks::follow(host, &run)?;
        let is_file = |track: &Track| {
            let mut entries = track.before.iter().chain(track.afters.last().and_then(After::entry));
            entries.any(|entry| entry.is == Shape::File)
        };
        let is_shown = |(path, track): &(&HostPath, &Track)| {
            let is_skeleton =
                matches!(track.steps[..], [only] if is_from_skeleton(run[only], path));
            is_wanted(path) && is_file(track) && !is_skeleton
        };
        let wanted = tracks.iter().filter(is_shown).take(MOST);
        let each = wanted.map(|(path, track)| {
            let is_private = track.steps.iter().any(|step| run[*step].is_private);
            let copies = copies.get(path).map_or(&[][..], Vec::as_slice);
            let last = indices[track.steps[track.steps.len() - 1]];
            Ok(diff(host, (path, track), copies, is_private)?.map(|diff| (last, diff)))
        });
        Ok(each.readable()?.into_iter().flatten().collect())
    })
}

/// All that a new user's step puts in the home is the host's own, but for the keys.
fn is_from_skeleton(step: &StepEntry, path: &HostPath) -> bool {
    step.inverses.iter().any(|it| it.was_absent && it.thing.noun() == "user")
        && !path.bytes().ends_with(b"/authorized_keys")
}

fn diff(
    host: &mut Host<'_>,
    (path, track): (&HostPath, &Track),
    copies: &[HostPath],
    is_private: bool,
) -> Result<Option<Diff>, Stop> {
    let after = track.afters.last().and_then(After::entry);
    let digest = after.and_then(|entry| entry.sha256.as_ref());
    let holds_new = |place: &HostPath| {
        let found = host.paths().locate(place, Follow::No, Prefetch::Digest)?;
        let Some(Kind::File(body)) = found.kind() else { return Ok(None) };
        let found = host.paths().digest(&found.path, body)?.map(|it| it.to_string());
        Ok((found.is_some() && found.as_ref() == digest).then(|| place.clone()))
    };
    let new = copies.iter().chain([path]).map(holds_new).readable();
    let (new, old) = together!(new, kept_file(host, track))?;
    let (new, old) = (new.into_iter().flatten().next(), old.map(|it| it.0));
    let has_old = track.before.as_ref().is_none_or(|it| it.is != Shape::File || old.is_some());
    if !has_old || new.is_none() && track.afters.last() != Some(&After::Absent) {
        return Ok(None);
    }
    let mut read = |place: Option<HostPath>| {
        let Some(place) = place else { return Ok(Body::bytes([])) };
        let place = host.paths().locate(&place, Follow::No, Prefetch::Nothing)?;
        match place.kind() {
            Some(Kind::File(body @ Body::OnHost { size })) if *size > LARGEST_DIFF => {
                Ok(body.clone())
            }
            _ => Ok(Body::bytes(host.paths().contents(&place)?)),
        }
    };
    let (old, new) = together!(read(old), read(new))?;
    if track.secret {
        host.files().seal_itself(path);
    }
    let is_closed = track.before.iter().chain(after).any(|entry| entry.mode & 0o004 == 0);
    let is_private = is_private || is_closed || host.files().was_private(path);
    host.files().note_diff(path, Some(&old), &new, is_private)?;
    Ok(host.trace.diffs.pop())
}
