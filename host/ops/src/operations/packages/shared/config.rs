//! The files that tell a manager where its packages come from.

use plan_core::Diagnostic;

use crate::HostPath;
use crate::model::{Attributes, Body, FileType, Host, Kind, Place, Stop, WriteOptions};
use crate::schema::Mode;

/// A new file is readable by all whatever the umask, since apt reads keys as a user of its own.
pub fn write(
    host: &mut Host<'_>,
    place: &Place,
    body: Body,
    options: WriteOptions<'_>,
) -> Result<(), Stop> {
    host.own(&place.path);
    let with_mode = |mode: u32| Attributes::default().with_mode(Some(Mode(mode)));
    // No doubt, as `ensure_parents` would raise: a package may bring the folder, but not this file.
    for path in place.missing.iter().filter(|_| place.blocked.is_none()) {
        let folder = Place::free(path.clone());
        host.files().ensure_directory(&folder, &with_mode(0o755))?;
    }
    if place.blocked.is_some() {
        host.files().ensure_parents(place, &Attributes::default(), false)?;
    }
    let attributes = if place.node.is_none() { with_mode(0o644) } else { Attributes::default() };
    host.files().ensure_file(place, body, &attributes, options)
}

pub fn remove(host: &mut Host<'_>, place: &Place) -> Result<(), Stop> {
    host.own(&place.path);
    match place.kind() {
        None => host.wait_for_commands(),
        Some(Kind::File(_) | Kind::Link(_)) => host.files().remove(place, false)?,
        Some(_) => return Err(place.is_not(FileType::File).into()),
    }
    Ok(())
}

/// `name` in `folder`, with `extension` unless it has that already.
pub fn path_in(folder: &str, name: &str, extension: &str) -> HostPath {
    HostPath::new(folder)
        .join(format!("{}{extension}", name.strip_suffix(extension).unwrap_or(name)))
}

/// apt passes over a file whose name has any other character, and says nothing.
pub fn check_file_name(argument: &str, name: &str) -> Result<(), Diagnostic> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    if is_plain && name.len() <= 200 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(Diagnostic::new(format!(
        "`{argument}` must be a name of letters, digits, `_`, `.` and `-`"
    )))
}
