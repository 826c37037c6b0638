use std::collections::BTreeSet;

use bstr::ByteSlice;
use plan_core::grants::Grant;
use plan_core::shell::quote;
use plan_core::{Change, Diagnostic, Map, Note, Value, Verb, Why, text};

use super::sysctl_boot::{self, Boot, FOLDER, File, MAIN_FILE};
use crate::model::{
    Attributes, Follow, Host, Inverse, Operation, Place, Prefetch, Stop, Thing, Topic, call,
};
use crate::operations::files::edit::lines::Lines;
use crate::schema::{Arg, Mismatch, Name, Type};
use crate::{HostPath, Sources};

/// It also gets the keys of a file that the boot passes over. It sorts where the link to
/// `/etc/sysctl.conf` does on the systems that have one.
const STAND_IN: &str = "/etc/sysctl.d/99-sysctl-plan.conf";

/// By path below `/proc/sys`.
const VALUES: Topic<String> = Topic::new("sysctl");

fields! {
    /// Sets a kernel parameter now and, with `persist`, at every boot.
    ///
    /// The kernel gets the value first, so one that it rejects is not kept. The plan fails if a
    /// file that is read later at boot sets another value. Where the boot
    /// [does not read](system.md#kernel-parameters) `/etc/sysctl.conf`, as on Debian 13, a key for
    /// that file also goes in `/etc/sysctl.d/99-sysctl-plan.conf`.
    pub struct Sysctl {
        /// Such as `net.ipv4.ip_forward`.
        #[needs(Sysctl)] key: Name,
        /// Text, an integer or a list of those. It is needed unless `present` is false.
        #[needs(Nothing)] value: Option<Setting> = None,
        /// Keep it in `persist_file`, whose other lines stay.
        persist: bool = false,
        /// The file that sets it at boot.
        #[needs(Write)] persist_file: HostPath = HostPath::new("/etc/sysctl.d/99-plan.conf"),
        /// With `false`, only remove the key from `persist_file`. The kernel keeps its value.
        present: bool = true,
        /// With `false`, leave the running kernel alone.
        live: bool = true,
        /// Pass over the running kernel if it has no such parameter.
        ignore_missing: bool = false,
        /// With `false`, only write `persist_file`, whatever the boot makes of it.
        check_boot: bool = true,
        /// Write `key=value`, with no spaces.
        compact: bool = false,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting(String);

impl Arg for Setting {
    const TYPE: Type = Type::Any;

    fn read(value: Value) -> Result<Setting, Mismatch> {
        let word = |value: Value| match value {
            Value::Int(number) => Ok(number.to_string()),
            Value::Text(text) if !text.contains(|c: char| c.is_control() && c != '\t') => Ok(text),
            other => {
                Err(Mismatch::expected("one line of text, an integer or a list of those", &other))
            }
        };
        let words: Result<Vec<String>, Mismatch> =
            Vec::<Value>::read(value)?.into_iter().map(word).collect();
        Ok(Setting(spaced(words?.join(" ").as_bytes())))
    }

    fn write(self) -> Value {
        self.0.into()
    }
}

/// The kernel prints tabs between a value's parts.
fn spaced(value: &[u8]) -> String {
    value.fields().map(text::from_bytes).collect::<Vec<String>>().join(" ")
}

/// The path below `/proc/sys`. Where a key's first separator is a dot, a slash stands for a dot.
fn relative_path(key: &str) -> String {
    if key.matches(['.', '/']).next() == Some("/") {
        return key.to_owned();
    }
    key.split('.').map(|part| part.replace('/', ".")).collect::<Vec<String>>().join("/")
}

impl Operation for Sysctl {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let path = relative_path(&self.key.0);
        if path.split('/').any(|part| ["", ".", ".."].contains(&part))
            || path.contains(['=', ' ', '*', '#', ';'])
        {
            return Err(Diagnostic::new(format!(
                "`{}` is not a key like `vm.swappiness`",
                self.key
            )));
        }
        if !self.live && !self.persist && self.present {
            return Err(Diagnostic::new("without `live`, it needs `persist`"));
        }
        if self.present && self.value.is_none() {
            return Err(Diagnostic::new("give a `value`, or set `present` to false"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.key.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        host.manages(self.thing(), self.present);
        if !self.present || !self.live && self.persist {
            return self.persist(host);
        }
        together!(self.set_live(host), if self.persist { self.persist(host) } else { Ok(()) })
            .map(drop)
    }
}

impl Sysctl {
    fn thing(&self) -> Thing {
        Thing::named("kernel parameter", relative_path(&self.key.0).replace('/', "."))
    }

    fn value(&self) -> &str {
        self.value.as_ref().map_or("", |value| &value.0)
    }

    fn set_live(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (key, value, relative) = (&self.key, self.value(), relative_path(&self.key.0));
        let path = quote(format!("/proc/sys/{relative}"));
        let output = host.output(format!("sysctl {relative}"), format!(
            "if [ -f {path} ]; then if [ -w {path} ]; then printf w; else printf r; fi; cat {path}; fi"
        ))?;
        // Such as `vm.drop_caches`, which is an order more than a setting.
        let is_write_only = output.status != 0 && output.stdout == b"w";
        if !is_write_only {
            output.succeeded(&format!("reading {key}"))?;
        }
        let text = output.text();
        let Some((access, found)) = text.split_at_checked(1) else {
            if self.ignore_missing {
                host.wait_for_commands();
                return Ok(());
            }
            return Err(Stop::error(format!("the kernel has no parameter `{key}`")));
        };
        let old = VALUES.get(host, &relative).unwrap_or_else(|| spaced(found.as_bytes()));
        if self.is_met_by(&old) && !is_write_only {
            return Ok(());
        }
        host.only_root_may("set kernel parameters")?;
        if access != "w" {
            return Err(Stop::error(format!("`{key}` is read-only on this host")));
        }
        if !is_write_only {
            let args = |value: &str| Map::new().with("key", &*key.0).with("value", value);
            let [back, as_left] = [&old, value].map(|value| call("server.sysctl", args(value)));
            host.undone_by(Inverse::new(self.thing(), back).while_as(as_left));
        }
        host.reason(match is_write_only {
            true => Change::from(Verb::Write).to(value).because(Why::Unreadable),
            false => Change { from: Some(old), ..Change::from(Verb::Set).to(value) },
        });
        // A shell's own `printf` would not say why the kernel refuses.
        host.commands().run_with_input(format!("cat > {path}"), format!("{value}\n").into_bytes());
        VALUES.set(host, &relative, value.to_owned());
        Ok(())
    }

    /// The value, if this line sets the key. A `-` before a key means that errors are ignored.
    fn value_in(&self, line: &[u8]) -> Option<String> {
        let (key, value) = line.split_once_str("=")?;
        let key = key.trim_ascii().to_str().ok()?.trim_start_matches('-');
        (relative_path(key) == relative_path(&self.key.0)).then(|| spaced(value))
    }

    fn edit_file(&self, host: &mut Host<'_>, path: &HostPath) -> Result<(), Stop> {
        let place = host.paths().locate_to_write(path, Follow::Yes, Prefetch::Contents)?;
        let old = host.paths().contents_or_empty(&place)?;
        let wanted = [&self.key.0, self.value()].join(if self.compact { "=" } else { " = " });
        let mut file = Lines::parse(&old).map_err(|error| error.context(&place.path))?;
        if !self.present {
            file.lines.retain(|line| self.value_in(line.text).is_none());
        } else if file.lines.iter().all(|line| self.value_in(line.text).is_none()) {
            let end = file.lines.len();
            file.splice(end..end, [wanted.as_bytes()]);
        }
        let differs = |value: String| !self.is_met_by(&value) || !is_same(&value, self.value());
        for line in &mut file.lines {
            if self.value_in(line.text).is_some_and(differs) {
                line.text = wanted.as_bytes();
            }
        }
        let new = file.into_bytes();
        if *new == *old {
            return Ok(());
        }
        let verb = if self.present { Verb::Set } else { Verb::Remove };
        host.files().ensure_parents(&place, &Attributes::default(), true)?;
        host.files().edit_file(&place, new, verb.the("key"))
    }

    /// `real` is where `path` leads.
    fn edit_boot_file(
        &self,
        host: &mut Host<'_>,
        boot: &mut Boot,
        path: &HostPath,
        real: &HostPath,
    ) -> Result<(), Stop> {
        self.edit_file(host, path)?;
        if let Some(hidden) = boot.add(path, real).filter(|_| self.present) {
            host.reason(Verb::Hide.named(&hidden.path));
        }
        Ok(())
    }

    /// Writes `persist_file`, and makes sure that a boot ends with what it says.
    fn persist(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if !self.check_boot {
            return self.edit_file(host, &self.persist_file);
        }
        let (mut boot, Place { path: own, .. }) = together!(
            Boot::read(host),
            host.paths().consult(&self.persist_file, Follow::Yes, Prefetch::Contents)
        )?;
        self.edit_boot_file(host, &mut boot, &self.persist_file, &own)?;
        let (stand_in, is_read) = (HostPath::new(STAND_IN), boot.reads(&own));
        let needs_stand_in = !is_read && sysctl_boot::seems_read(&self.persist_file);
        let sets_key =
            |text: &str| text.lines().rev().find_map(|line| self.value_in(line.as_bytes()));
        let is_stood_in =
            boot.files.iter().any(|file| file.path == stand_in && sets_key(&file.text).is_some());
        // Once the stand-in has the key it is kept in step, even if a link now leads to the main file.
        if needs_stand_in || is_stood_in && self.persist_file == HostPath::new(MAIN_FILE) {
            let before = host.trace.actions.len();
            self.edit_boot_file(host, &mut boot, &stand_in, &stand_in)?;
            if host.trace.actions.len() > before && !is_read {
                host.reaches(Grant::Write, STAND_IN, "the boot does not read `persist_file`");
                host.reason(Note::NotReadAtBoot { path: self.persist_file.to_string() });
            }
        } else if self.present && !is_read {
            let warning = Diagnostic::new(format!("the boot does not read {}", self.persist_file));
            let hint = format!("unless something else loads it, name a `.conf` file in {FOLDER}");
            host.warn(warning.hint(hint));
            return Ok(());
        }
        let is_ours = |file: &&File| file.real == own || file.path == stand_in && !is_read;
        let later = boot.files.iter().rev().take_while(|file| !is_ours(file));
        let last = later.filter_map(|file| Some((file, sets_key(&file.text)?))).next();
        let Some((File { real, .. }, value)) =
            last.filter(|it| self.present && !self.is_met_by(&it.1))
        else {
            return Ok(());
        };
        let problem = format!("{real} sets {} to {value}, and is read later at boot", self.key);
        let hint = match real.bytes().starts_with(b"/etc/") {
            true => "make that file the `persist_file`, or remove its line in an earlier step",
            false => &format!(
                "give `persist_file` a name that sorts after it, such as {FOLDER}/zz-local.conf"
            ),
        };
        Err(Diagnostic::new(problem).hint(hint).into())
    }

    fn is_met_by(&self, found: &str) -> bool {
        is_same(self.value(), found)
    }
}

/// Whether writing `wanted` leaves a parameter that holds `found` as it is. The kernel prints
/// numbers in decimal, and sets of them as ranges. Fewer numbers than it holds set only the first.
fn is_same(wanted: &str, found: &str) -> bool {
    let numbers = |text: &str| text.split(' ').map(number).collect::<Option<Vec<i128>>>();
    let is_list = |text: &str| text.contains([',', '-']);
    wanted == found
        || numbers(wanted)
            .zip(numbers(found))
            .is_some_and(|(wanted, found)| found.starts_with(&wanted))
        || is_list(wanted) && set(wanted).is_some_and(|wanted| Some(wanted) == set(found))
}

fn number(text: &str) -> Option<i128> {
    match (text.strip_prefix("0x").or(text.strip_prefix("0X")), text.starts_with('0')) {
        (Some(hex), _) => i128::from_str_radix(hex, 16).ok(),
        (None, is_octal) => i128::from_str_radix(text, if is_octal { 8 } else { 10 }).ok(),
    }
}

/// Of a list like `8080,9000-9002`.
fn set(text: &str) -> Option<BTreeSet<u16>> {
    let range = |item: &str| {
        let (from, to) = item.split_once('-').unwrap_or((item, item));
        Some(from.parse::<u16>().ok()?..=to.parse().ok()?).filter(|range| !range.is_empty())
    };
    Some(text.split(',').map(range).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_equals_what_the_kernel_prints_for_it() {
        for (wanted, found) in
            [("0x10", "16"), ("010", "8"), ("4", "4 4 1 7"), ("9,1,2,3", "1-3,9")]
        {
            assert!(super::is_same(wanted, found), "{wanted}");
        }
        for (wanted, found) in [("010", "10"), ("4 5", "4"), ("", "0"), ("1,2", "1-3"), ("-1", "1")]
        {
            assert!(!super::is_same(wanted, found), "{wanted}");
        }
    }

    #[test]
    fn an_interface_with_a_dot_can_be_spelt_both_ways() {
        for key in ["net.ipv4.conf.eth0/10.forwarding", "net/ipv4/conf/eth0.10/forwarding"] {
            assert_eq!(super::relative_path(key), "net/ipv4/conf/eth0.10/forwarding");
        }
    }
}
