//! The bytes of a file in the model, wherever they are.

use std::sync::Arc;

use plan_core::{Digest, text};

use super::host::unanswered;
use super::{Body, FileType, Host, Kind, Place, Repeat, Stop, below};
use crate::HostPath;
use crate::probe::{Answer, LARGEST_READ, Probe};

impl Host<'_> {
    /// `None` for a download that has yet to happen and has no SHA-256.
    pub fn digest(&mut self, path: &HostPath, body: &Body) -> Result<Option<Digest>, Stop> {
        if !matches!(body, Body::OnHost { .. }) {
            return Ok(body.digest());
        }
        if let Some(Answer::Contents(bytes)) =
            self.context.answers.get(&self.privilege, &Probe::Contents(path.clone()))
        {
            return Ok(Some(Digest::of(bytes)));
        }
        match self.ask(Probe::Digest(path.clone()))? {
            Answer::Digest(digest) => Ok(Some(*digest)),
            other => Err(unanswered(&path.to_string(), other)),
        }
    }

    pub fn size(&self, body: &Body) -> Result<Option<u64>, Stop> {
        Ok(match body {
            Body::OnHost { size } => Some(*size),
            Body::Bytes(bytes, _) => Some(bytes.len() as u64),
            Body::Blob(digest) => Some(self.blobs().size(*digest)?),
            Body::Member(member) => Some(member.size),
            Body::Download { .. } => None,
        })
    }

    /// The bytes of the regular file at `place`.
    pub fn contents(&mut self, place: &Place) -> Result<Arc<[u8]>, Stop> {
        match place.kind() {
            Some(Kind::File(body)) => self.read(&place.path, body),
            _ => Err(place.is_not(FileType::File).into()),
        }
    }

    /// As [`Host::contents`], but empty if there is no file.
    pub fn contents_or_empty(&mut self, place: &Place) -> Result<Arc<[u8]>, Stop> {
        if place.node.is_some() { self.contents(place) } else { Ok(Arc::default()) }
    }

    pub(crate) fn read(&mut self, path: &HostPath, body: &Body) -> Result<Arc<[u8]>, Stop> {
        if self.size(body)?.is_some_and(|size| size > LARGEST_READ as u64) {
            let limit = text::size(LARGEST_READ as u64);
            return Err(Stop::error(format!(
                "{path} is larger than {limit}, the most that is read or edited whole"
            )));
        }
        match body {
            Body::Bytes(bytes, _) => Ok(bytes.read()),
            Body::Blob(digest) => Ok(self.blobs().read(*digest)?),
            Body::OnHost { .. } => match self.ask(Probe::Contents(path.clone()))? {
                Answer::Contents(bytes) => Ok(bytes.clone()),
                other => Err(unanswered(&path.to_string(), other)),
            },
            Body::Member(member) => Ok(self.read_members(&[member])?[&member.digest].clone()),
            Body::Download { .. } => {
                self.doubt_until_written(path);
                Err(Stop::error(format!("{path} has yet to be downloaded")))
            }
        }
    }

    /// `new`, which is an edit of the file at `place`, in a form that holds no copy of the file.
    pub fn as_edit(&mut self, place: &Place, new: Body, repeat: Option<Repeat>) -> Body {
        let Body::Bytes(bytes, digest) = new else { return new };
        let history = self.model.histories.entry(place.path.clone()).or_default();
        let contents = Probe::Contents(place.path.clone());
        let before = match (place.kind(), self.context.answers.get(&self.privilege, &contents)) {
            (Some(Kind::File(Body::Bytes(bytes, _))), _) => Some(bytes.clone()),
            (Some(Kind::File(Body::Blob(blob))), _) => history.blob(*blob, self.context.blobs),
            (Some(Kind::File(Body::OnHost { .. })), Some(Answer::Contents(bytes))) => {
                Some(bytes.clone().into())
            }
            _ => None,
        };
        match before {
            Some(before) => Body::Bytes(history.follow(before, bytes, repeat), digest),
            None => Body::Bytes(bytes, digest),
        }
    }

    /// The step's verdict waits on whichever earlier step writes `path`.
    pub fn doubt_until_written(&mut self, path: &HostPath) {
        if let Some(step) = self.model.writers.get(path) {
            self.trace.doubt.get_or_insert_with(|| step.clone());
        }
    }

    /// As [`Host::doubt_until_written`], for every path below `folder` but `except`.
    pub fn doubt_until_written_below(&mut self, folder: &HostPath, except: &HostPath) {
        let doubts = below(&self.model.doubts, folder).map(|(path, doubt)| (path, &doubt.step));
        let mut steps =
            below(&self.model.writers, folder).chain(doubts).filter(|(path, _)| *path != except);
        if let Some((_, step)) = steps.next() {
            self.trace.doubt.get_or_insert_with(|| step.clone());
        }
    }

    /// The digest of a file in the controller's downloads folder, if it is there.
    pub fn downloaded(&mut self, name: &HostPath) -> Result<Option<Digest>, Stop> {
        match self.ask(Probe::Downloaded(name.clone()))? {
            Answer::Digest(digest) => Ok(Some(*digest)),
            Answer::Absent => Ok(None),
            other => Err(unanswered(&format!("the download {name}"), other)),
        }
    }
}
