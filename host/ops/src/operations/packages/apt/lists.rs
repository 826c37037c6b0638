//! Refreshing apt's package lists, and telling whether that is due.

use plan_core::Value;

use super::dpkg::LEDGER;
use super::get::when_unlocked;
use crate::model::{Host, Stop};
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
    let state = host.output(state_script());
    let (_, state) = (host.identity()?, stdout_of(state?, "apt-get")?);
    let writes = host.pending_writes(&SOURCES);
    let why = match cache_time.map(|time| why_due(host, state.trim(), &writes, time)).transpose()? {
        None => String::new(),
        Some(Some(why)) => format!(": {why}"),
        Some(None) => {
            host.doubt_possible_writes(&SOURCES);
            if !host.is_in_doubt() {
                return Ok(false);
            }
            String::new()
        }
    };
    host.reason(format!("refresh the package lists{why}"));
    // By default a source that cannot be reached is only a warning.
    let update = when_unlocked("apt-get -q -o APT::Update::Error-Mode=any update", lock_timeout);
    host.run(format!("{update}\nmkdir -p /var/lib/apt/periodic && touch {STAMP}"));
    LEDGER.record_refresh(host, writes);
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
) -> Result<Option<String>, Stop> {
    let changed = || Some("the sources change".to_owned());
    let limit = cache_time.0.as_secs();
    let earlier = LEDGER.refresher(host).filter(|_| limit > 0);
    if let Some((_, Some(Value::Text(seen)))) = &earlier {
        return Ok(if seen == writes { None } else { changed() });
    }
    let why = match state {
        _ if !writes.is_empty() => changed(),
        "empty" => Some("there are none".to_owned()),
        "unknown" => Some("their age is not known".to_owned()),
        "changed" => Some("the sources are newer".to_owned()),
        age => {
            let age: i64 =
                age.parse().map_err(|_| Stop::error("cannot read the age of apt's lists"))?;
            // A stamp from the future says nothing.
            let is_fresh = u64::try_from(age).is_ok_and(|age| age < limit);
            (!is_fresh).then(|| format!("they are older than {limit} s"))
        }
    };
    if let Some((step, _)) = earlier.filter(|_| why.is_some()) {
        host.doubt_after(&step);
    }
    Ok(why)
}
