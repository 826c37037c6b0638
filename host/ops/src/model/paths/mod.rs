//! Finding and reading paths, as the steps so far leave them.

pub(super) mod contents;
pub(super) mod exposure;
pub(super) mod pending;
pub(super) mod resolve;
pub(super) mod settings;
pub(super) mod spelling;

use super::host::Host;

pub struct Paths<'h, 'a> {
    host: &'h mut Host<'a>,
}

impl<'a> Host<'a> {
    pub fn paths(&mut self) -> Paths<'_, 'a> {
        Paths { host: self }
    }
}
