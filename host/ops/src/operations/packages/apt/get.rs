//! Running apt-get, for real or as a dry run.

use plan_core::shell::quote;
use plan_core::{Diagnostic, Verb};

use super::dpkg::wait_for_unholding;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::command::{patiently, stdout_of};
use crate::operations::packages::shared::transaction::{PackageChange, Preview};
use crate::probe::Output;
use crate::schema::Seconds;

/// Even a dry run would write apt's caches and its planner's log.
const READ_ONLY: &str =
    "-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Dir::Log::Planner=";

/// Without it, a name with a dot that matches no package is tried as a regular expression.
const EXACT_NAMES: &str = "-o APT::Cmd::Pattern-Only=true";

/// `LANGUAGE` and not `LC_ALL`, which a package such as PostgreSQL would take for the host's locale.
/// Where nobody can be asked, needrestart would restart services that the plan never showed.
const UNATTENDED: &str = "LANGUAGE=C DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none \
    APT_LISTBUGS_FRONTEND=none UCF_FORCE_CONFFOLD=1 NEEDRESTART_SUSPEND=1 NEEDRESTART_MODE=l \
    PATH=\"$PATH:/usr/sbin:/sbin\"";

/// Prints a dry run's `$said`, and then `Down NAME` for each package that it gives an older version.
const DOWNGRADES: &str = r#"printf '%s\n' "$said"
printf '%s\n' "$said" | sed -n 's/^Inst \([^ ]*\) \[\([^]]*\)\] (\([^ ]*\) .*/\1 \2 \3/p' |
while read -r name old new; do ! dpkg --compare-versions "$new" lt "$old" || echo "Down $name"; done"#;

/// Runs one of apt's tools once its lock is free. apt's own message says who holds it.
pub fn when_unlocked(command: &str, timeout: Seconds) -> String {
    let busy = r"^E: Could not get lock\|^dpkg: error: .*locked by another process";
    patiently(&format!("{UNATTENDED} {command}"), busy, timeout)
}

/// apt-get may remove nothing unless `shown` has a removal.
pub fn command(arguments: &str, shown: &[PackageChange], timeout: Seconds) -> String {
    let guard = if shown.iter().any(PackageChange::removes) { "" } else { " --no-remove" };
    let keep = "-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold";
    when_unlocked(&format!("apt-get -qy{guard} {EXACT_NAMES} {keep} {arguments}"), timeout)
}

/// Whether any source offers a real package of this name.
pub fn has_candidate(host: &mut Host<'_>, name: &str) -> Result<bool, Stop> {
    let show =
        format!("apt-cache {READ_ONLY} {EXACT_NAMES} --no-all-versions show {}", quote(name));
    let output = host.output(format!("apt.candidate {name}"), show)?;
    // Without one it prints no record, and its status is 0 or 100 by its version.
    Ok(output.status != 100 && stdout_of(output, "apt-cache")?.starts_with("Package:"))
}

pub fn preview(host: &mut Host<'_>, arguments: &str) -> Result<Preview, Stop> {
    let output = host.output(format!("apt.preview {arguments}"), format!(
"said=$(apt-get -sqy {READ_ONLY} {EXACT_NAMES} {arguments}); status=$?\n{DOWNGRADES}\nexit $status"
    ))?;
    if output.status == 0 {
        return Ok(Preview::Changes(parse(&output.text())));
    }
    wait_for_unholding(host);
    for folder in ["/etc/apt/preferences.d", "/etc/apt/apt.conf.d"].map(HostPath::new) {
        host.paths().wait_for_writers_below(&folder, &folder);
    }
    Ok(Preview::Refused(refusal(output)))
}

fn refusal(output: &Output) -> Diagnostic {
    let (stdout, stderr) = (output.text(), String::from_utf8_lossy(&output.stderr));
    let errors: Vec<&str> = stderr.lines().filter_map(|line| line.strip_prefix("E: ")).collect();
    let said = if errors.is_empty() { output.complaint() } else { errors.join("; ") };
    let hints = [
        ("Unable to locate", "check the name; if the lists are old, put `apt.update` first"),
        ("was not found", "`apt-cache madison NAME` lists the versions on offer"),
        ("--allow-downgrades", "set `allow_downgrades`"),
        (
            "--allow-change-held",
            "set `hold` in an `apt.packages` step, to keep the hold or lift it",
        ),
    ];
    let hint =
        hints.iter().find(|(sign, _)| said.contains(sign)).map(|(_, hint)| (*hint).to_owned());
    let error = Diagnostic { hint, ..Diagnostic::new(format!("apt refuses: {said}")) };
    // The providers of a virtual package, or the dependencies that cannot be met.
    let starts_detail =
        |line: &&str| line.ends_with("provided by:") || line.ends_with("unmet dependencies:");
    let detail = stdout.lines().skip_while(|line| !starts_detail(line)).take(12);
    // apt 3's solver goes on from its error with the choices that clash.
    let choices = stderr.lines().filter(|line| line.starts_with(' ')).take(12);
    let detail: Vec<&str> = detail.chain(choices).filter(|line| !line.is_empty()).collect();
    if detail.is_empty() { error } else { error.note(detail.join("\n").trim_end()) }
}

/// The lines are like `Inst name [old] (new origin [arch])` and `Remv name [old]`.
fn parse(stdout: &str) -> Vec<PackageChange> {
    let downgraded: Vec<&str> =
        stdout.lines().filter_map(|line| line.strip_prefix("Down ")).collect();
    let mut changes: Vec<PackageChange> = Vec::new();
    for line in stdout.lines() {
        let mut words = line.split(' ').peekable();
        let (Some(action), Some(name)) = (words.next(), words.next()) else { continue };
        let old = words.next_if(|word| word.starts_with('[')).unwrap_or_default();
        let old = old.trim_matches(['[', ']']);
        let new = words.next().and_then(|word| word.strip_prefix('(')).unwrap_or_default();
        let verb = match action {
            "Inst" if old.is_empty() || old == new => Verb::Install,
            "Inst" if downgraded.contains(&name) => Verb::Downgrade,
            "Inst" => Verb::Upgrade,
            "Conf" if changes.iter().all(|change| change.name != name) => Verb::Configure,
            "Remv" => Verb::Remove,
            "Purg" => Verb::Purge,
            _ => continue,
        };
        changes.push(PackageChange::new(verb, name, if old == new { "" } else { old }, new));
    }
    changes
}
