use super::lists;
use crate::model::{Host, Operation, Stop};
use crate::operations::packages::shared::command::LOCK_TIMEOUT;
use crate::schema::Seconds;

fields! {
    /// Refreshes apt's package lists. A source that cannot be fetched fails the step.
    ///
    /// Without `cache_time` it runs every time.
    pub struct Update {
        /// Do nothing if the last refresh was less than this many seconds ago, and no source has
        /// changed since. The time is that of `/var/lib/apt/periodic/update-success-stamp`.
        cache_time: Option<Seconds> = None,
        /// How long to wait for apt's lock. The step then fails, and says who holds it.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

impl Operation for Update {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        lists::refresh(host, self.cache_time, self.lock_timeout).map(drop)
    }
}
