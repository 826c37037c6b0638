//! Putting a file in place, and clearing a place of what should not be there.

use plan_core::Diagnostic;

use crate::HostPath;
use crate::model::{Body, FileType, Follow, Host, Place, Stop, Want, WriteOptions};
use crate::schema::{GivenMode, Mode, Name};

/// A file whose whole content is given.
pub struct Upload<'a> {
    pub dest: &'a HostPath,
    pub user: &'a Option<Name>,
    pub group: &'a Option<Name>,
    pub mode: &'a Option<GivenMode>,
    pub create_remote_dir: bool,
    pub options: WriteOptions<'a>,
}

impl Upload<'_> {
    pub fn plan(&self, host: &mut Host<'_>, body: Body) -> Result<(), Stop> {
        let exact = self.mode.as_ref().and_then(GivenMode::exact);
        host.keeping_private(self.dest, exact, body, |host, usual, body| {
            self.write(host, usual, body)
        })
    }

    /// `usual` is the mode of a new file, unless the step's own changes it.
    fn write(&self, host: &mut Host<'_>, usual: Option<Mode>, body: Body) -> Result<(), Stop> {
        if host.is_windows() && self.dest.bytes().ends_with(b"\\") {
            return Err(not_a_file("dest", self.dest)
                .hint("end it in `/` to add the name of `src`")
                .into());
        }
        let (place, attributes) = together!(
            host.subject(self.dest, Follow::Yes, Want::Digest),
            host.attributes(self.user, self.group, usual)
        )?;
        host.ensure_parents(&place, &attributes, self.create_remote_dir)?;
        let attributes = host.with_file_mode(&place, &attributes, self.mode)?;
        host.ensure_file(&place, body, &attributes, self.options)
    }
}

/// A `dest` that ends in `/` is the folder to put `src` in.
pub fn complete_dest(dest: &mut HostPath, src: Option<&str>) -> Result<(), Diagnostic> {
    if dest.names_folder() {
        let name = src.and_then(|src| src.rsplit('/').next()).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| not_a_file("dest", dest))?;
        *dest = HostPath::new([dest.bytes(), name.as_bytes()].concat());
    }
    Ok(())
}

pub fn not_a_file(argument: &str, path: &HostPath) -> Diagnostic {
    let last = path.bytes().last().copied().map(char::from).unwrap_or_default();
    Diagnostic::new(format!("`{argument}` must name a file, but ends in `{last}`"))
}

pub fn check_validate(validate: &Option<String>) -> Result<(), Diagnostic> {
    match validate {
        Some(command) if !command.contains("%s") => {
            Err(Diagnostic::new("`validate` must have `%s` where the new file's path goes"))
        }
        _ => Ok(()),
    }
}

/// What to do with something of the wrong kind.
#[derive(Clone, Copy)]
pub struct Force {
    pub force: bool,
    pub backup: bool,
}

impl Force {
    /// Gives `place` back if it is free or holds a `wanted`, or else clears it.
    pub fn clear(self, host: &mut Host<'_>, place: Place, wanted: FileType) -> Result<Place, Stop> {
        match place.kind() {
            Some(kind) if kind.file_type() != wanted && self.force => {
                host.remove(&place, self.backup)?;
                Ok(place.emptied())
            }
            Some(kind) if kind.file_type() != wanted => {
                Err(place.is_not(wanted).hint("set `force` to move it out of the way").into())
            }
            _ => Ok(place),
        }
    }

    pub fn ensure_absent(
        self,
        host: &mut Host<'_>,
        place: Place,
        wanted: FileType,
    ) -> Result<(), Stop> {
        if place.node.is_none() {
            host.doubt_after_opaque();
        }
        let place = self.clear(host, place, wanted)?;
        host.remove(&place, false)
    }
}
