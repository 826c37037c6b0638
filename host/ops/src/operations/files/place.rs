//! Putting a file in place, and clearing a place of what should not be there.

use plan_core::shell::quote;
use plan_core::{Change, Diagnostic};

use crate::HostPath;
use crate::model::{Attributes, Body, FileType, Follow, Host, Place, Prefetch, Stop, WriteOptions};
use crate::schema::{GivenMode, Mode, Name};

fields! {
    /// Who a path is to belong to.
    pub struct Ownership {
        /// The owner, by name or id.
        #[needs(User)] pub user: Option<Name> = None,
        /// The group, by name or id.
        #[needs(Group)] pub group: Option<Name> = None,
    }
}

impl Ownership {
    pub const NONE: Ownership = Ownership { user: None, group: None };

    pub fn is_given(&self) -> bool {
        *self != Ownership::NONE
    }

    pub fn attributes(&self, host: &mut Host<'_>, mode: Option<Mode>) -> Result<Attributes, Stop> {
        host.accounts().attributes(&self.user, &self.group, mode)
    }
}

/// Commands that give `attributes` to what an earlier command has made, each after ` && `.
/// `paths` is shell words. `deep` hands over what a folder holds too.
pub fn then_set(attributes: &Attributes, paths: &str, deep: bool) -> String {
    let flags = if deep { "-hR" } else { "-h" };
    let owners = [("chown", &attributes.user), ("chgrp", &attributes.group)].into_iter();
    let owners = owners.filter_map(|(tool, owner)| {
        Some(format!(" && {tool} {flags} -- {} {paths}", quote(owner.as_ref()?.word())))
    });
    owners
        .chain(attributes.mode.map(|mode| format!(" && chmod -- {:05o} {paths}", mode.0)))
        .collect()
}

fields! {
    /// What happens before a file is replaced.
    pub struct Safeguards {
        /// A command that must accept the new file, `%s`, before it takes the old one's place.
        #[needs(Command)] pub validate: Option<String> = None,
        /// Keep the old file beside the new one, with the time as a suffix.
        pub backup: bool = false,
    }
}

impl Safeguards {
    pub fn options<'a>(&'a self, edit: &'a [Change]) -> WriteOptions<'a> {
        WriteOptions { validate: self.validate.as_deref(), backup: self.backup, edit }
    }
}

/// A file whose whole content is given.
pub struct Upload<'a> {
    pub dest: &'a HostPath,
    pub owner: &'a Ownership,
    pub mode: &'a Option<GivenMode>,
    pub create_remote_dir: bool,
    pub safeguards: &'a Safeguards,
}

impl Upload<'_> {
    pub fn plan(&self, host: &mut Host<'_>, body: Body) -> Result<(), Stop> {
        let exact = self.mode.as_ref().and_then(GivenMode::exact);
        host.files().keeping_private(self.dest, exact, body, |host, usual, body| {
            self.write(host, usual, body)
        })
    }

    /// `usual` is the mode of a new file, unless the step's own changes it.
    fn write(&self, host: &mut Host<'_>, usual: Option<Mode>, body: Body) -> Result<(), Stop> {
        if host.backend().features().drives && self.dest.bytes().ends_with(b"\\") {
            return Err(not_a_file("dest", self.dest)
                .hint("end it in `/` to add the name of `src`")
                .into());
        }
        let (place, attributes) = together!(
            host.paths().subject(self.dest, Follow::Yes, Prefetch::Digest),
            self.owner.attributes(host, usual)
        )?;
        host.files().ensure_parents(&place, &attributes, self.create_remote_dir)?;
        let attributes = host.files().with_file_mode(&place, &attributes, self.mode)?;
        host.files().ensure_file(&place, body, &attributes, self.safeguards.options(&[]))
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

fields! {
    /// What to do with something of the wrong kind.
    pub struct Force {
        /// Clear away something at this path that is of another kind.
        pub force: bool = false,
        /// With `force`, rename it with the time as a suffix instead of removing it.
        pub force_backup: bool = true,
    }
}

impl Force {
    /// Gives `place` back if it is free or holds a `wanted`, or else clears it.
    pub fn clear(
        &self,
        host: &mut Host<'_>,
        place: Place,
        wanted: FileType,
    ) -> Result<Place, Stop> {
        match place.kind() {
            Some(kind) if kind.file_type() != wanted && self.force => {
                host.files().remove(&place, self.force_backup)?;
                Ok(place.emptied())
            }
            Some(kind) if kind.file_type() != wanted => {
                Err(place.is_not(wanted).hint("set `force` to move it out of the way").into())
            }
            _ => Ok(place),
        }
    }

    pub fn ensure_absent(
        &self,
        host: &mut Host<'_>,
        place: Place,
        wanted: FileType,
    ) -> Result<(), Stop> {
        if place.node.is_none() {
            host.wait_for_commands();
        }
        let place = self.clear(host, place, wanted)?;
        host.files().remove(&place, false)
    }
}
