//! A user's password hash, which stands in no reason and no command line.

use plan_core::shell::quote;
use plan_core::{Diagnostic, Digest, Map, Verb};

use super::inverses;
use crate::model::{Host, Inverse, Operation, Stop, Thing, Topic, call};
use crate::probe::CONFIDENTIAL;
use crate::schema::Name;

fields! {
    /// Fails if a user's password is no longer the one that a run set.
    pub struct Unchanged {
        /// The user's name.
        user: Name,
        /// Of its hash.
        sha256: String,
    }
}

impl Unchanged {
    pub const KIND: &str = "undo.password_is";
}

impl Operation for Unchanged {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let is_same = read(host, &self.user.0)?.to_string() == self.sha256;
        is_same.then_some(()).ok_or_else(|| Stop::error("the password has changed"))
    }
}

/// The digest of each user's hash.
pub const PASSWORDS: Topic<Digest> = Topic::new("password");

pub fn ensure(host: &mut Host<'_>, name: &str, hash: &str, is_new: bool) -> Result<(), Stop> {
    let wanted = Digest::of(hash.as_bytes());
    let expected = PASSWORDS.get(host, name);
    let old = (!is_new).then(|| expected.map_or_else(|| read(host, name), Ok)).transpose()?;
    if old != Some(wanted) {
        // What an earlier step sets may come from a secret, of which a plan keeps nothing.
        if let Some(old) = old.filter(|_| expected.is_none()) {
            host.replaces(format!("the password of {name}"), old.0);
            note_inverse(host, name, wanted)?;
        }
        let command = format!("{} -e", host.commands().program("chpasswd")?);
        host.reason(Verb::Set.the("password"));
        host.commands().run_with_input(command, format!("{name}:{hash}\n").into_bytes());
        PASSWORDS.set(host, name, wanted);
    }
    Ok(())
}

fn note_inverse(host: &mut Host<'_>, name: &str, new: Digest) -> Result<(), Stop> {
    let Some(hash) = to_keep(host, name)? else {
        host.lasts(format!("the new password of {name}"));
        return Ok(());
    };
    let back = inverses::user_call(name, Map::new().with("password", hash));
    let as_left =
        call(Unchanged::KIND, Map::new().with("user", name).with("sha256", new.to_string()));
    let inverse = Inverse::new(Thing::named("password of", name), back).while_as(as_left);
    host.undone_by(Inverse { gives_access: hash.starts_with('$'), ..inverse });
    Ok(())
}

/// The hash that the host has, if a step could set it again.
pub fn to_keep<'a>(host: &mut Host<'a>, name: &str) -> Result<Option<&'a str>, Stop> {
    let output = host.output_if_known(format!("password {name}"), script(name))?;
    Ok(output.and_then(|output| as_hash(&output.stdout).ok()))
}

fn script(name: &str) -> String {
    format!(
        "( {CONFIDENTIAL}while IFS=: read -r name hash _; do [ \"$name\" != {} ] || printf %s \"$hash\"; done < /etc/shadow )",
        quote(name)
    )
}

fn read(host: &mut Host<'_>, name: &str) -> Result<Digest, Stop> {
    let ((), output) = together!(
        host.only_root_may("read password hashes"),
        host.settled_output(format!("password {name}"), script(name))
    )?;
    Ok(Digest::of(output.succeeded("reading /etc/shadow")?.as_bytes()))
}

pub fn as_hash(password: &[u8]) -> Result<&str, Diagnostic> {
    let fits = |text: &&str| is_hash(text) && !text.contains(|c: char| c == ':' || c.is_control());
    str::from_utf8(password).ok().filter(fits).ok_or_else(|| {
        Diagnostic::new("`password` must be a hash, not the password itself")
            .hint("`openssl passwd -6` makes one")
    })
}

/// Such as `$6$salt$digest`. A `!` before it locks the account.
fn is_hash(text: &str) -> bool {
    match text.trim_start_matches(['!', '*']) {
        "" => !text.is_empty(),
        hash => hash.starts_with('$') && hash.matches('$').count() >= 3 && !hash.contains(' '),
    }
}
