//! Changing files, folders and links.

pub(super) mod diff;
pub(super) mod effects;
pub(super) mod handover;
pub(super) mod in_place;
pub(super) mod inheritance;
pub(super) mod members;
pub(super) mod modes;
pub(super) mod mounts;
pub(super) mod permissions;
pub(super) mod privacy;
pub(super) mod removal;
pub(super) mod secrets;
pub(super) mod special_bits;
pub(super) mod system_folders;

use super::host::Host;

pub struct Files<'h, 'a> {
    host: &'h mut Host<'a>,
}

impl<'a> Host<'a> {
    pub fn files(&mut self) -> Files<'_, 'a> {
        Files { host: self }
    }
}
