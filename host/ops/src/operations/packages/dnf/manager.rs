//! Running dnf, or yum where there is no dnf, and reading rpm's database.

use plan_core::Diagnostic;

use super::table;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::command::{flags, leading, stdout_of};
use crate::operations::packages::shared::ledger::Ledger;
use crate::operations::packages::shared::manager::{Installed, Manager};
use crate::operations::packages::shared::transaction::{Preview, Verb};

pub const REPOSITORIES: &str = "/etc/yum.repos.d";

/// Prints a package's name, version and architecture. The version is as dnf writes it.
pub const FORMAT: &str = r"'%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{ARCH}\n'";

const TOOL: &str = "\"$(command -v dnf || echo yum)\"";

/// Even a dry run writes to dnf's cache, history and logs, so it is given a copy to throw away.
/// The copy of the cache is links, but for the small files that dnf rewrites in place.
const DRY_RUN: &str = r#"command -v dnf >/dev/null || { command -v yum >/dev/null && exit 126; exit 127; }
d=$(mktemp -d) || exit; trap 'rm -rf "$d"' EXIT
cache=/var/cache/dnf; case $(readlink -f "$(command -v dnf)") in *dnf5) cache=/var/cache/libdnf5;; esac
mkdir "$d/cache" "$d/state"
[ ! -d $cache ] || cp -Rs $cache/. "$d/cache"
[ ! -d /var/lib/dnf ] || cp -R /var/lib/dnf/. "$d/state" 2>/dev/null
rm -f "$d"/cache/*.json "$d"/cache/*.pid "$d"/cache/*.db
COLUMNS=400 dnf --cacheonly --assumeno --setopt=cachedir="$d/cache" --setopt=system_cachedir="$d/cache" \
  --setopt=persistdir="$d/state" --setopt=logdir="$d" </dev/null"#;

#[derive(Default)]
pub struct Dnf {
    pub latest: bool,
    pub nobest: bool,
    pub no_recommends: bool,
    pub extra_args: Vec<String>,
}

impl Dnf {
    /// With `best`, to install a package that is there is to upgrade it. yum always does that.
    fn arguments(&self, present: bool, words: &str) -> String {
        let flags = flags([
            (self.latest, "--setopt=best=True"),
            (self.nobest, "--setopt=best=False"),
            (self.no_recommends, "--setopt=install_weak_deps=False"),
            // yum would pass over a misspelt name if another one is right.
            (present, "--setopt=skip_missing_names_on_install=False"),
        ]) + &leading(&self.extra_args);
        format!("{flags}{} {words}", if present { "install" } else { "remove" })
    }
}

impl Manager for Dnf {
    const TOOL: &str = "dnf";
    const LEDGER: Ledger<'static> = Ledger("rpm");
    const IS_SATISFIED: &str = "rpm -q --whatprovides";

    fn installed(host: &mut Host<'_>) -> Result<Vec<Installed>, Stop> {
        let output = host.settled_output(format!("rpm -qa --qf {FORMAT}"))?;
        // rpm lists nothing, and exits with 0, when it cannot open its database.
        if output.stdout.is_empty() && output.stderr.starts_with(b"error:") {
            return Err(Stop::error(format!("rpm failed: {}", output.complaint())));
        }
        let text = stdout_of(output, "rpm")?;
        Ok(text
            .lines()
            .filter_map(|line| parse_package(&line.split(' ').collect::<Vec<_>>()))
            .collect())
    }

    fn matches(spec: &str, Installed { name, version, architecture }: &Installed) -> bool {
        let Some(rest) = spec.strip_prefix(name.as_str()) else { return false };
        let rest = rest.strip_suffix(&format!(".{architecture}")).unwrap_or(rest);
        let Some(wanted) = rest.strip_prefix(['-', '=']) else { return rest.is_empty() };
        let (epoch, plain) = version.split_once(':').unwrap_or(("0", version));
        let wanted = wanted.strip_prefix(&format!("{epoch}:")).unwrap_or(wanted);
        match wanted.strip_suffix('*') {
            Some(start) => plain.starts_with(start),
            None => {
                plain == wanted || plain.rsplit_once('-').is_some_and(|(bare, _)| bare == wanted)
            }
        }
    }

    fn word(spec: &str) -> String {
        spec.replacen('=', "-", 1)
    }

    fn refresh(&self) -> String {
        format!("{TOOL} -y clean expire-cache </dev/null && {TOOL} -y makecache </dev/null")
    }

    fn preview(&self, host: &mut Host<'_>, present: bool, words: &str) -> Result<Preview, Stop> {
        let offline = if present { "" } else { "--disablerepo='*' " };
        let output =
            host.output(format!("{DRY_RUN} {offline}{}", self.arguments(present, words)))?;
        let said = String::from_utf8_lossy(&output.stderr);
        let mut changes = table::parse(&output.text());
        if present && changes.is_empty() && output.status != 126 && !said.contains("no cache for") {
            let folder = HostPath::new(REPOSITORIES);
            host.doubt_until_written_below(&folder, &folder);
        }
        match output.status {
            127 => return Err(Stop::error("the host has neither dnf nor yum")),
            126 if self.latest => return yum_updates(host, words),
            126 => {
                return Ok(Preview::Unknown(
                    "yum has no dry run that writes nothing, so the plan lists no more",
                ));
            }
            _ if said.contains("no cache for") => {
                return Ok(Preview::Unknown(
                    "dnf has yet to fetch a repository's metadata, so the plan lists no more",
                ));
            }
            0 => {}
            _ if output.text().contains("Transaction Summary") => {}
            _ => return Ok(Preview::Refused(refusal(&said, output.complaint()))),
        }
        let installed = Dnf::installed(host)?;
        for change in changes
            .iter_mut()
            .filter(|change| matches!(change.verb, Verb::Upgrade | Verb::Downgrade))
        {
            let old = installed.iter().find(|package| package.name == change.name);
            change.old = old.map(|package| package.version.clone()).unwrap_or_default();
        }
        Ok(Preview::Changes(changes))
    }

    fn command(&self, present: bool, words: &str) -> String {
        format!("{TOOL} -y {} </dev/null", self.arguments(present, words))
    }
}

/// The words that [`FORMAT`] prints.
pub fn parse_package(words: &[impl AsRef<str>]) -> Option<Installed> {
    let [name, version, architecture] = words else { return None };
    let version = version.as_ref();
    Some(Installed {
        name: name.as_ref().to_owned(),
        version: version.strip_prefix("0:").unwrap_or(version).to_owned(),
        architecture: architecture.as_ref().to_owned(),
    })
}

fn refusal(stderr: &str, complaint: String) -> Diagnostic {
    let is_start = |line: &&str| line.starts_with("Error") || line.starts_with("Failed to resolve");
    let lines: Vec<&str> =
        stderr.lines().skip_while(|line| !is_start(line)).map(str::trim).take(6).collect();
    let said = if lines.is_empty() { complaint } else { lines.join(" ") };
    let error =
        Diagnostic::new(format!("dnf refuses: {}", said.trim_start_matches("Error:").trim()));
    match said.contains(" match") {
        true => error.hint("check the name; if dnf's metadata is old, set `update`"),
        false => error,
    }
}

/// yum has no dry run, but tells from its cache which of the packages have a newer version.
fn yum_updates(host: &mut Host<'_>, words: &str) -> Result<Preview, Stop> {
    let script = format!(
        "rpm -q --whatprovides {words} >/dev/null && yum -qC check-update {words} </dev/null"
    );
    Ok(match host.output(script)?.status {
        0 => Preview::Changes(Vec::new()),
        _ => Preview::Unknown("yum may have newer versions, and has no dry run that lists them"),
    })
}
