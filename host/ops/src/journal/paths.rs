//! Holds each path's track against the host, and orders what is to be put back.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::{Call, Map};

use super::change::{After, Entry, Shape, is_folder, signature_script};
use super::remark::Obstacle;
use super::tracks::{Content, Track, Tracks};
use crate::HostPath;
use crate::model::{Follow, Host, Kind, Owner, Prefetch, Stop, Together, call};
use crate::operations::files::restore::{Holder, Restore, Restored};
use crate::schema::{Fields, Mode};

#[derive(Default)]
pub struct Review {
    /// By the index of the step in whose stead each is restored.
    pub rows: BTreeMap<usize, Vec<Restored>>,
    pub left: Vec<(HostPath, Obstacle)>,
}

enum Verdict {
    AsBefore,
    Restore(Item),
    Leave(Obstacle),
}

struct Item {
    restored: Restored,
    row: usize,
    /// What the folder that is there now holds, if it must go first.
    inside: Option<Vec<HostPath>>,
    makes_folder: bool,
    was_filled: bool,
}

pub fn review(host: &mut Host<'_>, tracks: &Tracks) -> Result<Review, Stop> {
    let judged = tracks.iter().map(|(path, track)| match judge(host, path, track) {
        Err(Stop::Error(error)) => Ok((path, Verdict::Leave(Obstacle::Error(error.message)))),
        verdict => Ok((path, verdict?)),
    });
    let mut verdicts = BTreeMap::from_iter(judged.together()?);
    verdicts = without_covered(verdicts);
    leave_orphans(&mut verdicts, tracks);
    leave_tied(&mut verdicts, tracks);
    leave_full_folders(&mut verdicts);
    let mut review = arrange(verdicts);
    let stranding = tracks.iter().filter(|(_, track)| track.strands_links);
    review.left.extend(stranding.map(|(path, _)| (path.clone(), Obstacle::OtherLinks)));
    Ok(review)
}

/// With the digest of a file, if `with_digest`.
fn entry_at(
    host: &mut Host<'_>,
    path: &HostPath,
    with_digest: bool,
) -> Result<Option<Entry>, Stop> {
    let want = if with_digest { Prefetch::Digest } else { Prefetch::Nothing };
    let place = match host.paths().locate(path, Follow::No, want) {
        // Where a link on the way leads, if anywhere, does not matter.
        Err(Stop::Error(_)) if !is_below_folders(host, path)? => return Ok(None),
        place => place?,
    };
    let Some(node) = place.node.filter(|_| place.path == *path) else { return Ok(None) };
    let sha256 = match &node.kind {
        Kind::File(body) if with_digest => {
            host.paths().digest(path, body)?.map(|it| it.to_string())
        }
        _ => None,
    };
    Ok(Some(Entry { sha256, ..Entry::of(&node) }))
}

fn is_below_folders(host: &mut Host<'_>, path: &HostPath) -> Result<bool, Stop> {
    for above in Vec::from_iter(path.ancestors().skip(1)).into_iter().rev() {
        if host.paths().child(above)?.kind() != Some(&Kind::Directory) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The journal's copy of a file with its digest, if it is whole.
pub(super) fn kept_file(
    host: &mut Host<'_>,
    track: &Track,
) -> Result<Option<(HostPath, String)>, Stop> {
    let (Content::Copy(copy), Some(Entry { is: Shape::File, sha256, .. })) =
        (&track.content, &track.before)
    else {
        return Ok(None);
    };
    let found = entry_at(host, copy, true)?.and_then(|it| it.sha256);
    Ok(found
        .filter(|found| sha256.as_ref().is_none_or(|it| it == found))
        .map(|it| (copy.clone(), it)))
}

fn judge(host: &mut Host<'_>, path: &HostPath, track: &Track) -> Result<Verdict, Stop> {
    let (before, was_filled) = (track.before.as_ref(), track.afters.last() == Some(&After::Filled));
    let is_in_place = track.content == Content::InPlace;
    let has_digests =
        track.afters.iter().any(|it| it.entry().is_some_and(|it| it.sha256.is_some()));
    let signature = (track.signature.as_ref().filter(|_| was_filled))
        .map(|_| host.settled_output(format!("filled {}", path.quoted()), signature_script(path)));
    let (now, kept, signature) = together!(
        entry_at(host, path, !is_in_place || has_digests),
        kept_file(host, track),
        signature.transpose()
    )?;
    let first_digest = kept.as_ref().map(|it| &it.1).or(before.and_then(|it| it.sha256.as_ref()));
    let has_first_content = now.as_ref().zip(before).is_some_and(|(now, before)| {
        now.is == before.is
            && (now.is != Shape::File || is_in_place || now.sha256.as_ref() == first_digest)
    });
    let ends_folder = is_folder(now.as_ref()) && (!is_folder(before) || was_filled);
    let inside = ends_folder.then(|| host.paths().children(path)).transpose()?;
    let is_empty = inside.as_ref().is_none_or(Vec::is_empty);
    match (&now, before) {
        (None, None) => return Ok(Verdict::AsBefore),
        (Some(now), Some(before)) if now.is_like(before) && has_first_content && is_empty => {
            return Ok(Verdict::AsBefore);
        }
        _ => {}
    }
    let whole =
        signature.is_some_and(|it| Some(it.text().trim_end()) == track.signature.as_deref());
    let is_as_left = |after: &After| match (after, &now) {
        (After::Present(left), Some(now)) if now.is_like(left) => match left.sha256 {
            Some(_) => left.sha256 == now.sha256,
            None => now.is != Shape::File || has_first_content,
        },
        (After::Absent, None) => true,
        _ => false,
    };
    let obstacle = match before.map(|it| &it.is) {
        _ if !whole && (!track.afters.iter().any(is_as_left) || was_filled && !is_empty) => {
            Some(if was_filled && track.signature.is_none() {
                Obstacle::Unverified
            } else {
                Obstacle::Drift
            })
        }
        Some(Shape::File) if !has_first_content && kept.is_none() => Some(Obstacle::NotKept),
        Some(Shape::Directory) if track.content == Content::Lost && !has_first_content => {
            Some(Obstacle::NotKept)
        }
        Some(Shape::Special) if !has_first_content => Some(Obstacle::NotKept),
        _ => None,
    };
    if let Some(obstacle) = obstacle {
        return Ok(Verdict::Leave(obstacle));
    }
    let (copy, whole) = (kept.map(|it| it.0).filter(|_| !has_first_content), whole && ends_folder);
    Ok(Verdict::Restore(Item {
        restored: Restored { copy, whole, secret: track.secret, ..restored(path, before) },
        row: track.steps[0],
        inside: inside.filter(|_| !whole),
        makes_folder: is_folder(before) && !is_folder(now.as_ref()),
        was_filled,
    }))
}

fn restored(path: &HostPath, before: Option<&Entry>) -> Restored {
    let holder = |Owner { id, name }| Some(Holder { id: id?, name: name.to_string() });
    let [user, group] = before.map(|it| it.owners().map(holder)).unwrap_or_default();
    let (kind, target) = match before.map(|it| &it.is) {
        None => (None, None),
        Some(Shape::File) => (Some("file"), None),
        Some(Shape::Directory) => (Some("directory"), None),
        Some(Shape::Special) => (Some("special file"), None),
        Some(Shape::Link(target)) => (Some("link"), Some(target.clone())),
    };
    let (kind, mode) =
        (kind.map(String::from), before.filter(|_| target.is_none()).map(|it| Mode(it.mode)));
    Restored {
        path: path.clone(),
        kind,
        copy: None,
        target,
        mode,
        user,
        group,
        whole: false,
        secret: false,
    }
}

type Verdicts<'a> = BTreeMap<&'a HostPath, Verdict>;

/// What is in a folder that goes whole needs no word of its own.
fn without_covered(mut verdicts: Verdicts<'_>) -> Verdicts<'_> {
    let is_whole =
        |verdict: &Verdict| matches!(verdict, Verdict::Restore(item) if item.restored.whole);
    let whole = BTreeSet::from_iter(verdicts.iter().filter(|it| is_whole(it.1)).map(|it| *it.0));
    verdicts.retain(|path, _| !path.ancestors().skip(1).any(|above| whole.contains(&above)));
    verdicts
}

/// Nothing can come back into a folder that does not. Its folder's reason stands for it.
fn leave_orphans(verdicts: &mut Verdicts<'_>, tracks: &Tracks) {
    let mut orphans = BTreeSet::new();
    for (&path, verdict) in &*verdicts {
        let parent = path.parent();
        let has_no_folder = tracks.get(&parent).is_some_and(|track| match verdicts.get(&parent) {
            Some(Verdict::Leave(_)) => !is_folder(track.afters.last().and_then(After::entry)),
            _ => !is_folder(track.before.as_ref()),
        });
        let comes_back = tracks[path].before.is_some() && !matches!(verdict, Verdict::AsBefore);
        if comes_back && (has_no_folder || orphans.contains(&parent)) {
            orphans.insert(path.clone());
        }
    }
    verdicts.retain(|path, _| !orphans.contains(*path));
}

/// What a step has moved stays at its new place, unless it comes back to the old one.
fn leave_tied(verdicts: &mut Verdicts<'_>, tracks: &Tracks) {
    let is_stuck = |(path, track): &(&HostPath, &Track)| {
        track.before.is_some()
            && !matches!(verdicts.get(path), Some(Verdict::AsBefore | Verdict::Restore(_)))
    };
    let stuck =
        BTreeSet::from_iter(tracks.iter().filter(is_stuck).flat_map(|(_, track)| &track.steps));
    for (path, verdict) in verdicts {
        let is_tied = tracks[*path].steps.iter().any(|step| stuck.contains(step));
        if is_tied && matches!(verdict, Verdict::Restore(item) if item.was_filled) {
            *verdict = Verdict::Leave(Obstacle::Tied);
        }
    }
}

fn leave_full_folders(verdicts: &mut Verdicts<'_>) {
    let mut going = BTreeSet::new();
    for (&path, verdict) in verdicts.iter_mut().rev() {
        let Verdict::Restore(item) = verdict else { continue };
        if item.inside.iter().flatten().any(|inner| !going.contains(inner)) {
            *verdict = Verdict::Leave(Obstacle::NotEmpty);
        } else if item.restored.kind.is_none() {
            going.insert(path);
        }
    }
}

/// Rows run from the last step's to the first's. A folder must come before what it holds, and go after.
fn arrange(verdicts: Verdicts<'_>) -> Review {
    let mut review = Review::default();
    let (mut spans, mut returning): (BTreeMap<HostPath, (usize, usize)>, Vec<_>) =
        Default::default();
    for (path, verdict) in verdicts.into_iter().rev() {
        let item = match verdict {
            Verdict::AsBefore => continue,
            Verdict::Restore(item) => item,
            Verdict::Leave(obstacle) => {
                review.left.push((path.clone(), obstacle));
                continue;
            }
        };
        let row = match spans.get(path) {
            Some(&(first, _)) if item.inside.is_some() => item.row.min(first),
            Some(&(_, last)) if item.makes_folder => item.row.max(last),
            _ => item.row,
        };
        let span = spans.entry(path.parent()).or_insert((row, row));
        *span = (span.0.min(row), span.1.max(row));
        match item.restored.kind {
            None => review.rows.entry(row).or_default().push(item.restored),
            Some(_) => returning.push((row, item.restored)),
        }
    }
    returning.into_iter().rev().for_each(|(row, it)| review.rows.entry(row).or_default().push(it));
    review.left.reverse();
    review
}

pub fn step(paths: Vec<Restored>, reader: Option<Map>) -> Call {
    call(Restore::KIND, Restore { paths, reader }.into_canonical())
}
