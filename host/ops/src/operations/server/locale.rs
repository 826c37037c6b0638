use plan_core::{Diagnostic, Verb};

use crate::HostPath;
use crate::model::{Follow, Host, Operation, Prefetch, Stop, Topic};
use crate::schema::Name;

const LIST: &str = "/etc/locale.gen";

const GENERATED: Topic<bool> = Topic::new("locale");

fields! {
    /// Turns a locale on or off in `/etc/locale.gen`, and runs `locale-gen`.
    ///
    /// It is tested against a stand-in for `locale-gen`.
    pub struct Locale {
        /// As that file has it, such as `en_GB.UTF-8`.
        #[needs(Nothing)] locale: Name,
        /// Whether it should be there.
        present: bool = true,
    }
}

impl Operation for Locale {
    fn subject(&self) -> String {
        self.locale.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let program = host.commands().program("locale-gen");
        let (list, generated) = together!(
            host.paths().locate_to_write(&HostPath::new(LIST), Follow::Yes, Prefetch::Contents),
            host.settled_output("locales", "locale -a")
        )?;
        // `locale -a` spells UTF-8 as utf8.
        let plain = |name: &str| name.to_lowercase().replace('-', "");
        let key = plain(&self.locale.0);
        let is_there = generated.text().lines().any(|name| plain(name) == key);
        let is_right = GENERATED.get(host, &key).unwrap_or(is_there) == self.present;
        let old = host.paths().contents_or_empty(&list)?;
        let Some(new) = self.switched(&old) else {
            if is_right || !self.present {
                return Ok(());
            }
            let error = Diagnostic::new(format!("{LIST} has no locale `{}`", self.locale));
            return Err(error.hint("on Debian, the `locales` package brings that file").into());
        };
        if *new != *old {
            let verb = if self.present { Verb::Enable } else { Verb::Disable };
            host.files().edit_file(&list, new, verb.the("locale"))?;
        }
        if !is_right {
            host.only_root_may("generate locales")?;
            host.reason(Verb::Generate.the("locales"));
            GENERATED.set(host, &key, self.present);
            host.commands().run(program?);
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
