//! Paths of an operation's own choice, such as a system's settings.

use std::sync::Arc;

use super::Paths;
use crate::HostPath;
use crate::model::{Follow, Host, Kind, Place, Prefetch, Stop, Together};

impl<'a> Paths<'_, 'a> {
    /// As [`Paths::subject`], for a file that the step's label does not name, so that reasons must.
    /// It is the operation's [own](Host::own).
    pub fn locate_to_write(
        &mut self,
        path: &HostPath,
        follow: Follow,
        want: Prefetch,
    ) -> Result<Place, Stop> {
        let place = self.own_subject(path, follow, want)?;
        self.host.trace.subjects.pop();
        Ok(place)
    }

    /// As [`Paths::subject`], for a path that is the operation's [own](Host::own).
    pub fn own_subject(
        &mut self,
        path: &HostPath,
        follow: Follow,
        want: Prefetch,
    ) -> Result<Place, Stop> {
        self.subject(path, follow, want).inspect(|place| self.host.own(&place.path))
    }

    /// As [`Paths::locate`], for a path of the operation's own choice, which a module needs no grant to look at.
    pub fn consult(
        &mut self,
        path: &HostPath,
        follow: Follow,
        want: Prefetch,
    ) -> Result<Place, Stop> {
        let place = self.locate(path, follow, want)?;
        self.host.trace.incidental.push(place.path.clone());
        Ok(place)
    }

    /// What a file holds by now, or `None` if there is none.
    pub fn contents_if_any(&mut self, path: impl AsRef<[u8]>) -> Result<Option<Arc<[u8]>>, Stop> {
        let place = self.consult(&HostPath::new(path), Follow::Yes, Prefetch::Contents)?;
        place.node.is_some().then(|| self.contents(&place)).transpose()
    }

    /// As [`Paths::contents_if_any`], as text that is empty if there is no file.
    pub fn text_or_empty(&mut self, path: impl AsRef<[u8]>) -> Result<String, Stop> {
        let bytes = self.contents_if_any(path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn exists(&mut self, path: impl AsRef<[u8]>) -> Result<bool, Stop> {
        Ok(self.consult(&HostPath::new(path), Follow::Yes, Prefetch::Nothing)?.node.is_some())
    }

    /// What `list` finds in each of `folders`, under the name that the folder was given by.
    /// One that is missing or cannot be read has nothing.
    pub fn entries_of(
        &mut self,
        folders: &[HostPath],
        list: fn(&mut Host<'a>, &HostPath) -> Result<Vec<HostPath>, Stop>,
    ) -> Result<Vec<HostPath>, Stop> {
        let list = |folder: &HostPath| {
            let place = self.consult(folder, Follow::Yes, Prefetch::Nothing)?;
            let is_folder = place.kind() == Some(&Kind::Directory);
            let paths = if is_folder { list(self.host, &place.path)? } else { Vec::new() };
            let renamed =
                paths.iter().filter_map(|path| Some(folder.join(path.below(&place.path)?)));
            Ok(renamed.collect::<Vec<HostPath>>())
        };
        Ok(folders.iter().map(list).readable()?.concat())
    }

    /// Each of `paths` with its text, which is empty for a missing file. What cannot be read is left out.
    pub fn readable_texts(&mut self, paths: &[HostPath]) -> Result<Vec<(HostPath, String)>, Stop> {
        paths.iter().map(|path| Ok((path.clone(), self.text_or_empty(path.bytes())?))).readable()
    }
}
