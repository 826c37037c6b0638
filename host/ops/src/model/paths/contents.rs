//! The bytes of a file in the model, wherever they are.

use std::sync::Arc;

use plan_core::{Digest, text};

use super::Paths;
use crate::HostPath;
use crate::model::host::unanswered;
use crate::model::{Body, FileType, Kind, Place, Repeat, Stop};
use crate::probe::{Answer, LARGEST_READ, Probe};
use crate::schema::ProjectFile;

impl Paths<'_, '_> {
    /// `None` for a download that has yet to happen and has no SHA-256.
    pub fn digest(&mut self, path: &HostPath, body: &Body) -> Result<Option<Digest>, Stop> {
        if !matches!(body, Body::OnHost { .. }) {
            return Ok(body.digest());
        }
        if let Some(Answer::Contents(bytes)) =
            self.host.context.answers.get(&self.host.privilege, &Probe::Contents(path.clone()))
        {
            return Ok(Some(Digest::of(bytes)));
        }
        match self.host.ask(Probe::Digest(path.clone()))? {
            Answer::Digest(digest) => Ok(Some(*digest)),
            other => Err(unanswered(&path.to_string(), other)),
        }
    }

    pub fn size(&self, body: &Body) -> Result<Option<u64>, Stop> {
        Ok(match body {
            Body::OnHost { size } => Some(*size),
            Body::Bytes(bytes, _) => Some(bytes.len() as u64),
            Body::Blob(digest) => Some(self.host.blobs().size(*digest)?),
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

    /// As [`Paths::contents`], but empty if there is no file.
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
            Body::Blob(digest) => Ok(self.host.blobs().read(*digest)?),
            Body::OnHost { .. } => match self.host.ask(Probe::Contents(path.clone()))? {
                Answer::Contents(bytes) => Ok(bytes.clone()),
                other => Err(unanswered(&path.to_string(), other)),
            },
            Body::Member(member) => {
                Ok(self.host.files().read_members(&[member])?[&member.digest].clone())
            }
            Body::Download { .. } => {
                self.wait_for_writer(path);
                Err(Stop::error(format!("{path} has yet to be downloaded")))
            }
        }
    }

    /// `new`, which is an edit of the file at `place`, in a form that holds no copy of the file.
    pub fn as_edit(&mut self, place: &Place, new: Body, repeat: Option<Repeat>) -> Body {
        let Body::Bytes(bytes, digest) = new else { return new };
        let history = self.host.model.histories.entry(place.path.clone()).or_default();
        let contents = Probe::Contents(place.path.clone());
        let before =
            match (place.kind(), self.host.context.answers.get(&self.host.privilege, &contents)) {
                (Some(Kind::File(Body::Bytes(bytes, _))), _) => Some(bytes.clone()),
                (Some(Kind::File(Body::Blob(blob))), _) => {
                    history.blob(*blob, self.host.context.blobs)
                }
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

    /// The content of a project file or a rendered template.
    pub fn body_of(&self, file: &ProjectFile) -> Result<Body, Stop> {
        Ok(match file {
            ProjectFile::Composed(content) => Body::bytes(self.host.reveal(content)?),
            stored => Body::Blob(stored.digest()?),
        })
    }

    /// The digest of a file in the controller's downloads folder, if it is there.
    pub fn downloaded(&mut self, name: &HostPath) -> Result<Option<Digest>, Stop> {
        match self.host.ask(Probe::Downloaded(name.clone()))? {
            Answer::Digest(digest) => Ok(Some(*digest)),
            Answer::Absent => Ok(None),
            other => Err(unanswered(&format!("the download {name}"), other)),
        }
    }
}
