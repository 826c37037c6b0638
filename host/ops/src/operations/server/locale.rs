use plan_core::{Diagnostic, Value};

use crate::HostPath;
use crate::catalogue::Operation;
use crate::model::{Attributes, Body, Follow, Host, Stop, Want, WriteOptions};
use crate::schema::Name;

const LIST: &str = "/etc/locale.gen";

fields! {
    /// Turns a locale on or off in `/etc/locale.gen`, and runs `locale-gen`.
    ///
    /// It is tested against a stand-in for `locale-gen`.
    pub struct Locale {
        /// As that file has it, such as `en_GB.UTF-8`.
        locale: Name => Nothing,
        /// Whether it should be there.
        present: bool = true => Nothing,
    }
}

impl Operation for Locale {
    fn subject(&self) -> String {
        self.locale.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let list = host.locate_to_write(&HostPath::new(LIST), Follow::Yes, Want::Contents);
        let (generated, program) = (host.settled_output("locale -a"), host.program("locale-gen"));
        let (_, list, generated) = (host.identity()?, list?, generated?.text());
        // `locale -a` spells UTF-8 as utf8.
        let plain = |name: &str| name.to_lowercase().replace('-', "");
        let key = format!("locale:{}", plain(&self.locale.0));
        let is_there = generated.lines().any(|name| plain(name) == plain(&self.locale.0));
        let is_right = host.assumed(&key).unwrap_or(is_there.into()) == Value::Bool(self.present);
        let old = if list.node.is_some() { host.contents(&list)? } else { Vec::new().into() };
        let Some(new) = self.switched(&old) else {
            if is_right || !self.present {
                return Ok(());
            }
            let error = Diagnostic::new(format!("{LIST} has no locale `{}`", self.locale));
            return Err(error.hint("on Debian, the `locales` package brings that file").into());
        };
        if *new != *old {
            let edit =
                Some(if self.present { "turn the locale on" } else { "turn the locale off" });
            let options = WriteOptions { edit, ..WriteOptions::default() };
            host.ensure_file(&list, Body::bytes(new), &Attributes::default(), options)?;
        }
        if !is_right {
            host.only_root_may("generate locales")?;
            host.reason("generate the locales");
            host.assume(key, self.present);
            host.run(program?);
        }
        Ok(())
    }
}

impl Locale {
    /// The list as it should be, or `None` if no line of it is for this locale.
    fn switched(&self, list: &[u8]) -> Option<Vec<u8>> {
        let (mut new, mut is_listed) = (Vec::new(), false);
        for line in list.split_inclusive(|byte| *byte == b'\n') {
            let entry = str::from_utf8(line).unwrap_or_default().trim_start_matches(['#', ' ']);
            let words: Vec<&str> = entry.split_whitespace().collect();
            let is_it = matches!(words[..], [name, _charset] if name == self.locale.0);
            is_listed |= is_it;
            match is_it && line.trim_ascii_start().starts_with(b"#") == self.present {
                true if self.present => new.extend(entry.bytes()),
                true => new.extend(format!("# {entry}").bytes()),
                false => new.extend(line),
            }
        }
        is_listed.then_some(new)
    }
}
