//! A change in place shows under every name of a file, so those names have one track until they part.

use std::collections::BTreeMap;

use super::change::PathChange;
use super::tracks::{Track, Tracks};
use crate::HostPath;

#[derive(Default)]
pub struct HardLinks<'a>(BTreeMap<&'a str, File<'a>>);

struct File<'a> {
    /// As of its last change in place.
    track: Track,
    /// Through which it was changed.
    names: Vec<&'a HostPath>,
}

impl<'a> HardLinks<'a> {
    /// What the run has already done to the file by other names.
    pub fn history_of(&self, change: &PathChange) -> Option<Track> {
        Some(self.0.get(change.name_of.as_deref()?)?.track.clone())
    }

    /// After the track of its own path has taken the change.
    pub fn spread(&mut self, tracks: &mut Tracks, change: &'a PathChange) {
        let Some(key) = change.name_of.as_deref().filter(|_| change.shared) else { return };
        let track = tracks[&change.path].clone();
        let mut names = Vec::from_iter(self.0.get(key).iter().flat_map(|it| it.linked(tracks)));
        names.push(&change.path);
        tracks.extend(names.iter().map(|name| ((*name).clone(), track.clone())));
        self.0.insert(key, File { track, names });
    }

    pub fn mark_stranded(&self, tracks: &mut Tracks) {
        for file in self.0.values() {
            if file.linked(tracks).next().is_none()
                && let Some(track) = tracks.get_mut(file.names[0])
            {
                track.strands_links = true;
            }
        }
    }
}

impl<'a> File<'a> {
    /// The names that no later change has taken from it.
    fn linked(&self, tracks: &Tracks) -> impl Iterator<Item = &'a HostPath> {
        self.names.iter().copied().filter(|name| tracks[*name].afters == self.track.afters)
    }
}
