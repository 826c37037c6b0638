use crate::HostPath;
use crate::model::{Body, Fact, FileType, Follow, Host, Kind, Prefetch, Stop};
use crate::schema::{Content, Mode};

/// A number that a pending step will decide.
const UNKNOWN: i64 = -1;

fields! {
    /// What is at a path, or null if nothing is.
    pub struct Stat {
        /// The path.
        #[needs(Read)] path: HostPath,
        /// Describe what a link leads to, not the link.
        follow: bool = false,
    }
}

fields! {
    /// An entry of a filesystem.
    pub struct PathInfo {
        /// `file`, `directory`, `link` or `special`.
        kind: String,
        /// The permission bits.
        mode: Mode,
        /// The owner's name, or the id where it has none.
        user: String,
        /// The group's name, or the id where it has none.
        group: String,
        /// The owner's id.
        uid: i64,
        /// The group's id.
        gid: i64,
        /// In bytes.
        size: i64,
        /// When its content last changed, in seconds since 1970.
        mtime: i64,
        /// What a link points to.
        target: Option<HostPath>,
    }
}

impl Fact for Stat {
    type Output = Option<PathInfo>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<PathInfo>, Stop> {
        let follow = if self.follow { Follow::Yes } else { Follow::No };
        let place = host.paths().locate(&self.path, follow, Prefetch::Nothing)?;
        let Some(node) = place.node else { return Ok(None) };
        // Only the model of a host with pending steps has what the host has not.
        let is_old =
            !matches!(&node.kind, Kind::File(body) if !matches!(body, Body::OnHost { .. }));
        let found = host.paths().found(&place.path)?.filter(|_| is_old);
        Ok(Some(PathInfo {
            kind: ["file", "directory", "link", "special"][node.kind.file_type() as usize]
                .to_owned(),
            mode: node.mode,
            user: node.user.to_string(),
            group: node.group.to_string(),
            uid: node.user.id.map_or(UNKNOWN, i64::from),
            gid: node.group.id.map_or(UNKNOWN, i64::from),
            size: found.map_or(UNKNOWN, |it| it.size as i64),
            mtime: found.map_or(UNKNOWN, |it| it.modified),
            target: if let Kind::Link(target) = node.kind { Some(target) } else { None },
        }))
    }
}

fields! {
    /// What a file holds, or null if there is none. It is text where it is UTF-8.
    pub struct Contents {
        /// The file.
        #[needs(Read)] path: HostPath,
    }
}

impl Fact for Contents {
    type Output = Option<Content>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<Content>, Stop> {
        let place = host.paths().locate(&self.path, Follow::Yes, Prefetch::Contents)?;
        let Some(_) = place.node else { return Ok(None) };
        Ok(Some(Content(host.paths().contents(&place)?.to_vec())))
    }
}

fields! {
    /// A file's SHA-256 in hex, or null if there is no file.
    pub struct Sha256 {
        /// The file.
        #[needs(Read)] path: HostPath,
    }
}

impl Fact for Sha256 {
    type Output = Option<String>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<String>, Stop> {
        let place = host.paths().locate(&self.path, Follow::Yes, Prefetch::Digest)?;
        match place.kind() {
            None => Ok(None),
            Some(Kind::File(body)) => {
                Ok(host.paths().digest(&place.path, body)?.map(|digest| digest.to_string()))
            }
            Some(_) => Err(place.is_not(FileType::File).into()),
        }
    }
}

fields! {
    /// The paths in a directory, relative to it and sorted, or null if there is no directory.
    pub struct Entries {
        /// The directory.
        #[needs(Read)] path: HostPath,
        /// List what its subdirectories hold too.
        recursive: bool = false,
    }
}

impl Fact for Entries {
    type Output = Option<Vec<HostPath>>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<Vec<HostPath>>, Stop> {
        let place = host.paths().locate(&self.path, Follow::Yes, Prefetch::Nothing)?;
        let (paths, complete) = match place.kind() {
            None => return Ok(None),
            Some(Kind::Directory) if self.recursive => host.paths().descendants(&place.path)?,
            Some(Kind::Directory) => (host.paths().children(&place.path)?, true),
            Some(_) => return Err(place.is_not(FileType::Directory).into()),
        };
        if !complete {
            return Err(Stop::error(format!(
                "{} holds too much to list: its paths come to more than 16 MiB",
                place.path
            )));
        }
        let relative = paths.iter().filter_map(|path| path.below(&place.path));
        Ok(Some(relative.map(HostPath::new).collect()))
    }
}
