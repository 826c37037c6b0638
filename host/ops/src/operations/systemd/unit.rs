//! What systemd knows of a unit, and what the files of earlier steps will make of it.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use plan_core::shell::quote;
use plan_core::text;

use super::manager::{Manager, ROOTS, changed_files};
use super::wiring::Wiring;
use crate::HostPath;
use crate::model::{Follow, Host, Kind, Prefetch, Stop, Topic};
use crate::operations::service::Activity;

/// The unit that each alias names, once a step has enabled it.
pub const ALIASES: Topic<String> = Topic::new("unit alias");

const TYPES: [&str; 11] = [
    "service",
    "socket",
    "timer",
    "target",
    "path",
    "mount",
    "automount",
    "swap",
    "slice",
    "scope",
    "device",
];

/// systemd loads no template, so a template is asked about through this instance of it.
const ANY_INSTANCE: &str = "@plan-probe.";

pub struct Unit {
    /// Its main name, where it was asked for by an alias.
    pub id: String,
    pub load: String,
    pub active: String,
    /// As `systemctl is-enabled` says it.
    pub enablement: String,
    pub can_reload: bool,
    pub is_stale: bool,
    pub wiring: Wiring,
    file: String,
}

/// Without a type, a unit is a service.
pub fn full_name(name: &str) -> String {
    let has_type = name.rsplit_once('.').is_some_and(|(_, suffix)| TYPES.contains(&suffix));
    if has_type { name.to_owned() } else { format!("{name}.service") }
}

/// `getty@.service` for `getty@tty1.service`, and for itself.
pub fn template_of(name: &str) -> Option<String> {
    let ((prefix, _), (_, suffix)) = name.split_once('@').zip(name.rsplit_once('.'))?;
    Some(format!("{prefix}@.{suffix}"))
}

pub fn is_template(name: &str) -> bool {
    template_of(name).is_some_and(|template| template == name)
}

pub fn file_name(path: &HostPath) -> String {
    text::from_bytes(path.components().next_back().unwrap_or_default())
}

/// The values of `key` in lines of `key=value`.
pub fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix('='))
}

impl Unit {
    pub fn activity(&self) -> Activity {
        match self.active.as_str() {
            "active" | "reloading" | "refreshing" => Activity::Up,
            "inactive" | "failed" => Activity::Down,
            _ => Activity::Between,
        }
    }

    pub fn is_missing(&self) -> bool {
        self.load == "not-found"
    }

    /// The names that its file may have: its own, and for an instance its template's.
    pub fn file_names(&self) -> Vec<String> {
        let template = template_of(&self.id).filter(|template| *template != self.id);
        std::iter::once(self.id.clone()).chain(template).collect()
    }

    /// Its file and its drop-ins, with those of earlier steps. They are read by name, and the first of a name hides the rest.
    pub fn texts(&self, host: &mut Host<'_>) -> Result<Vec<String>, Stop> {
        let folders: Vec<String> =
            self.file_names().iter().map(|name| format!("{name}.d")).collect();
        let is_drop_in = |path: &&HostPath| {
            path.bytes().contains_str("/systemd/")
                && path.bytes().ends_with(b".conf")
                && folders.contains(&file_name(&path.parent()))
        };
        let written: Vec<HostPath> =
            host.changed_paths().map(|(path, _)| path).filter(is_drop_in).cloned().collect();
        let mut texts: BTreeMap<String, String> = BTreeMap::new();
        for path in &written {
            let place = host.paths().consult(path, Follow::Yes, Prefetch::Contents)?;
            if let Some(Kind::File(_)) = place.kind() {
                let text = host.paths().contents(&place)?;
                texts.insert(file_name(path), text.to_str_lossy().into_owned());
            }
        }
        for (path, text) in
            self.wiring.drop_ins.iter().filter(|(path, _)| host.paths().is_untouched(path))
        {
            texts.entry(file_name(path)).or_insert_with(|| text.clone());
        }
        Ok([self.wiring.main_text.clone()].into_iter().chain(texts.into_values()).collect())
    }

    /// Takes it for what a generator will make of `source`, once systemd has read its files again.
    pub fn generate(&mut self, source: Option<HostPath>) {
        (self.load, self.enablement) = ("loaded".to_owned(), "generated".to_owned());
        (self.is_stale, self.wiring.source) = (true, source);
    }
}

impl Manager {
    /// The unit as the host has it now.
    pub fn read(self, host: &mut Host<'_>, name: &str) -> Result<Unit, Stop> {
        let name = full_name(name);
        let is_template = is_template(&name);
        let asked = if is_template { name.replacen("@.", ANY_INSTANCE, 1) } else { name };
        let (_, output, wiring) = together!(
            host.commands().program("systemctl"),
            host.output(format!("systemd.unit {} {asked}", self.kind()), self.probe(&asked)),
            self.read_wiring(host, &asked, is_template)
        )?;
        let text = output.text();
        let property = |key: &str| values(&text, key).next().unwrap_or_default().to_owned();
        if property("LoadState").is_empty() {
            return Err(self.unanswered(host, output));
        }
        let (known, file) = (property("DropInPaths"), property("FragmentPath"));
        let has_new_file = values(&text, "DropIn").any(|name| !known.contains(&format!("/{name}")))
            || property("Overridden") == "yes" && !file.starts_with("/run/");
        let id = property("Id");
        Ok(Unit {
            id: if is_template { id.replacen(ANY_INSTANCE, "@.", 1) } else { id },
            load: property("LoadState"),
            active: property("ActiveState"),
            enablement: property("Enablement"),
            can_reload: property("CanReload") == "yes",
            is_stale: property("NeedDaemonReload") == "yes"
                || wiring.has_newer_source
                || has_new_file && property("LoadState") == "loaded",
            wiring,
            file,
        })
    }

    /// Unlike `UnitFileState`, `is-enabled` is never stale, and knows init scripts too. The files
    /// are listed because `NeedDaemonReload` misses a first drop-in, and a copy that is new in `/etc`.
    fn probe(self, name: &str) -> String {
        let (systemctl, name) = (self.systemctl(), quote(name));
        let (own, kind) = match self.user_mode {
            true => (r#""$HOME"/.config/systemd/user"#, "user"),
            false => ("/etc/systemd/system", "system"),
        };
        let folders = ROOTS.map(|root| format!("{root}/{kind}")).join(" ");
        format!(
            r#"( s=$({systemctl} show -p Id,LoadState,ActiveState,CanReload,NeedDaemonReload,FragmentPath,DropInPaths -- {name}) || exit
get() {{ printf '%s\n' "$s" | sed -n "s/^$1=//p"; }}; id=$(get Id)
printf '%s\nEnablement=%s\n' "$s" "$({systemctl} is-enabled -- "$id" 2>/dev/null)"
[ ! -f {own}/"$id" ] || [ {own}/"$id" -ef "$(get FragmentPath)" ] || echo Overridden=yes
for d in {own} {folders}; do for f in "$d/$id.d"/*.conf "$d/${{id%%@*}}@.${{id##*.}}.d"/*.conf; do
case $f in "$d/$id@"*) ;; *) [ ! -s "$f" ] || printf 'DropIn=%s\n' "${{f##*/}}"; esac; done; done )"#
        )
    }

    /// The unit as earlier steps leave it.
    pub fn predict(self, host: &mut Host<'_>, name: &str) -> Result<Unit, Stop> {
        let (unit, main) = self.predict_named(host, name)?;
        match main {
            Some(main) => Ok(self.predict_named(host, &main)?.0),
            None => Ok(unit),
        }
    }

    /// Also gives the unit that `name` will be an alias of, if it will be one.
    fn predict_named(
        self,
        host: &mut Host<'_>,
        name: &str,
    ) -> Result<(Unit, Option<String>), Stop> {
        let mut unit = self.read(host, name)?;
        let is_rewritten = !changed_files(host, Some(&unit)).is_empty();
        if !is_rewritten && !unit.is_stale && !unit.is_missing() {
            return Ok((unit, None));
        }
        // A drop-in may bring the `ExecReload`, so only apply can tell that there is none.
        unit.can_reload = true;
        let (folders, mut places) = (self.folders(host)?, Vec::new());
        for name in unit.file_names() {
            let paths = folders.iter().map(|folder| folder.join(&name));
            places.extend(
                paths.map(|path| host.paths().consult(&path, Follow::Yes, Prefetch::Contents)),
            );
        }
        for place in places {
            let place = place?;
            let text = match place.kind() {
                None => continue,
                Some(Kind::File(_)) => host.paths().contents(&place)?,
                Some(_) => Vec::new().into(),
            };
            let real_name = file_name(&place.path);
            if folders.contains(&place.path.parent())
                && !real_name.contains('@')
                && real_name != unit.id
            {
                return Ok((unit, Some(real_name)));
            }
            unit.is_stale |= unit.is_missing() && host.paths().is_untouched(&place.path);
            // An empty file masks a unit, as a link to /dev/null does.
            unit.load = if text.is_empty() { "masked" } else { "loaded" }.to_owned();
            if unit.enablement != "enabled" {
                // Its `[Install]` will tell whether it is more than that.
                unit.enablement = "static".to_owned();
            }
            unit.wiring.main_text = text.to_str_lossy().into_owned();
            return Ok((unit, None));
        }
        // A generator's unit has its file elsewhere.
        if folders.contains(&HostPath::new(&unit.file).parent()) {
            unit.load = "not-found".to_owned();
        }
        if unit.is_missing() {
            let key = self.key(host, &unit.id)?;
            if let Some(main) = ALIASES.get(host, &key) {
                return Ok((unit, Some(main)));
            }
            self.predict_generated(host, &mut unit)?;
        }
        Ok((unit, None))
    }
}
