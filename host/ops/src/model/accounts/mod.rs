//! Users and groups.

pub(super) mod directory_service;
pub(super) mod owners;
pub(super) mod users;

use super::host::Host;

pub struct Accounts<'h, 'a> {
    host: &'h mut Host<'a>,
}

impl<'a> Host<'a> {
    pub fn accounts(&mut self) -> Accounts<'_, 'a> {
        Accounts { host: self }
    }
}
