//! Refreshing apt's package lists, and telling whether that is due.

use plan_core::{Verb, Why};

use super::dpkg::PACKAGE_SET;
use super::get::when_unlocked;
use crate::model::{Expected, Host, Stop};
use crate::operations::packages::shared::command::{require_root, stdout_of};
use crate::schema::Seconds;

pub const SOURCES: [&str; 2] = ["/etc/apt/sources.list", "/etc/apt/sources.list.d"];

/// A refresh that finds nothing new leaves no time of its own. Ubuntu's apt touches this file too.
const STAMP: &str = "/var/lib/apt/periodic/update-success-stamp";

/// Asks for a refresh unless the lists are younger than `cache_time`. Tells whether it did.
pub fn refresh(
    host: &mut Host<'_>,
    cache_time: Option<Seconds>,
    lock_timeout: Seconds,
) -> Result<bool, Stop> {
    let state = stdout_of(host.output("apt.lists_age", state_script())?, "apt-get")?;
    let writes = host.paths().pending_writes(&SOURCES);
    let mut why = None;
    if let Some(time) = cache_time {
        why = why_due(host, state.trim(), &writes, time)?;
        if why.is_none() {
            host.paths().wait_for_possible_writes(&SOURCES);
            if !host.is_conditional() {
                return Ok(false);
            }
        }
    }
    host.reason(Verb::Refresh.the("package lists").because(why));
    // By default a source that cannot be reached is only a warning.
    let update = when_unlocked("apt-get -q -o APT::Update::Error-Mode=any update", lock_timeout);
    host.commands().run(format!("{update}\nmkdir -p /var/lib/apt/periodic && touch {STAMP}"));
    PACKAGE_SET.record_refresh(host, writes);
    require_root(host, "apt")?;
    Ok(true)
}

/// Prints `empty`, `unknown`, `changed`, or the age in seconds.
fn state_script() -> String {
    format!(
        "command -v apt-get >/dev/null || exit 127\n\
         set -- /var/lib/apt/lists/*_Packages*\n\
         if [ ! -e \"$1\" ]; then echo empty\n\
         elif [ ! -e {STAMP} ]; then echo unknown\n\
         elif [ -n \"$(find {} -newer {STAMP} 2>/dev/null)\" ]; then echo changed\n\
         else echo $(($(date +%s) - $(stat -c %Y {STAMP}))); fi",
        SOURCES.join(" ")
    )
}

fn why_due(
    host: &mut Host<'_>,
    state: &str,
    writes: &str,
    cache_time: Seconds,
) -> Result<Option<Why>, Stop> {
    let limit = cache_time.0.as_secs();
    let earlier = PACKAGE_SET.refresher(host).filter(|_| limit > 0);
    if let Some(Expected::Known { value: seen, .. }) = &earlier {
        return Ok((seen != writes).then_some(Why::SourcesChange));
    }
    let why = match state {
        _ if !writes.is_empty() => Some(Why::SourcesChange),
        "empty" => Some(Why::NoLists),
        "unknown" => Some(Why::AgeUnknown),
        "changed" => Some(Why::SourcesNewer),
        age => {
            let age: i64 =
                age.parse().map_err(|_| Stop::error("cannot read the age of apt's lists"))?;
            // A stamp from the future says nothing.
            let is_fresh = u64::try_from(age).is_ok_and(|age| age < limit);
            (!is_fresh).then_some(Why::OlderThan { seconds: limit })
        }
    };
    if let Some(earlier) = earlier.filter(|_| why.is_some()) {
        host.wait_for(earlier.step());
    }
    Ok(why)
}
