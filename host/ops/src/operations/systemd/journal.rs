//! Shell text that shows, on stderr, what a unit had to say before a step failed.

use plan_core::shell::quote;
use plan_core::{Step, Value};

use super::manager::{BOOTED, Manager};
use super::unit::full_name;

/// An error shows the last 20 lines of a command, which this many units share.
const MOST_UNITS: usize = 2;
const LINES: usize = 16;

/// How many of the earlier steps' units are looked at.
const MOST_SUSPECTS: usize = 10;

/// systemd has such lines for each process of each session when sshd restarts, which would bury the cause.
const LEFT_OVERS: &str =
    "remains running after unit stopped|Found left-over process|usually indicates unclean";

impl Manager {
    /// `unit` is a shell word.
    pub(super) fn journal(self, unit: &str, lines: impl std::fmt::Display) -> String {
        let field = if self.user_mode { "USER_UNIT" } else { "UNIT" };
        // `--unit` misses why a program could not be started, if its process ends before journald looks.
        format!(
            "{{ journalctl --sync 2>/dev/null; journalctl -q -n 500 --no-pager _SYSTEMD_{field}={unit} + {field}={unit} \
             | grep -vE '{LEFT_OVERS}' | tail -n {lines} >&2; }}"
        )
    }
}

/// The journals of the units that may be why a port did not open or close. These are the `earlier`
/// steps' units that are in trouble, or else their last and the host's failing services.
pub fn of_suspects(earlier: &[Step]) -> String {
    let mut suspects: Vec<String> = Vec::new();
    for suspect in earlier.iter().rev().filter_map(suspect) {
        if suspects.len() < MOST_SUSPECTS && !suspects.contains(&suspect) {
            suspects.push(suspect);
        }
    }
    let [system, user] = [false, true].map(|user_mode| Manager { user_mode });
    let lines = format!("$(({LINES} / n))");
    format!(
        r#"[ -d {BOOTED} ] || exit 1
show() {{ case $it in user/*) {user_ctl} show "$@" -- "${{it#*/}}" ;; *) systemctl show "$@" -- "${{it#*/}}" ;; esac 2>/dev/null; }}
set -f; set -- {suspects}; troubled=
for it; do
case $(show -p ActiveState,NRestarts) in *=failed* | *=activating* | *NRestarts=[1-9]*) troubled="$troubled $it" ;; esac
done
failing() {{ systemctl list-units --type=service --state=failed,auto-restart --full --plain --no-legend | sed 's/ .*//; s,^,system/,'; }}
if [ -n "$troubled" ]; then set -- $troubled; else set -- $1 $(failing) $2; fi
n=$#; [ $n -le {MOST_UNITS} ] || n={MOST_UNITS}
for it in $1 $2; do
id=$(show -p Id --value); id=${{id:-${{it#*/}}}}
printf 'the journal of %s:\n' "$id" >&2
case $it in user/*) {user_journal} ;; *) {system_journal} ;; esac
done"#,
        suspects = suspects.join(" "),
        user_ctl = user.systemctl(),
        user_journal = user.journal(r#""$id""#, &lines),
        system_journal = system.journal(r#""$id""#, &lines),
    )
}

/// A shell word like `system/app.service`, for a step that starts or stops a service.
fn suspect(step: &Step) -> Option<String> {
    if !["systemd.service", "server.service"].contains(&step.record.kind()) {
        return None;
    }
    let args = step.record.call().args;
    let is_set = |name: &str| args.get(name) == Some(&Value::Bool(true));
    let (manager, name) =
        (Manager { user_mode: is_set("user_mode") }, args.get("service")?.as_text()?);
    (!is_set("boot_only")).then(|| quote(format!("{}/{}", manager.kind(), full_name(name))))
}
