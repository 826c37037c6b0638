//! A user's password hash, which stands in no reason and no command line.

use plan_core::shell::quote;
use plan_core::{Diagnostic, Digest, Verb};

use crate::model::{Host, Stop, Topic};
use crate::probe::CONFIDENTIAL;

/// The digest of each user's hash.
const PASSWORDS: Topic<Digest> = Topic::new("password");

pub fn ensure(host: &mut Host<'_>, name: &str, hash: &str, is_new: bool) -> Result<(), Stop> {
    let wanted = Digest::of(hash.as_bytes());
    let expected = PASSWORDS.get(host, name);
    let old = (!is_new).then(|| expected.map_or_else(|| read(host, name), Ok)).transpose()?;
    if old != Some(wanted) {
        // What an earlier step sets may come from a secret, of which a plan keeps nothing.
        if let Some(old) = old.filter(|_| expected.is_none()) {
            host.replaces(format!("the password of {name}"), old.0);
        }
        let command = format!("{} -e", host.commands().program("chpasswd")?);
        host.reason(Verb::Set.the("password"));
        host.commands().run_with_input(command, format!("{name}:{hash}\n").into_bytes());
        PASSWORDS.set(host, name, wanted);
    }
    Ok(())
}

fn read(host: &mut Host<'_>, name: &str) -> Result<Digest, Stop> {
    let script = format!(
        "( {CONFIDENTIAL}while IFS=: read -r name hash _; do [ \"$name\" != {} ] || printf %s \"$hash\"; done < /etc/shadow )",
        quote(name)
    );
    let ((), output) = together!(
        host.only_root_may("read password hashes"),
        host.settled_output(format!("password {name}"), script)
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
