//! Follows each path through a run: what it was at the start, and each state that it may be left in.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::change::{After, Entry, PathChange, Shape, is_folder};
use super::hard_links::HardLinks;
use super::step::StepEntry;
use crate::HostPath;
use crate::model::{Host, Kind, Stop, Together};

pub type Tracks = BTreeMap<HostPath, Track>;

#[derive(Clone)]
pub struct Track {
    pub before: Option<Entry>,
    pub content: Content,
    /// A run that failed, or was cut off, may have got to any of them.
    pub afters: Vec<After>,
    pub signature: Option<String>,
    /// The indices of the steps that changed it. There is at least one.
    pub steps: Vec<usize>,
    pub secret: bool,
    pub shared: bool,
    /// It was changed under all its names, and the run knows none that the file still has.
    pub strands_links: bool,
}

/// Where a file's first content is, or what a folder first held.
#[derive(Clone, PartialEq)]
pub enum Content {
    InPlace,
    Copy(HostPath),
    Lost,
}

impl Track {
    pub fn new(before: Option<Entry>) -> Track {
        let (afters, steps) = Default::default();
        Track {
            before,
            content: Content::InPlace,
            afters,
            signature: None,
            steps,
            secret: false,
            shared: false,
            strands_links: false,
        }
    }

    fn add(&mut self, step: usize, mut after: After) {
        match (&mut after, self.afters.last()) {
            // The signature covers this too, or else the path no longer matches it.
            (After::Present(entry), Some(After::Filled)) if entry.sha256.is_none() => {
                after = After::Filled
            }
            (After::Present(entry), Some(After::Present(last))) if entry.is == Shape::File => {
                entry.sha256 = entry.sha256.take().or_else(|| last.sha256.clone());
            }
            _ => {}
        }
        self.afters.push(after);
        self.steps.push(step);
    }

    fn is_first_folder(&self) -> bool {
        is_folder(self.before.as_ref()) && !self.afters.contains(&After::Absent)
    }

    /// What was there at first is gone from its place. `copy` has it, if anything does.
    fn displace(&mut self, copy: Option<HostPath>) {
        if self.content == Content::InPlace {
            self.content = copy.map_or(Content::Lost, Content::Copy);
        }
    }
}

/// The first entry for a path says what it was, since later ones may have been written before that ran.
pub fn follow(host: &mut Host<'_>, steps: &[&StepEntry]) -> Result<Tracks, Stop> {
    let changes = || {
        let all = steps.iter().enumerate();
        all.flat_map(|(index, step)| {
            step.paths.iter().enumerate().map(move |(at, it)| (index, *step, at, it))
        })
    };
    let trees = changes().map(|(_, step, _, change)| kept_tree(host, step, change)).together()?;
    let (mut tracks, mut links) = (Tracks::new(), HardLinks::default());
    for ((index, step, at, change), tree) in changes().zip(trees) {
        let PathChange { path, before, after, .. } = change;
        let first = || links.history_of(change).unwrap_or_else(|| Track::new(before.clone()));
        let track = tracks.entry(path.clone()).or_insert_with(first);
        let holds_first = track.is_first_folder();
        let ends_folder = is_folder(before.as_ref()) && *after == After::Absent;
        if change.discards && (holds_first || !is_folder(track.before.as_ref())) {
            let copy = step.folder.as_ref().and_then(|run| change.copy_in(run, false));
            track.displace(copy.filter(|_| !ends_folder || tree.is_some()));
        }
        track.secret |= change.secret;
        track.shared |= change.shared;
        track.signature = step.signatures.get(&at).cloned().or(track.signature.take());
        track.add(index, after.clone());
        links.spread(&mut tracks, change);
        if let Some((copy, inside)) = tree.filter(|_| holds_first) {
            add_tree(&mut tracks, path, &copy, inside);
        }
        if ends_folder {
            let below = tracks.range_mut((Bound::Excluded(path.join("")), Bound::Unbounded));
            for (_, track) in below.take_while(|(inner, _)| inner.below(path).is_some()) {
                if !is_folder(track.before.as_ref()) {
                    track.displace(None);
                }
                track.add(index, After::Absent);
            }
        }
    }
    links.mark_stranded(&mut tracks);
    Ok(tracks)
}

type Tree = (HostPath, Vec<(HostPath, Entry)>);

/// The copy of a folder that the step removes, with all that is in it, outer paths first.
fn kept_tree(
    host: &mut Host<'_>,
    step: &StepEntry,
    change: &PathChange,
) -> Result<Option<Tree>, Stop> {
    let copy = step.folder.as_ref().and_then(|run| change.copy_in(run, false));
    let Some(copy) = copy.filter(|_| is_folder(change.before.as_ref())) else { return Ok(None) };
    if host.paths().child(copy.clone())?.kind() != Some(&Kind::Directory) {
        return Ok(None);
    }
    let (paths, is_complete) = host.paths().descendants(&copy)?;
    let places = paths.into_iter().map(|path| host.paths().child(path)).together()?;
    let inside = places.into_iter().filter_map(|place| Some((place.path, Entry::of(&place.node?))));
    Ok(is_complete.then(|| (copy, inside.collect())))
}

fn add_tree(
    tracks: &mut Tracks,
    folder: &HostPath,
    copy: &HostPath,
    inside: Vec<(HostPath, Entry)>,
) {
    for (kept, entry) in inside {
        let path = folder.join(kept.below(copy).unwrap_or_default());
        // Below a folder that the run itself has made, nothing is from before the run.
        if path.parent() == *folder
            || tracks.get(&path.parent()).is_some_and(Track::is_first_folder)
        {
            tracks.entry(path).or_insert_with(|| Track::new(Some(entry))).displace(Some(kept));
        }
    }
}
