use bstr::ByteSlice;
use plan_core::{Diagnostic, Verb, text};

use crate::model::{Attributes, Follow, Host, Kind, Operation, Prefetch, Stop};
use crate::schema::Name;
use crate::{HostPath, Sources};

const ZONES: &str = "/usr/share/zoneinfo";

fields! {
    /// Sets the system's time zone.
    ///
    /// It links `/etc/localtime`, as `timedatectl` does, and updates `/etc/timezone` where there
    /// is one. A program that is running may keep the old zone until it restarts.
    pub struct Timezone {
        /// A zone in `/usr/share/zoneinfo`, such as `Europe/Paris` or `Etc/UTC`.
        #[needs(Nothing)] timezone: Name,
    }
}

impl Operation for Timezone {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let is_part = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_+-".contains(c))
        };
        if !self.timezone.0.split('/').all(is_part) {
            let problem = format!("`{}` is not a time zone like `Europe/Paris`", self.timezone);
            return Err(Diagnostic::new(problem));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.timezone.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (name, plain) = (&self.timezone.0, Attributes::default());
        let target = HostPath::new(ZONES).join(name);
        let [local, note] = ["/etc/localtime", "/etc/timezone"].map(HostPath::new);
        let (zone, local, note) = together!(
            host.paths().consult(&target, Follow::Yes, Prefetch::Contents),
            host.paths().locate_to_write(&local, Follow::No, Prefetch::Nothing),
            host.paths().locate_to_write(&note, Follow::Yes, Prefetch::Contents)
        )?;
        let is_file = matches!(zone.kind(), Some(Kind::File(_)));
        let rules = if is_file { host.paths().contents(&zone)? } else { Vec::new().into() };
        if !rules.starts_with(b"TZif") {
            let error = Diagnostic::new(format!("there is no time zone `{name}`"));
            let hint = format!("the `tzdata` package puts the zones in {ZONES}");
            return Err(error.hint(hint).into());
        }
        match local.kind() {
            Some(Kind::Link(old)) if zone_of(old).as_ref() == Some(name) => {}
            Some(Kind::File(_)) if host.paths().contents(&local)? == rules => {}
            Some(Kind::File(_)) => {
                host.files().remove(&local, false)?;
                host.files().ensure_link(&local.emptied(), &target, &plain)?;
            }
            _ => host.files().ensure_link(&local, &target, &plain)?,
        }
        if note.node.is_some() && host.paths().contents(&note)?.trim_ascii() != name.as_bytes() {
            let line = format!("{name}\n").into_bytes();
            host.files().edit_file(&note, line, Verb::Set.the("zone"))?;
        }
        Ok(())
    }
}

/// `timedatectl` makes a relative link, and other tools an absolute one.
fn zone_of(target: &HostPath) -> Option<String> {
    let (before, zone) = target.bytes().split_once_str(format!("{ZONES}/").as_bytes())?;
    matches!(before, b"" | b"..").then(|| text::from_bytes(zone))
}
