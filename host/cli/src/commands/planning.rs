//! From the flags to a plan. `plan` and `plan apply` share it.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use clap::CommandFactory;
use plan_core::{Diagnostic, text};
use plan_engine::{Capacity, Connector, DEEPEST_CALL, Planned, Recordings, Request, make_plan};
use plan_inventory::{HostId, Inventory, LoadOptions};
use plan_ops::model::Diffs;
use plan_sandbox::{Inputs, Project};
use plan_secrets::Secrets;

use super::cloud;
use crate::args::{Cli, Connecting, Hosts, Output, Planning, usage};
use crate::config::Config;
use crate::guest::{self, Guest, Purpose};
use crate::modules::Loader;
use crate::progress::Progress;
use crate::render::diagnostics;
use crate::signals::Signals;
use crate::{operator, other_inventories, terminal};

pub struct Job<'a> {
    pub deploy: &'a Path,
    pub planning: &'a Planning,
    pub connecting: &'a Connecting,
    pub diffs: Diffs,
    pub offline: bool,
    pub recordings: Option<Recordings>,
    pub keep_shells: bool,
}

/// What lasts from planning into apply.
pub struct Run {
    pub signals: Signals,
    pub connector: Arc<Connector>,
}

impl Run {
    /// With no deploy, passwords that name a secret come from the project of the working folder.
    pub fn start(
        connecting: &Connecting,
        inventory: &Inventory,
        selection: &[HostId],
    ) -> Result<Run, Diagnostic> {
        let secrets = Arc::new(Config::find(Path::new("."))?.open_secrets());
        Run::with_secrets(connecting, secrets, names(inventory, selection))
    }

    pub fn with_secrets(
        connecting: &Connecting,
        secrets: Arc<Secrets>,
        hosts: Vec<String>,
    ) -> Result<Run, Diagnostic> {
        let signals = Signals::listen()?;
        Ok(Run {
            connector: Arc::new(Connector::new(
                connecting.parallel.get(),
                connecting.connect_timeout,
                signals.abort.clone(),
                operator::find(),
                secrets,
                hosts,
            )),
            signals,
        })
    }

    /// Does `work`, and says what a Ctrl-C meanwhile will do.
    pub async fn explaining_stop<T>(
        &self,
        progress: &Progress,
        work: impl Future<Output = T>,
    ) -> T {
        let explain = async {
            self.signals.stopped().await;
            progress.say(
                "Stopping once the running steps have finished. Press Ctrl-C again to kill them.",
            );
            std::future::pending().await
        };
        tokio::select! {
            result = work => result,
            never = explain => never,
        }
    }

    pub fn report(&self, connecting: &Connecting) {
        if connecting.stats {
            terminal::stderr(&format!("round trips: {}\n", self.connector.most_round_trips()));
        }
    }
}

fn names(inventory: &Inventory, hosts: &[HostId]) -> Vec<String> {
    hosts.iter().map(|&id| inventory.name(id).to_owned()).collect()
}

pub fn no_deploy() -> Diagnostic {
    Diagnostic::new("no deploy was given")
        .hint("name one, or set `deploy` under [defaults] in plan.toml")
}

/// `is_kept`: they may be asked for later, from a saved plan or a recording.
pub fn diffs(output: Output, is_kept: bool) -> Diffs {
    match output {
        Output { diff_private: true, .. } => Diffs::All,
        _ if output.shows_diffs() || is_kept => Diffs::Public,
        _ => Diffs::None,
    }
}

/// `None` if it was interrupted, which has then been said.
pub async fn plan(job: Job<'_>) -> Result<Option<(Planned, Run)>, Diagnostic> {
    let now = job.planning.now.unwrap_or_else(SystemTime::now);
    refuse_bare_word(job.deploy)?;
    let replays = matches!(job.recordings, Some(Recordings::Replay(_)));
    cloud::check_offline(job.offline || replays, &job.planning.hosts)?;
    let config = Config::find(job.deploy)?;
    let (inventory, selection) = select(&job.planning.hosts, Some(config.root.clone()))?;
    let project = Project::open(
        &config.root,
        &secret_paths(&inventory, &selection, &config),
        &config.project.allow,
    )?;
    let project = other_inventories::withhold(project, Purpose::Run);
    // With no host to wait for, more workers than cores would only share less.
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let parallel = Capacity::of_this_machine(job.connecting.parallel.get())
        .parallel
        .min(if job.offline { cores } else { usize::MAX })
        .min(selection.len());
    let Guest { wasm, bundle } = guest::load(job.deploy, &project, Purpose::Run)?;
    let sandbox = guest::sandbox(parallel * (1 + config.modules.len().min(DEEPEST_CALL)))?;
    let modules = Loader::new(&config, &sandbox, job.offline)?.load_all().await?;
    let limits = config.limits(&job.planning.limits);
    let deploy = sandbox
        .load(&wasm, &limits, || guest::note_compiling("the deploy", &wasm))
        .map_err(|error| error.at(job.deploy.display()))?
        .with_bundle(bundle);
    let secrets = Arc::new(config.open_secrets());
    let run = Run::with_secrets(job.connecting, secrets.clone(), names(&inventory, &selection))?;
    let progress = Arc::new(Progress::planning(selection.len(), run.connector.clone()));
    let planned = run.signals.unless_stopped(make_plan(Request {
        deploy,
        inputs: Inputs { project: Arc::new(project), now, limits },
        modules,
        inventory,
        selection,
        site: config.site(),
        secrets,
        connector: (!job.offline).then(|| run.connector.clone()),
        recordings: job.recordings,
        parallel,
        diffs: job.diffs,
        sudo: job.planning.sudo,
        keep_shells: job.keep_shells,
        strategy: job.planning.strategy(),
        observer: progress.clone(),
    }));
    let planned = planned.await;
    progress.finish();
    if planned.is_none() {
        terminal::stderr("Stopped while planning. Nothing was changed.\n");
    }
    Ok(planned.map(|planned| (planned, run)))
}

pub fn select(
    hosts: &Hosts,
    project: Option<PathBuf>,
) -> Result<(Inventory, Vec<HostId>), Diagnostic> {
    if hosts.inventory.is_empty() && hosts.created.is_empty() {
        return Err(Diagnostic::new("no inventory was given")
            .hint("name one with `-i`: a file, host names with commas, or @local. Or set `inventory` under [defaults] in plan.toml"));
    }
    let inventory = load(hosts, project)?;
    inventory
        .warnings()
        .iter()
        .for_each(|warning| terminal::stderr(&diagnostics::warning(warning)));
    let selection = inventory.select(hosts.limit.as_deref(), &hosts.exclude)?;
    let selection = hosts.created.narrow(&inventory, selection);
    for warning in inventory.file_warnings(&selection) {
        terminal::stderr(&diagnostics::warning(&warning));
    }
    Ok((inventory, selection))
}

pub fn load(hosts: &Hosts, project: Option<PathBuf>) -> Result<Inventory, Diagnostic> {
    let mut builder = plan_inventory::Builder::default();
    let mut python = guest::python::inventory::Reader::default();
    for source in &hosts.inventory {
        if !cloud::read(&mut builder, source, hosts, project.as_deref())? {
            python.read(&mut builder, source)?;
        }
    }
    // Last, so that no older entry of the same name can send the deploy elsewhere.
    hosts.created.add_to(&mut builder)?;
    python.finish(builder, &LoadOptions { data: hosts.data.clone(), project })
}

/// Builds and compiles a deploy, to find its mistakes before there is a host to run it on.
pub async fn check_deploy(deploy: &Path) -> Result<(), Diagnostic> {
    let config = Config::find(deploy)?;
    let project = Project::open(&config.root, &[], &config.project.allow)?;
    let Guest { wasm, .. } = guest::load(deploy, &project, Purpose::Run)?;
    let sandbox = guest::sandbox(1)?;
    Loader::new(&config, &sandbox, false)?.load_all().await?;
    let limits = config.limits(&Default::default());
    let compiled = sandbox.load(&wasm, &limits, || guest::note_compiling("the deploy", &wasm));
    compiled.map(drop).map_err(|error| error.at(deploy.display()))
}

/// Keys, the inventory's own files, which may hold passwords, and what was fetched from hosts.
fn secret_paths(inventory: &Inventory, selection: &[HostId], config: &Config) -> Vec<PathBuf> {
    // A key that a host's own file names is known only once that file has been read. An error in
    // one is reported when its host is planned.
    selection.iter().for_each(|&id| drop(inventory.data(id)));
    [inventory.key_files(), inventory.source_paths(), config.hidden()].concat()
}

/// Bare words are kept for commands, so that a new command can never shadow someone's deploy.
fn refuse_bare_word(deploy: &Path) -> Result<(), Diagnostic> {
    let word = deploy.to_string_lossy();
    if word.contains(['/', '.']) {
        return Ok(());
    }
    let (cli, error) =
        (Cli::command(), Diagnostic::new(format!("`{word}` is neither a command nor a deploy")));
    Err(
        match text::closest(&word, cli.get_subcommands().map(clap::Command::get_name))
            .filter(|_| !deploy.exists())
        {
            Some(command) if command == word => usage::misplaced(command),
            Some(command) => error.hint(format!("did you mean `plan {command}`?")),
            None => error.hint(format!("a deploy's path has a `/` or a `.` in it: write ./{word}")),
        },
    )
}
