//! What systemd knows of a unit, and what the unit files of earlier steps will make of it.

use bstr::ByteSlice;
use plan_core::Value;
use plan_core::shell::quote;

use crate::HostPath;
use crate::model::{Follow, Host, Kind, Stop, Want};
use crate::operations::server::shared::service::Activity;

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

/// In the order in which systemd looks. Each has a `system` and a `user` folder.
const ROOTS: [&str; 5] =
    ["/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd", "/lib/systemd"];

#[derive(Clone, Copy)]
pub struct Manager {
    pub user_mode: bool,
}

pub struct Unit {
    /// Its main name, where it was asked for by an alias.
    pub id: String,
    pub load: String,
    pub active: String,
    /// As `systemctl is-enabled` says it.
    pub enablement: String,
    pub can_reload: bool,
    is_stale: bool,
    file: String,
}

impl Unit {
    pub fn activity(&self) -> Activity {
        match self.active.as_str() {
            "active" | "reloading" | "refreshing" => Activity::Up,
            "inactive" | "failed" => Activity::Down,
            _ => Activity::Between,
        }
    }

    /// The names that its file may have: its own, and for an instance its template's.
    fn file_names(&self) -> Vec<String> {
        let parts = self.id.split_once('@').zip(self.id.rsplit_once('.'));
        let template = parts.map(|((prefix, _), (_, suffix))| format!("{prefix}@.{suffix}"));
        std::iter::once(self.id.clone()).chain(template).collect()
    }
}

impl Manager {
    pub fn systemctl(self) -> &'static str {
        match self.user_mode {
            // sudo and su start no session, so nothing has said where the user's manager listens.
            true => "XDG_RUNTIME_DIR=/run/user/$(id -u) systemctl --user",
            false => "systemctl",
        }
    }

    pub fn require_access(self, host: &mut Host<'_>) -> Result<(), Stop> {
        if self.user_mode { Ok(()) } else { host.only_root_may("manage the system's units") }
    }

    /// Tells one manager's units from another's in the keys of assumed state.
    pub fn scope(self, host: &mut Host<'_>) -> Result<String, Stop> {
        let user = &host.identity()?.user;
        Ok(if self.user_mode { format!("systemd/{user}") } else { "systemd".to_owned() })
    }

    /// The unit as the host has it now.
    pub fn read(self, host: &mut Host<'_>, name: &str) -> Result<Unit, Stop> {
        let has_type = name.rsplit_once('.').is_some_and(|(_, suffix)| TYPES.contains(&suffix));
        let name = if has_type { name.to_owned() } else { format!("{name}.service") };
        let output = host.output(self.probe(&name));
        host.program("systemctl")?;
        let text = output?.succeeded("systemctl")?;
        let property = |key: &str| {
            let mut pairs = text.lines().filter_map(|line| line.split_once('='));
            pairs.find(|(name, _)| *name == key).map_or("", |(_, value)| value).to_owned()
        };
        if property("LoadState").is_empty() {
            return Err(Stop::error(format!("systemd is not running, so {name} cannot be read")));
        }
        let (known, file) = (property("DropInPaths"), property("FragmentPath"));
        let mut drop_ins = text.lines().filter_map(|line| line.strip_prefix("DropIn="));
        let has_new_file = drop_ins.any(|name| !known.contains(&format!("/{name}")))
            || property("Overridden") == "yes" && !file.starts_with("/run/");
        Ok(Unit {
            id: property("Id"),
            load: property("LoadState"),
            active: property("ActiveState"),
            enablement: property("Enablement"),
            can_reload: property("CanReload") == "yes",
            is_stale: property("NeedDaemonReload") == "yes"
                || has_new_file && property("LoadState") == "loaded",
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

    /// The unit as the files of earlier steps leave it.
    pub fn predict(self, host: &mut Host<'_>, name: &str) -> Result<Unit, Stop> {
        let mut unit = self.read(host, name)?;
        let is_rewritten = !changed_files(host, Some(&unit)).is_empty();
        if !is_rewritten && !unit.is_stale && unit.load != "not-found" {
            return Ok(unit);
        }
        // A drop-in may bring the `ExecReload`, so only apply can tell that there is none.
        unit.can_reload = true;
        let (folders, mut places) = (self.folders(host)?, Vec::new());
        for name in unit.file_names() {
            let paths = folders.iter().map(|folder| folder.join(&name));
            places.extend(paths.map(|path| host.locate(&path, Follow::Yes, Want::Contents)));
        }
        for place in places {
            let place = place?;
            let text = match place.kind() {
                None => continue,
                Some(Kind::File(_)) => host.contents(&place)?,
                Some(_) => Vec::new().into(),
            };
            unit.is_stale |= unit.load == "not-found" && host.is_untouched(&place.path);
            // An empty file masks a unit, as a link to /dev/null does.
            unit.load = if text.is_empty() { "masked" } else { "loaded" }.to_owned();
            if unit.enablement != "enabled" {
                let keys = ["WantedBy", "RequiredBy", "UpheldBy", "Alias"];
                let installs =
                    |line: &[u8]| keys.iter().any(|key| line.trim_ascii().starts_with_str(key));
                let state = if text.lines().any(installs) { "disabled" } else { "static" };
                unit.enablement = state.to_owned();
            }
            return Ok(unit);
        }
        // A generator's unit has its file elsewhere.
        if folders.contains(&HostPath::new(&unit.file).parent()) {
            unit.load = "not-found".to_owned();
        }
        Ok(unit)
    }

    fn folders(self, host: &mut Host<'_>) -> Result<Vec<HostPath>, Stop> {
        let own = host.identity()?.home.join(".config/systemd/user");
        let kind = if self.user_mode { "user" } else { "system" };
        let shared = ROOTS.iter().map(|root| HostPath::new(root).join(kind));
        Ok(self.user_mode.then_some(own).into_iter().chain(shared).collect())
    }

    /// Whether systemd will by now hold an older definition than the unit's files do.
    /// `decides` says that the step's verdict turns on the answer.
    pub fn is_stale(self, host: &mut Host<'_>, unit: &Unit, decides: bool) -> Result<bool, Stop> {
        let mut changed = changed_files(host, Some(unit));
        // systemd keeps no definition of a unit that is not in use.
        if unit.active == "inactive" && unit.enablement != "enabled" {
            changed.clear();
        }
        if changed.is_empty() && !unit.is_stale {
            return Ok(false);
        }
        let key = self.reload_key(host)?;
        let seen = if decides {
            host.assumed(&key)
        } else {
            host.foreseen(&key).and_then(|(_, seen)| seen)
        };
        Ok(match seen {
            Some(Value::List(seen)) => changed.iter().any(|file| !seen.contains(file)),
            _ => true,
        })
    }

    pub fn reload(self, host: &mut Host<'_>) -> Result<(), Stop> {
        host.reason("reload the unit files");
        host.run(format!("{} daemon-reload", self.systemctl()));
        self.note_reload(host)
    }

    /// States that this step makes systemd read its unit files.
    pub fn note_reload(self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (key, seen) = (self.reload_key(host)?, changed_files(host, None));
        host.assume(key, Value::List(seen));
        Ok(())
    }

    fn reload_key(self, host: &mut Host<'_>) -> Result<String, Stop> {
        Ok(format!("daemon-reload:{}", self.scope(host)?))
    }
}

/// A word for each unit file and drop-in that earlier steps change, which differs with its content.
fn changed_files(host: &Host<'_>, of: Option<&Unit>) -> Vec<Value> {
    let names = of.map(Unit::file_names);
    let matters = |path: &HostPath| {
        let is_named = |name: &String| {
            path.bytes().ends_with_str(format!("/{name}"))
                || path.bytes().contains_str(format!("/{name}.d/"))
        };
        path.bytes().contains_str("/systemd/")
            && names.as_ref().is_none_or(|names| names.iter().any(is_named))
    };
    let files = host.changed_paths().filter(|(path, _)| matters(path));
    files
        .map(|(path, node)| match node.map(|node| &node.kind) {
            Some(Kind::File(body)) => format!("{path} {:?}", body.digest()).into(),
            other => format!("{path} {other:?}").into(),
        })
        .collect()
}
