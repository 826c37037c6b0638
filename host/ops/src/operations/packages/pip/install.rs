//! Which requirements pip has to install, and the commands that make it do so.

use plan_core::shell::{quote, quote_all};
use plan_core::{Change, Note, Verb, Why};
use serde::Deserialize;

use super::environment::{Environment, Inspection, State};
use super::requirement::{Requirement, split};
use crate::HostPath;
use crate::model::{FileType, Follow, Host, Place, Prefetch, Stop};
use crate::operations::packages::shared::command::{flags, leading};
use crate::operations::packages::shared::package_set::{PackageSet, PackageState};

pub struct Install<'a> {
    pub environment: &'a Environment,
    pub wanted: &'a [Requirement],
    pub found: &'a Inspection,
    /// The requirements file, and its lines that set an option.
    pub file: Option<(HostPath, &'a [String])>,
    pub latest: bool,
    pub extra_args: &'a [String],
}

impl Install<'_> {
    /// Gives the command, if there is something to do.
    pub fn plan(&self, host: &mut Host<'_>) -> Result<Option<String>, Stop> {
        let Install { environment, wanted, found, .. } = *self;
        let database = environment.database();
        let package_set = PackageSet(&database);
        let is_from_index =
            |it: &Requirement| it.source.is_none() && found.installed.contains_key(&it.name);
        let newer = match self.latest && wanted.iter().any(is_from_index) {
            true => outdated(host, environment)?,
            false => Vec::new(),
        };
        let (mut reasons, mut forced, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        let mut cleaning = String::new();
        for (at, requirement) in wanted.iter().enumerate() {
            let (name, finding) = (found.name(at, requirement), &found.findings[at]);
            let (shown, installed) = (requirement.describe(), found.installed.get(name));
            let is_plain = requirement.source.is_none();
            let newest = newer.iter().find(|it| is_plain && split(&it.name).0 == name);
            let expected = package_set.expected(host, name);
            let install = Verb::Install.named(&shown);
            let reason = match (&expected, finding.state, installed, newest) {
                (_, State::Excluded, ..) => continue,
                // What stands for its version is the constraint that the earlier step met.
                (Some(PackageState::Installed(met)), ..)
                    if requirement.constraint.is_empty() || *met == requirement.constraint =>
                {
                    continue;
                }
                (Some(_), ..) => install,
                (None, _, Some(old), Some(new)) => Change {
                    from: Some(old.clone()),
                    ..Verb::Upgrade.named(name).to(&new.latest_version)
                },
                (None, State::Met, ..) => {
                    folders.extend(finding.is_folder.then_some(shown));
                    // What is installed was held against the path as it is now.
                    if let Some(Place { path: top, .. }) = local_source(host, requirement)? {
                        host.paths()
                            .wait_for_changes_to(|it| *it == top || it.below(&top).is_some());
                    }
                    continue;
                }
                (None, State::Changed, ..) => install.because(Why::SourceChanged),
                (None, State::Elsewhere, Some(old), _) => {
                    install.because(Why::InstalledElsewhere { package: format!("{name} {old}") })
                }
                (None, _, Some(old), _) => {
                    install.because(Why::OtherVersion { version: old.clone() })
                }
                (None, _, None, _) => install,
            };
            reasons.push(reason);
            for path in &finding.leftovers {
                reasons.push(Verb::Remove.named(path).because(Why::Leftover));
                cleaning += &format!("rm -rf -- {} || exit\n", path.quoted());
            }
            package_set.record(host, name, PackageState::Installed(requirement.constraint.clone()));
            if let Some(place) = local_source(host, requirement)?.filter(|it| it.node.is_none()) {
                return Err(place.is_not(FileType::File).into());
            }
            // pip keeps what it has if the version is the same. Without a name, any package may be it.
            let may_replace = expected.is_some()
                || matches!(finding.state, State::Elsewhere | State::Changed)
                || installed.is_none() && !found.installed.is_empty() && !requirement.is_wheel();
            if !is_plain && !finding.is_folder && may_replace {
                forced.push(requirement);
            }
        }
        if reasons.is_empty() {
            return Ok(None);
        }
        reasons.into_iter().for_each(|reason| host.reason(reason));
        for folder in folders {
            host.reason(Verb::Install.named(folder).because(Why::EveryFolder));
        }
        // It may come as a dependency of what an earlier step installs.
        if let Some(step) = package_set.changer(host) {
            host.reason(Note::PackagesMayDiffer { step: Some(step) });
        }
        Ok(Some(cleaning + &self.command(&forced)))
    }

    /// The `forced` come last, so that the step is not taken for done while a dependency is missing.
    fn command(&self, forced: &[&Requirement]) -> String {
        let pip = format!("{} install {}", self.environment.pip(), leading(self.extra_args));
        let file = self.file.as_ref().map(|(path, _)| format!("-r {} ", path.quoted()));
        let has_clone = |it: &Requirement| it.source.as_ref().is_some_and(|source| source.editable);
        // Otherwise pip asks what to do with its clone of another URL.
        let flags = flags([
            (self.latest, "--upgrade"),
            (self.wanted.iter().any(has_clone), "--exists-action=b"),
        ]);
        let words = arguments(self.wanted.iter());
        let install = format!("{pip}{flags}{}{words} </dev/null", file.unwrap_or_default());
        if forced.is_empty() {
            return install;
        }
        // A file of their own keeps their hashes and variables, and the index that builds them.
        let options = self.file.iter().flat_map(|(_, options)| *options);
        let lines = options.chain(forced.iter().filter_map(|it| it.line.as_ref()));
        format!(
            "{install} || exit\nfile=$(mktemp) || exit; trap 'rm -f \"$file\"' EXIT\n\
             printf '%s\\n' {} >\"$file\" && {pip}--force-reinstall --no-deps -r \"$file\" {} </dev/null",
            quote_all(lines),
            arguments(forced.iter().copied())
        )
    }
}

/// Those that no file holds, as pip's arguments.
fn arguments<'a>(requirements: impl Iterator<Item = &'a Requirement>) -> String {
    let word = |it: &Requirement| match &it.source {
        Some(source) if source.editable => format!("-e {}", quote(&it.text)),
        _ => quote(&it.text),
    };
    requirements.filter(|it| it.line.is_none()).map(word).collect::<Vec<_>>().join(" ")
}

/// The file or folder of the host that it comes from, if it does.
fn local_source(host: &mut Host<'_>, requirement: &Requirement) -> Result<Option<Place>, Stop> {
    let path = requirement.source.as_ref().and_then(|source| source.path());
    path.map(|path| host.paths().consult(&path, Follow::Yes, Prefetch::Nothing)).transpose()
}

#[derive(Deserialize)]
struct Outdated {
    name: String,
    latest_version: String,
}

/// It runs with the step's `env`.
fn outdated(host: &mut Host<'_>, environment: &Environment) -> Result<Vec<Outdated>, Stop> {
    let command =
        format!("{} --no-cache-dir --retries 1 list --outdated --format=json", environment.pip());
    let output =
        host.command_output(Some(format!("pip.outdated {}", environment.database())), &command)?;
    // pip exits with 0, and lists nothing, when it cannot reach the index. It is never translated.
    if String::from_utf8_lossy(&output.stderr).contains("Retrying (") {
        return Err(Stop::error(
            "pip cannot reach its index, to tell which versions are the latest",
        ));
    }
    let text = output.succeeded("pip")?;
    let list = text.lines().find_map(|line| serde_json::from_str(line).ok());
    list.ok_or_else(|| Stop::error("cannot read pip's list of outdated packages"))
}
