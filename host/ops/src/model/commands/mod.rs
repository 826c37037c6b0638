//! Running commands, and the guards that decide about them.

pub(super) mod guards;
pub(super) mod run;

use super::host::Host;

pub struct Commands<'h, 'a> {
    host: &'h mut Host<'a>,
}

impl<'a> Host<'a> {
    pub fn commands(&mut self) -> Commands<'_, 'a> {
        Commands { host: self }
    }
}
