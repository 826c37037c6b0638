use plan_core::Verb;
use plan_core::shell::quote;

use crate::model::{Host, Operation, Stop};
use crate::operations::packages::shared::command::{require_root, stdout_of, without_password};
use crate::schema::Name;

fields! {
    /// Has rpm trust the signing keys in a file, as `rpm --import` does.
    ///
    /// Planning reads the keys, from a URL too, and lists those that rpm lacks.
    pub struct Key {
        /// A path on the host, or a URL that the host fetches.
        #[needs(Code)] src: Name,
    }
}

impl Operation for Key {
    fn subject(&self) -> String {
        without_password(&self.src.0)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let src = quote(&self.src.0);
        // rpm tells what it would call the keys only by importing them, so it gets a database to throw away.
        let missing = host.output(format!("rpm.missing_keys {src}"), format!(
            r#"d=$(mktemp -d) || exit; trap 'rm -rf "$d"' EXIT
rpm --dbpath "$d" --import {src} </dev/null || exit
for key in $(rpm --dbpath "$d" -qa --qf '%{{VERSION}}\n' gpg-pubkey); do rpm -q "gpg-pubkey-$key" >/dev/null || echo "$key"; done"#
        ))?;
        let missing = stdout_of(missing, "rpm")?;
        if missing.is_empty() {
            return Ok(());
        }
        missing.lines().for_each(|key| host.reason(Verb::Trust.the("key").named([key])));
        host.commands().run(format!("rpm --import {src} </dev/null"));
        require_root(host, "rpm")
    }
}
