use bstr::ByteSlice;
use plan_core::shell::quote;
use plan_core::{Diagnostic, Value, text};

use crate::catalogue::Operation;
use crate::model::{Attributes, Body, Follow, Host, Kind, Stop, Want, WriteOptions};
use crate::operations::files::shared::lines::Lines;
use crate::schema::{Arg, Mismatch, Name, Type};
use crate::{HostPath, Sources};

const FOLDER: &str = "/etc/sysctl.d";
const MAIN_FILE: &str = "/etc/sysctl.conf";

fields! {
    /// Sets a kernel parameter now and, with `persist`, at every boot.
    ///
    /// The kernel gets the value first, so one that it rejects is not kept. The plan fails if a
    /// file in `/etc` that is read later at boot sets another value.
    pub struct Sysctl {
        /// Such as `net.ipv4.ip_forward`.
        key: Name => Sysctl,
        /// Text, an integer or a list of those, written as the kernel prints it back. It is needed
        /// unless `present` is false.
        value: Option<Setting> = None => Nothing,
        /// Keep it in `persist_file`, whose other lines stay.
        persist: bool = false => Nothing,
        /// The file that sets it at boot.
        persist_file: HostPath = HostPath::new("/etc/sysctl.d/99-plan.conf") => Write,
        /// With `false`, only remove the key from `persist_file`. The kernel keeps its value.
        present: bool = true => Nothing,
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
        if self.present && self.value.is_none() {
            return Err(Diagnostic::new("give a `value`, or set `present` to false"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.key.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if !self.present {
            return self.edit_file(host);
        }
        let live = self.set_live(host);
        if !self.persist {
            return live;
        }
        let (file, overridden) = (self.edit_file(host), self.refuse_if_overridden(host));
        live.and(file).and(overridden)
    }
}

impl Sysctl {
    fn value(&self) -> &str {
        self.value.as_ref().map_or("", |value| &value.0)
    }

    fn set_live(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (key, value, relative) = (&self.key, self.value(), relative_path(&self.key.0));
        let (path, assumption) =
            (quote(format!("/proc/sys/{relative}")), format!("sysctl:{relative}"));
        let output = host.output(format!(
            "if [ -f {path} ]; then if [ -w {path} ]; then printf w; else printf r; fi; cat {path}; fi"
        ));
        host.identity()?;
        let text = output?.succeeded(&format!("reading {key}"))?;
        let Some((access, found)) = text.split_at_checked(1) else {
            return Err(Stop::error(format!("the kernel has no parameter `{key}`")));
        };
        let old = match host.assumed(&assumption) {
            Some(Value::Text(assumed)) => assumed,
            _ => spaced(found.as_bytes()),
        };
        if old == *value {
            return Ok(());
        }
        host.only_root_may("set kernel parameters")?;
        if access != "w" {
            return Err(Stop::error(format!("`{key}` is read-only on this host")));
        }
        host.reason(format!("{old} → {value}"));
        // A shell's own `printf` would not say why the kernel refuses.
        host.run_with_input(format!("cat > {path}"), format!("{value}\n").into_bytes());
        host.assume(assumption, value);
        Ok(())
    }

    /// The value, if this line sets the key. A `-` before a key means that errors are ignored.
    fn value_in(&self, line: &[u8]) -> Option<String> {
        let (key, value) = line.split_once_str("=")?;
        let key = key.trim_ascii().to_str().ok()?.trim_start_matches('-');
        (relative_path(key) == relative_path(&self.key.0)).then(|| spaced(value))
    }

    fn edit_file(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let place = host.locate_to_write(&self.persist_file, Follow::Yes, Want::Contents)?;
        let old = if place.node.is_some() { host.contents(&place)? } else { Vec::new().into() };
        let wanted = format!("{} = {}", self.key, self.value());
        let mut file = Lines::parse(&old).map_err(|error| error.context(&place.path))?;
        if !self.present {
            file.lines.retain(|line| self.value_in(line.text).is_none());
        } else if file.lines.iter().all(|line| self.value_in(line.text).is_none()) {
            let end = file.lines.len();
            file.splice(end..end, [wanted.as_bytes()]);
        }
        for line in &mut file.lines {
            if self.value_in(line.text).is_some_and(|value| value != self.value()) {
                line.text = wanted.as_bytes();
            }
        }
        let new = file.into_bytes();
        if *new == *old {
            return Ok(());
        }
        let what = if self.present { "set the key" } else { "remove the key" };
        let options = WriteOptions { edit: Some(what), ..WriteOptions::default() };
        host.ensure_parents(&place, &Attributes::default(), true)?;
        host.ensure_file(&place, Body::bytes(new), &Attributes::default(), options)
    }

    /// Files are read in the order of their names, and `/etc/sysctl.conf` last.
    fn refuse_if_overridden(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if self.persist_file.parent() != HostPath::new(FOLDER) {
            return Ok(());
        }
        let folder = host.locate(&HostPath::new(FOLDER), Follow::Yes, Want::Nothing)?;
        let mut later = match folder.kind() {
            Some(Kind::Directory) => host.children(&folder.path)?,
            _ => Vec::new(),
        };
        later.retain(|path| *path > self.persist_file && path.bytes().ends_with(b".conf"));
        later.push(HostPath::new(MAIN_FILE));
        let files: Vec<_> = later.iter().map(|path| host.contents_if_any(path)).collect();
        if files.iter().any(|file| matches!(file, Err(Stop::Need))) {
            return Err(Stop::Need);
        }
        // A link to /dev/null, say, sets nothing.
        let last = later.iter().zip(files).rev().find_map(|(path, file)| {
            Some((path, file.ok()??.lines().rev().find_map(|line| self.value_in(line))?))
        });
        if let Some((path, value)) = last.filter(|(_, value)| *value != self.value()) {
            let problem = format!("{path} sets {} to {value}, and is read later at boot", self.key);
            let hint = "make that file the `persist_file`, or remove its line in an earlier step";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_interface_with_a_dot_can_be_spelt_both_ways() {
        for key in ["net.ipv4.conf.eth0/10.forwarding", "net/ipv4/conf/eth0.10/forwarding"] {
            assert_eq!(super::relative_path(key), "net/ipv4/conf/eth0.10/forwarding");
        }
    }
}
