//! What ties a unit to other units, to its files, and to the boot.

use plan_core::shell::{quote, without_comments};

use super::manager::{Manager, ROOTS};
use super::ties::{self, SETTINGS, Ties};
use super::unit::values;
use crate::HostPath;
use crate::model::{Host, Stop};

/// The properties that list the units which stop when this one does.
const DEPENDANTS: [&str; 5] =
    ["RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo"];

#[derive(Default)]
pub struct Wiring {
    /// The file that a generator makes it from.
    pub source: Option<HostPath>,
    pub has_newer_source: bool,
    /// Of a socket: it starts a service for each connection.
    pub accepts: bool,
    pub triggers: Vec<String>,
    pub triggered_by: Vec<String>,
    /// The units that stop when it does.
    pub dependants: Vec<String>,
    /// Those that its files do not spell out, such as a link in its `.wants` folder.
    pub implied_ties: Ties,
    /// At least the `[Unit]` and `[Install]` of its file, and of each drop-in.
    pub main_text: String,
    pub drop_ins: Vec<(HostPath, String)>,
    /// The links to it that last, those that last until the next boot, and those of generators.
    pub links: Vec<HostPath>,
    pub runtime_links: Vec<HostPath>,
    pub generated_links: Vec<HostPath>,
}

impl Wiring {
    fn parse(text: &str) -> Wiring {
        let names = |keys: &[&str]| -> Vec<String> {
            let lists = keys.iter().flat_map(|key| values(text, key));
            lists.flat_map(str::split_whitespace).map(unquote).collect()
        };
        let paths = |key: &str| -> Vec<HostPath> {
            values(text, key).filter(|path| !path.is_empty()).map(HostPath::new).collect()
        };
        let mut wiring = Wiring {
            source: paths("SourcePath").pop(),
            has_newer_source: values(text, "NewerSource").next().is_some(),
            accepts: names(&["Accept"]) == ["yes"],
            triggers: names(&["Triggers"]),
            triggered_by: names(&["TriggeredBy"]),
            dependants: names(&DEPENDANTS),
            links: paths("Link"),
            runtime_links: paths("RuntimeLink"),
            generated_links: paths("GeneratedLink"),
            ..Wiring::default()
        };
        // systemd lists them in no fixed order.
        wiring.dependants.sort();
        wiring.triggered_by.sort();
        for line in text.lines() {
            if let Some(path) = line.strip_prefix("DropIn=") {
                wiring.drop_ins.push((HostPath::new(path), String::new()));
            } else if let Some(line) = line.strip_prefix('|') {
                let last = wiring.drop_ins.last_mut().map(|(_, text)| text);
                *last.unwrap_or(&mut wiring.main_text) += &format!("{line}\n");
            }
        }
        let shown = |key: &str| -> Ties {
            names(&[key]).iter().flat_map(|name| ties::of(key, name)).collect()
        };
        let texts = wiring.drop_ins.iter().map(|(_, text)| text).chain([&wiring.main_text]);
        let declared = ties::declared(values(text, "Id").next().unwrap_or_default(), texts);
        let shown = SETTINGS.iter().flat_map(|(key, _)| shown(key));
        wiring.implied_ties = shown.filter(|tie| !declared.contains(tie)).collect();
        wiring
    }
}

/// In a list, `systemctl show` quotes a name that has a backslash.
fn unquote(name: &str) -> String {
    match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(name) => name.replace(r"\\", r"\"),
        None => name.to_owned(),
    }
}

impl Manager {
    /// `is_template` says that `name` only stands in for its template.
    pub(super) fn read_wiring(
        self,
        host: &mut Host<'_>,
        name: &str,
        is_template: bool,
    ) -> Result<Wiring, Stop> {
        let (systemctl, kind, name) = (self.systemctl(), self.kind(), quote(name));
        let (own, runtime) = match self.user_mode {
            true => (
                r#""$HOME"/.config/systemd/user "$HOME"/.local/share/systemd/user"#,
                "/run/user/$(id -u)/systemd",
            ),
            false => ("", "/run/systemd"),
        };
        let shared = ROOTS.map(|root| format!("{root}/{kind}")).join(" ");
        let ties = [&DEPENDANTS[..], &SETTINGS.map(|(key, _)| key)].concat().join(",");
        let script = format!(
            "( manager() {{ {systemctl} \"$@\"; }}; name={name} is_template={is_template} kind={kind} runtime={runtime} ties={ties}\nset -- {own} {shared}\n{} )",
            without_comments(include_str!("wiring.sh"))
        );
        let output =
            host.output_if_known(format!("systemd.wiring {kind} {name} {is_template}"), script)?;
        Ok(output.map(|output| Wiring::parse(&output.text())).unwrap_or_default())
    }
}
