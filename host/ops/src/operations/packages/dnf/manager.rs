//! Running dnf, or yum where there is no dnf, and reading rpm's database.

use plan_core::{Diagnostic, Note, Verb};

use super::table;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::command::{flags, leading, stdout_of};
use crate::operations::packages::shared::manager::{Installed, Manager, Marks};
use crate::operations::packages::shared::package_set::PackageSet;
use crate::operations::packages::shared::transaction::Preview;

pub const REPOSITORIES: &str = "/etc/yum.repos.d";

/// Prints a package's name, version and architecture. The version is as dnf writes it.
pub const FORMAT: &str = r"'%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{ARCH}\n'";

/// Sets `$dnf`, and `$version` to 5, 4, or 3 for yum. On Fedora every name leads to dnf 5.
const FIND: &str = r#"dnf=$(command -v dnf || command -v dnf5 || command -v yum) || exit 127
case $dnf:$(readlink -f "$dnf") in *dnf5) version=5;; */yum:*) version=3;; *dnf-3) version=4;;
*) case $("$dnf" --version 2>/dev/null) in dnf5*) version=5;; *) version=4;; esac;; esac"#;

/// Sets `$offline` for a command that needs no repository. dnf 5 loads none for it anyway, and
/// refuses the pattern where there are none.
const OFFLINE: &str = r#"set -f; offline='--disablerepo=*'; [ $version != 5 ] || offline="#;

/// Even a question writes to dnf's cache, history and logs, so `ask` gives it a copy to throw away.
const ASK: &str = r#"[ $version != 3 ] || exit 126
d=$(mktemp -d) || exit; trap 'rm -rf "$d"' EXIT; mkdir "$d/cache" "$d/state"
[ $version = 5 ] || [ ! -d /var/lib/dnf ] || cp -R /var/lib/dnf/. "$d/state" 2>/dev/null
ask() { COLUMNS=400 "$dnf" --cacheonly --assumeno --setopt=cachedir="$d/cache" --setopt=system_cachedir="$d/cache" \
  --setopt=persistdir="$d/state" --setopt=logdir="$d" "$@" </dev/null; }"#;

/// The copy of the cache is links, but for the small files that dnf rewrites in place.
const COPY_CACHE: &str = r#"cache=/var/cache/dnf; [ $version != 5 ] || cache=/var/cache/libdnf5
[ ! -d $cache ] || cp -Rs $cache/. "$d/cache"
rm -rf "$d"/cache/*.json "$d"/cache/*.pid "$d"/cache/*.db "$d"/cache/*/repodata/gen"#;

/// Otherwise dnf 5 passes over a repository that has no cache, and says only that nothing matches.
const EVERY_REPOSITORY: &str = "'--setopt=*.skip_if_unavailable=False'";

/// Why a package is there, as both versions put it, in lower case. Autoremove takes these.
const UNASKED: [&str; 4] = ["dependency", "weak-dependency", "weak dependency", "clean"];

#[derive(Default)]
pub struct Dnf {
    /// It upgrades the whole host.
    pub upgrade: bool,
    /// A refresh empties the whole cache.
    pub clean: bool,
    pub latest: bool,
    pub nobest: bool,
    pub no_recommends: bool,
    pub extra_args: Vec<String>,
}

impl Dnf {
    /// With `best`, to install a package that is there is to upgrade it. yum always does that.
    /// dnf 5 takes a command's own options only after it.
    fn arguments(&self, present: bool, words: &str) -> String {
        let flags = flags([
            (self.latest, "--setopt=best=True"),
            (self.nobest, "--setopt=best=False"),
            (self.no_recommends, "--setopt=install_weak_deps=False"),
        ]) + &leading(&self.extra_args);
        let install = if self.upgrade { "upgrade" } else { "install" };
        format!("{} {flags}{words}", if present { install } else { "remove" })
    }

    fn dry_run(&self, present: bool, words: &str) -> String {
        let arguments = self.arguments(present, words);
        if !present {
            return format!("{FIND}\n{ASK}\n{OFFLINE}\nask $offline {arguments}");
        }
        // Status 2 is dnf 5's for a bad argument, which the pattern is where there is no repository.
        format!(
            "{FIND}\n{ASK}\n{COPY_CACHE}\nask {EVERY_REPOSITORY} {arguments} 2>\"$d/said\"; status=$?\n\
             [ $status != 2 ] || {{ ask {arguments}; exit; }}\ncat \"$d/said\" >&2; exit $status"
        )
    }
}

impl Manager for Dnf {
    const TOOL: &str = "dnf";
    const PACKAGE_SET: PackageSet<'static> = PackageSet("rpm");
    const PROVIDERS: &str = r"rpm -q --qf '%{NAME}\n' --whatprovides";

    fn installed(host: &mut Host<'_>) -> Result<Vec<Installed>, Stop> {
        let output = host.settled_output("rpm.installed", format!("rpm -qa --qf {FORMAT}"))?;
        // rpm lists nothing, and exits with 0, when it cannot open its database.
        if output.stdout.is_empty() && output.stderr.starts_with(b"error:") {
            return Err(Stop::error(format!("rpm failed: {}", output.complaint())));
        }
        let text = stdout_of(output, "rpm")?;
        let rows = text.lines().filter_map(|line| Vec::from_iter(line.split(' ')).try_into().ok());
        Ok(rows.map(package).collect())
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
        let stale = if self.clean { "all" } else { "expire-cache" };
        format!("{FIND}\n\"$dnf\" -y clean {stale} </dev/null && \"$dnf\" -y makecache </dev/null")
    }

    fn marks(host: &mut Host<'_>) -> Result<Marks, Stop> {
        let query = r#"--noplugins --setopt=reposdir="$d/cache" repoquery --installed --qf '%{name} %{reason}\n'"#;
        let script = format!("{FIND}\n{ASK}\n{OFFLINE}\nask $offline {query}");
        let output = host.settled_output("dnf.marks", script)?;
        // yum has no command that reads or sets a mark.
        let text = if output.status < 126 { output.succeeded("dnf")? } else { String::new() };
        let rows = text.lines().filter_map(|line| line.split_once(' '));
        let unasked = rows.filter(|(_, reason)| UNASKED.contains(&&*reason.to_lowercase()));
        Ok(Marks::Dependencies(unasked.map(|(name, _)| name.to_owned()).collect()))
    }

    fn mark(&self, words: &str) -> String {
        format!(
            "{FIND}\n{OFFLINE}\nverb=install; [ $version != 5 ] || verb=user\n\
             \"$dnf\" -y $offline mark $verb {words} </dev/null"
        )
    }

    fn preview(&self, host: &mut Host<'_>, present: bool, words: &str) -> Result<Preview, Stop> {
        let name = format!("dnf.preview {}", self.arguments(present, words));
        let output = host.output(name, self.dry_run(present, words))?;
        let said = String::from_utf8_lossy(&output.stderr);
        let mut changes = table::parse(&output.text());
        if present && changes.is_empty() && output.status != 126 && !said.contains("no cache for") {
            let folder = HostPath::new(REPOSITORIES);
            host.paths().wait_for_writers_below(&folder, &folder);
        }
        match output.status {
            127 => return Err(Stop::error("the host has neither dnf nor yum")),
            126 if self.latest => return yum_updates(host, words),
            126 => return Ok(Preview::Unknown(Note::NoDryRun { tool: "yum".into() })),
            // One status stands for this, for a refusal, and for the "no" that ends a dry run.
            _ if said.contains("no cache for") => {
                return Ok(Preview::Unknown(Note::NoPackageIndex { tool: "dnf".into() }));
            }
            0 => {}
            _ if !changes.is_empty() || output.text().contains("Transaction Summary") => {}
            _ => return Ok(Preview::Refused(refusal(&said, output.complaint()))),
        }
        let installed = Dnf::installed(host)?;
        for change in
            changes.iter_mut().filter(|it| matches!(it.verb, Verb::Upgrade | Verb::Downgrade))
        {
            let old = installed.iter().find(|package| package.name == change.name);
            change.old = old.map(|package| package.version.clone()).unwrap_or_default();
        }
        Ok(Preview::Changes(changes))
    }

    fn command(&self, present: bool, words: &str) -> String {
        // yum would pass over a misspelt name if another one is right. dnf 5 refuses the setting.
        format!(
            "{FIND}\nstrict=; [ $version != 3 ] || strict=--setopt=skip_missing_names_on_install=False\n\
             \"$dnf\" -y $strict {} </dev/null",
            self.arguments(present, words)
        )
    }
}

/// The words that [`FORMAT`] prints.
pub fn package([name, version, architecture]: [&str; 3]) -> Installed {
    let version = version.strip_prefix("0:").unwrap_or(version);
    Installed { architecture: architecture.to_owned(), ..Installed::new(name, version) }
}

fn refusal(stderr: &str, complaint: String) -> Diagnostic {
    let is_start = |line: &&str| line.starts_with("Error") || line.starts_with("Failed to resolve");
    let lines = stderr.lines().skip_while(|line| !is_start(line)).map(str::trim);
    // What dnf 5 goes on to suggest are its own options.
    let lines: Vec<&str> = lines.take_while(|line| !line.starts_with("You can")).take(6).collect();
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
    Ok(match host.output(format!("yum.updates {words}"), script)?.status {
        0 => Preview::Changes(Vec::new()),
        _ => Preview::Unknown(Note::NoDryRun { tool: "yum".into() }),
    })
}
