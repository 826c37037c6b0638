//! The packages that apt counts as installed automatically, and that `autoremove` may take.

use std::collections::BTreeSet;

use plan_core::shell::{quote, quote_all};

use super::dpkg::{Database, PACKAGE_SET, State};
use super::get::when_unlocked;
use crate::model::{Expected, Host, Stop, Topic};
use crate::schema::Seconds;

/// `apt-mark showauto` would first have to read all of the package lists.
const QUERY: &str = r#"file=; eval "$(apt-config shell file Dir::State::extended_states/f 2>/dev/null)"
[ ! -e "$file" ] || awk '$1 == "Package:" { name = $2; kind = "" } $1 == "Architecture:" { kind = $2 }
$1 == "Auto-Installed:" && $2 == 1 { print name ":" kind }' "$file""#;

/// All that the steps so far mark.
const MARKED: Topic<Vec<String>> = Topic::new("apt marks");

pub struct Automatic(String);

impl Automatic {
    /// One probe, which serves all steps.
    pub fn read(host: &mut Host<'_>) -> Result<Automatic, Stop> {
        Ok(Automatic(host.settled_output("apt.marks", QUERY)?.succeeded("reading apt's marks")?))
    }

    /// Each request is the keys of the packages that would meet it. Marks one of them, where all
    /// that are there by now are automatic. apt itself marks what it installs anew, but not what it
    /// upgrades. Gives the keys that it marks.
    pub fn mark(
        &self,
        host: &mut Host<'_>,
        database: &Database,
        requests: Vec<Vec<String>>,
        lock_timeout: Seconds,
    ) -> Vec<String> {
        let now: BTreeSet<String> = self.0.lines().map(|name| database.key(name)).collect();
        let mut keys = Vec::new();
        for mut request in requests {
            request.retain(|key| {
                matches!(database.expected(host, key).state, State::Installed | State::Broken)
            });
            let all = request.into_iter().map(|key| (key.clone(), now.contains(&key))).collect();
            if let Some(key) = PACKAGE_SET.one_to_mark(host, all).filter(|key| !keys.contains(key))
            {
                PACKAGE_SET.record_mark(host, &key);
                keys.push(key);
            }
        }
        if !keys.is_empty() {
            host.commands()
                .run(when_unlocked(&format!("apt-mark manual {}", quote_all(&keys)), lock_timeout));
            let earlier = MARKED.peek(host, "").and_then(Expected::known).unwrap_or_default();
            MARKED.set(host, "", [earlier, keys.clone()].concat());
        }
        keys
    }
}

/// Options by which a dry run spares what earlier steps mark, and `own`, with all that those need.
pub fn sparing(host: &mut Host<'_>, own: &[String]) -> String {
    let earlier = MARKED.get(host, "").unwrap_or_default();
    let option = |key: &String| {
        let name = key.split(':').next().unwrap_or(key).replace('.', "[.]").replace('+', "[+]");
        format!("-o {} ", quote(format!("APT::NeverAutoRemove::=^{name}$")))
    };
    earlier.iter().chain(own).map(option).collect()
}
