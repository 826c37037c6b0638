//! The fields of `/etc/shadow` beside the hash, and the lock on that.

use plan_core::shell::quote;
use plan_core::{Change, Verb};

use super::password::PASSWORDS;
use super::tools::{Call, Suite, warn_of_lockout};
use crate::model::{Host, Stop, Table, Topic};

const DAY: i64 = 86_400;

/// The lock, and then each of [`FIELDS`], by user. `None` where a new user has the host's default.
const SHADOW: Topic<Vec<Option<String>>> = Topic::new("shadow");

/// In the order of the file, each with its flag of `chage`.
const FIELDS: [(&str, &str); 5] = [
    ("min_days", "-m"),
    ("max_days", "-M"),
    ("warn_days", "-W"),
    ("inactive_days", "-I"),
    ("day of expiry", "-E"),
];

fields! {
    /// When an account and its password may be used.
    pub struct Ageing {
        /// Whether its password is locked. Keys still work.
        #[needs(Login)] pub locked: Option<bool> = None,
        /// When the account ends, in seconds since 1970, rounded down to a day. -1 is never.
        #[needs(Login)] pub expires: Option<i64> = None,
        /// Days before a password may be changed again.
        pub min_days: Option<i64> = None,
        /// Days after which a password must be changed. -1 is never.
        pub max_days: Option<i64> = None,
        /// Days of warning before that.
        pub warn_days: Option<i64> = None,
        /// Days after that until the account is closed. -1 is never.
        pub inactive_days: Option<i64> = None,
    }
}

impl Ageing {
    pub fn ensure(&self, host: &mut Host<'_>, name: &str, is_new: bool) -> Result<(), Stop> {
        let day = self.expires.map(|seconds| seconds.div_euclid(DAY));
        let wanted = [self.min_days, self.max_days, self.warn_days, self.inactive_days, day];
        if self.locked.is_none() && wanted.iter().all(Option::is_none) {
            return Ok(());
        }
        let mut found = match SHADOW.get(host, name) {
            Some(expected) if !is_new => expected,
            _ if is_new || host.accounts().row(Table::Users, name)?.is_none() => {
                [Some("none"), None, None, None, None, None].map(|it| it.map(str::to_owned)).into()
            }
            _ => read(host, name)?,
        };
        if self.locked.is_some() {
            PASSWORDS.wait_for(host, name);
        }
        // Without a hash behind it, the lock is all that keeps an empty password out.
        if let (Some(true), Some("open")) | (Some(false), Some("locked")) =
            (self.locked, found[0].as_deref())
        {
            let locks = self.locked == Some(true);
            Suite::find(host)?.require_shadow("lock or unlock a password")?;
            if locks {
                warn_of_lockout(host, name, "loses their password")?;
            }
            host.reason(if locks { Verb::Disable } else { Verb::Enable }.the("password"));
            host.lasts(format!("the lock on the password of {name}"));
            Call::new("usermod").flag(if locks { "-L" } else { "-U" }, true).run(host, &[name])?;
            found[0] = Some(if locks { "locked" } else { "open" }.to_owned());
        }
        let mut call = Call::new("chage");
        for ((wanted, found), (noun, flag)) in wanted.into_iter().zip(&mut found[1..]).zip(FIELDS) {
            let Some(wanted) =
                wanted.map(|days| days.max(-1).to_string()).filter(|it| Some(it) != found.as_ref())
            else {
                continue;
            };
            host.reason(Change {
                from: found.replace(wanted.clone()),
                ..Verb::Set.the(noun).to(&wanted)
            });
            call = call.option(flag, Some(wanted));
        }
        if call.has_options() {
            host.lasts(format!("the new time limits of {name}"));
            call.run(host, &[name])?;
        }
        SHADOW.set(host, name, found);
        Ok(())
    }
}

fn read(host: &mut Host<'_>, name: &str) -> Result<Vec<Option<String>>, Stop> {
    let script = format!(
        r#"awk -F: -v name={} '$1 == name {{ print ($2 ~ /^!+$/ ? "none" : $2 ~ /^!/ ? "locked" : "open"); for (i = 4; i <= 8; i++) print ($i == "" ? -1 : $i) }}' /etc/shadow"#,
        quote(name)
    );
    let ((), output) = together!(
        host.only_root_may("read /etc/shadow"),
        host.settled_output(format!("shadow {name}"), script)
    )?;
    let found = Vec::from_iter(
        output.succeeded("reading /etc/shadow")?.lines().map(|it| Some(it.to_owned())),
    );
    if found.len() != 1 + FIELDS.len() {
        return Err(Stop::error(format!("/etc/shadow has no line for `{name}`")));
    }
    Ok(found)
}
