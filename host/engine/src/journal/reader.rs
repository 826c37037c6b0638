//! Reads back the runs that a host's journals have.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use plan_core::shell::{quote, quote_all};
use plan_core::{Diagnostic, Dialect, Elevation, Privilege, text};
use plan_inventory::{HostId, Inventory};
use plan_ops::HostPath;
use plan_ops::journal::StepEntry;

use super::format::{End, Header, RunOutcome, parse_run, parse_steps};
use super::place::{Journal, JournalFinder, State};
use crate::{Access, Connector, HostPlan, Session, Site};

/// The hosts to ask.
pub struct Sites {
    pub hosts: Vec<(String, Result<Arc<Access>, Diagnostic>)>,
    /// Every name of the inventory. Two may be one machine, and each has only its own runs.
    names: BTreeSet<String>,
}

impl Sites {
    pub fn selected(inventory: &Inventory, selection: &[HostId], sudo: bool) -> Sites {
        let host = |&id: &HostId| {
            (inventory.name(id).to_owned(), Access::of(inventory, id, sudo).map(Arc::new))
        };
        Sites {
            hosts: selection.iter().map(host).collect(),
            names: inventory.hosts().map(|id| inventory.name(id).to_owned()).collect(),
        }
    }

    /// Those of `all` that `is_meant` takes, by their index.
    pub fn planned(all: &[HostPlan], is_meant: impl Fn(usize) -> bool) -> Sites {
        let meant = all.iter().enumerate().filter(|(index, _)| is_meant(*index));
        let hosts =
            meant.filter_map(|(_, host)| Some((host.name.clone(), Ok(host.access.clone()?))));
        Sites { hosts: hosts.collect(), names: all.iter().map(|host| host.name.clone()).collect() }
    }

    pub(super) async fn open(
        &self,
        index: usize,
        connector: &Arc<Connector>,
    ) -> Result<Runs, Diagnostic> {
        let (name, access) = &self.hosts[index];
        let session = Session::new(connector.clone(), name, access.clone()?, Path::new(""));
        let mut runs = Runs { session, all: Vec::new(), lacks_roots: false, warnings: Vec::new() };
        if let Err(error) = runs.read(name).await {
            runs.session.close().await;
            return Err(error);
        }
        runs.all.retain(|run| run.header.host == *name || !self.names.contains(&run.header.host));
        Ok(runs)
    }
}

pub struct Runs {
    pub session: Session,
    /// Oldest first.
    pub all: Vec<Run>,
    /// Root has runs too, which this login cannot read.
    pub lacks_roots: bool,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone)]
pub struct Run {
    pub header: Header,
    pub end: Option<End>,
    pub journal: Arc<Journal>,
    /// A second one has the steps that other hosts delegated to this one.
    folders: Vec<String>,
}

impl Run {
    pub fn has_succeeded(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.outcome == RunOutcome::Succeeded)
    }
}

const INDEX: &str = r#"for run in [0-9]*-*; do
[ -f "$run/run" ] || continue
printf '%s\0' "$run"; while IFS= read -r line; do printf '%s\n' "$line"; done < "$run/run"; printf '\0'
done"#;

impl Runs {
    async fn read(&mut self, host: &str) -> Result<(), Diagnostic> {
        for journal in self.find_journals(host).await? {
            match journal.state {
                State::Open => {
                    let warning =
                        format!("{} is left out, since it is not its user's alone", journal.folder);
                    self.warnings.push(
                        Diagnostic::new(warning).hint("it must be that user's, with mode 700"),
                    );
                }
                State::Private => {
                    let own = self.read_index(journal.into()).await?;
                    self.all = merge(std::mem::take(&mut self.all), own);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A deploy may become root by its steps' own options, so root's is looked for wherever there is a sign of it.
    async fn find_journals(&mut self, host: &str) -> Result<Vec<Journal>, Diagnostic> {
        let (site, access) = (Site::default(), self.session.access.clone());
        let usual_root = access.privilege().way_to_root();
        let finder = JournalFinder::new(&site, host, &access, usual_root.clone());
        let mut all = self.session.settle(|answers| finder.all(answers)).await?;
        if self.session.dialect() != Dialect::Posix {
            return Err(Diagnostic::new("a Windows host has no journal"));
        }
        let lacks_roots = |all: &[Journal]| {
            all.iter().any(|it| it.has_roots) && !all.iter().any(|it| it.keeper.is_root)
        };
        if lacks_roots(&all) && usual_root.is_none() {
            let sudo = Privilege { elevation: Some(Elevation::Sudo { user: None }), su_user: None };
            let finder = JournalFinder::new(&site, host, &access, Some(sudo));
            match self.session.settle(|answers| finder.all(answers)).await {
                Ok(with_roots) => all = with_roots,
                // Nothing has said that this login may use sudo, which may be left waiting for a password.
                Err(_) => self.session.close().await,
            }
        }
        self.lacks_roots = lacks_roots(&all);
        if self.lacks_roots {
            let warning =
                Diagnostic::new("root's runs are left out, since this login cannot become root");
            self.warnings
                .push(warning.hint("the host's data says how it does, if not through sudo"));
        }
        Ok(all)
    }

    async fn read_index(&mut self, journal: Arc<Journal>) -> Result<Vec<Run>, Diagnostic> {
        let printed = journal.read(&mut self.session, "runs", INDEX).await?;
        let mut runs: Vec<Run> = Vec::new();
        for pair in Vec::from_iter(printed.split(|byte| *byte == 0)).chunks_exact(2) {
            let Some((header, end)) = parse_run(pair[1], &journal.folder.join(pair[0]))? else {
                continue;
            };
            let folder = text::from_bytes(pair[0]);
            match runs
                .iter_mut()
                .rev()
                .take_while(|it| it.header.id == header.id)
                .find(|it| it.header == header)
            {
                Some(run) => {
                    run.end = run.end.take().zip(end).map(|(one, other)| one.with(other));
                    run.folders.push(folder);
                }
                None => {
                    runs.push(Run { header, end, journal: journal.clone(), folders: vec![folder] })
                }
            }
        }
        Ok(runs)
    }

    /// Of each of `runs`, in one round trip for each journal.
    pub async fn steps(&mut self, runs: &[&Run]) -> Result<Vec<Vec<StepEntry>>, Diagnostic> {
        let mut all = Vec::new();
        for runs in runs.chunk_by(|one, other| Arc::ptr_eq(&one.journal, &other.journal)) {
            let (journal, folders) =
                (&runs[0].journal, quote_all(runs.iter().flat_map(|run| &run.folders)));
            let script = format!(
                r#"for run in {folders}; do [ ! -f "$run/steps" ] || cat "$run/steps" || exit; printf '\0'; done"#
            );
            let printed =
                journal.read(&mut self.session, &format!("steps {folders}"), &script).await?;
            let mut texts = printed.split(|byte| *byte == 0);
            for run in runs {
                let each = run
                    .folders
                    .iter()
                    .zip(&mut texts)
                    .map(|(folder, text)| parse_steps(text, &journal.folder.join(folder)));
                all.push(each.collect::<Result<Vec<_>, _>>()?.concat());
            }
        }
        Ok(all)
    }

    /// The runs whose steps name `path` or a path below it, and maybe more.
    pub async fn mentioning(&mut self, path: &HostPath) -> Result<Vec<Run>, Diagnostic> {
        // A folder that was removed stands for all that it held.
        let json = |path: &HostPath| serde_json::to_string(path).expect("a path is plain data");
        let start = json(path).trim_end_matches(['"', ']']).to_owned();
        let patterns = path
            .ancestors()
            .skip(1)
            .map(|above| format!(r#""path":{}"#, json(&above)))
            .chain([start]);
        let patterns: String = patterns.map(|pattern| format!(" -e {}", quote(pattern))).collect();
        let script = format!("grep -lF{patterns} [0-9]*-*/steps 2>/dev/null || :");
        let mut found = Vec::new();
        for run in &self.all {
            let named =
                run.journal.read(&mut self.session, &format!("naming {path}"), &script).await?;
            let named = text::from_bytes(&named);
            found.extend(
                run.folders.iter().any(|folder| named.contains(folder)).then(|| run.clone()),
            );
        }
        Ok(found)
    }
}

/// Each journal has its own order, which no clock upsets.
fn merge(one: Vec<Run>, other: Vec<Run>) -> Vec<Run> {
    let (mut all, mut other) = (Vec::new(), other.into_iter().peekable());
    for run in one {
        all.extend(std::iter::from_fn(|| other.next_if(|it| it.header.began < run.header.began)));
        all.push(run);
    }
    all.into_iter().chain(other).collect()
}

pub fn no_such_run(id: &str) -> Diagnostic {
    Diagnostic::new(format!("none of these hosts has the run `{}`", text::shorten(id, 80)))
        .hint("`plan history` lists their runs")
}

/// The one id among `all` that starts with `given`.
pub fn complete<'a>(
    given: &str,
    all: impl Iterator<Item = &'a str>,
) -> Result<Option<String>, Diagnostic> {
    match &Vec::from_iter(BTreeSet::from_iter(all.filter(|id| id.starts_with(given))))[..] {
        [] => Ok(None),
        [id] => Ok(Some((*id).to_owned())),
        several => {
            Err(Diagnostic::new(format!("`{given}` could be the run {}", text::list(several, 5)))
                .hint("give more of it"))
        }
    }
}
