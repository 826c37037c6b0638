//! From the flags to a plan. `plan` and `plan apply` share it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use clap::CommandFactory;
use plan_core::{Diagnostic, Result, text};
use plan_engine::saved::Originals;
use plan_engine::{
    Connector, Libraries, OnceStep, Planned, Program, Recordings, Request, make_plan,
};
use plan_inventory::{HostId, Inventory};
use plan_ops::model::Diffs;
use plan_project::config::Config;
use plan_project::deploy::{self, Loaded, Options};
use plan_project::provenance::{self, Checkout};
use plan_project::retry;
use plan_sandbox::Inputs;
use plan_secrets::Secrets;

use crate::args::{Cli, Connecting, Hosts, Output, Planning, Retry, usage};
use crate::operator::{self, FRONTEND};
use crate::progress::{Progress, STDERR};
use crate::render::table::label;
use crate::signals::Signals;
use crate::terminal;

/// What differs between `plan` and `plan apply`.
pub struct Job {
    pub diffs: Diffs,
    pub offline: bool,
    pub recordings: Option<Recordings>,
    pub keep_shells: bool,
    pub saves: bool,
}

/// What lasts from planning into apply.
pub struct Run {
    pub signals: Signals,
    pub connector: Arc<Connector>,
    /// For a plan that is to be saved.
    pub originals: Originals,
    prints_stats: bool,
}

impl Run {
    /// With no deploy, passwords that name a secret come from the project of the working folder.
    pub fn start(
        connecting: &Connecting,
        inventory: &Inventory,
        selection: &[HostId],
    ) -> Result<Run> {
        let secrets = Arc::new(Config::find(Path::new("."))?.open_secrets(FRONTEND));
        Run::with_secrets(connecting, secrets, names(inventory, selection))
    }

    pub fn with_secrets(
        connecting: &Connecting,
        secrets: Arc<Secrets>,
        hosts: Vec<String>,
    ) -> Result<Run> {
        let signals = Signals::listen()?;
        let Connecting { parallel, connect_timeout, stats } = *connecting;
        let (abort, operator) = (signals.abort.clone(), operator::find());
        let connector =
            Connector::new(parallel.get(), connect_timeout, abort, operator, secrets, hosts);
        Ok(Run {
            signals,
            connector: Arc::new(connector),
            originals: Originals::default(),
            prints_stats: stats,
        })
    }

    /// Does `work`, and says what a Ctrl-C meanwhile will do.
    pub async fn explaining_stop<T>(
        &self,
        progress: &Progress,
        work: impl Future<Output = T>,
    ) -> T {
        let explain = async {
            self.signals.unless_stopped(std::future::pending::<()>()).await;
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

    pub fn report(&self) {
        if self.prints_stats {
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
pub async fn plan(
    path: &Path,
    planning: &Planning,
    connecting: &Connecting,
    job: Job,
) -> Result<Option<(Planned, Run)>> {
    let now = planning.now.unwrap_or_else(SystemTime::now);
    refuse_bare_word(path)?;
    let hosts = planning.hosts.wanted();
    if job.offline || matches!(job.recordings, Some(Recordings::Replay(_))) {
        hosts.refuse_clouds()?;
    }
    let options = Options {
        limits: &planning.limits,
        parallel: connecting.parallel,
        offline: job.offline,
        applies: job.keep_shells,
        saves: job.saves,
        filter: planning.part.filter(),
        sudo: planning.sudo,
    };
    let Loaded {
        config,
        inventory,
        selection,
        project,
        deploy,
        modules,
        limits,
        reach,
        secrets,
        filter,
        parallel,
        room,
        originals,
    } = deploy::load(path, &hosts, &options, FRONTEND).await?;
    let checkout = (job.keep_shells || job.saves).then(|| Checkout::ask(config.root.clone()));
    let secrets = Arc::new(secrets);
    let run = Run::with_secrets(connecting, secrets.clone(), names(&inventory, &selection))?;
    let progress = Arc::new(Progress::planning(selection.len(), run.connector.clone()));
    let inputs = Inputs { project: Arc::new(project), now, limits };
    let done_once = retry::done_once(planning.hosts.limit.as_deref());
    let store = Arc::<plan_engine::Store>::default();
    store.load_resources(plan_project::modules::resources(now, FRONTEND.notifier));
    let program = Program {
        libraries: Libraries::new(&inputs, &inventory, &modules, store),
        deploy,
        inputs,
        modules,
        inventory,
        secrets,
        sudo: planning.sudo,
        filter,
        reach,
        done_once: done_once.into_iter().map(|step| (step.key, step.changed)).collect(),
        room,
    };
    let planned = run.signals.unless_stopped(make_plan(Request {
        program,
        selection,
        site: provenance::site_of(&config, path),
        connector: (!job.offline).then(|| run.connector.clone()),
        recordings: job.recordings,
        parallel,
        diffs: job.diffs,
        keep_shells: job.keep_shells,
        strategy: planning.rollout.strategy(),
        on_dropped: planning.dropped.wanted(),
        observer: progress.clone(),
    }));
    let planned = planned.await;
    progress.finish();
    if planned.is_none() {
        terminal::stderr("Stopped while planning. Nothing was changed.\n");
    }
    let Some(mut planned) = planned.transpose()? else { return Ok(None) };
    checkout.into_iter().for_each(|checkout| checkout.add_to(&mut planned.plan.site));
    Ok(Some((planned, Run { originals, ..run })))
}

/// For a command that has no deploy.
pub fn select(hosts: &Hosts) -> Result<(Inventory, Vec<HostId>)> {
    hosts.wanted().select(None, FRONTEND)
}

/// Says which `--limit` takes the hosts that did not finish. `done` are the steps with `run_once`.
pub fn offer_retry(
    verb: &str,
    unfinished: &[&str],
    selected: usize,
    mut done: BTreeSet<OnceStep>,
    hosts: &Hosts,
    Retry { retry_file }: &Retry,
) -> Result<()> {
    // `plan cloud create` takes no `--limit`.
    if !hosts.created.is_empty() {
        return Ok(());
    }
    done.extend(retry::done_once(hosts.limit.as_deref()));
    let done =
        Vec::from_iter(done.into_iter().map(|it| OnceStep { label: label(&it.label), ..it }));
    if let Some(limit) = retry::record(unfinished, selected, &done, retry_file.as_deref())? {
        let hosts = text::count(unfinished.len(), "host");
        STDERR.say(&format!("To {verb} the {hosts} that did not finish: --limit {limit}"));
    }
    Ok(())
}

/// Bare words are kept for commands, so that a new command can never shadow someone's deploy.
fn refuse_bare_word(deploy: &Path) -> Result<()> {
    let word = deploy.to_string_lossy();
    if word.contains(['/', '.']) || plan_build::python::function::named(deploy).is_some() {
        return Ok(());
    }
    let (cli, error) =
        (Cli::command(), Diagnostic::new(format!("`{word}` is neither a command nor a deploy")));
    let commands = cli.get_subcommands().map(clap::Command::get_name);
    Err(match text::closest(&word, commands).filter(|_| !deploy.exists()) {
        Some(command) if command == word => usage::misplaced(command),
        Some(command) => error.hint(format!("did you mean `plan {command}`?")),
        None => error.hint(format!("a deploy's path has a `/` or a `.` in it: write ./{word}")),
    })
}
