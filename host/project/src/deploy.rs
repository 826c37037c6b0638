//! From a deploy's path to all that planning it takes, or to one file that can be shipped.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::SystemTime;

use plan_core::grants::Grantee;
use std::sync::Arc;

use plan_build::python::tasks;
use plan_build::{Compiler, Guest, thin};
use plan_core::{Diagnostic, Notifier, Result};
use plan_engine::saved::Originals;
use plan_engine::{Capacity, DEEPEST_CALL, Module, Package, Reach, Resources, StepFilter, Store};
use plan_inventory::{HostId, Inventory};
use plan_sandbox::{Deploy, Limits, Project, Sandbox};
use plan_secrets::Secrets;

use crate::config::{Config, LimitSettings};
use crate::controller::Surroundings;
use crate::frontend::Frontend;
use crate::inventory::Hosts;
use crate::modules::{self, Loader, intent};
use crate::playbook::{Playbook, Run};
use crate::python::surroundings;
use crate::{access, guest};

pub struct Options<'a> {
    pub limits: &'a LimitSettings,
    pub parallel: NonZeroUsize,
    pub offline: bool,
    /// An apply follows.
    pub applies: bool,
    /// The plan is to be saved.
    pub saves: bool,
    pub filter: StepFilter,
    pub sudo: bool,
}

pub struct Loaded {
    pub config: Config,
    pub inventory: Inventory,
    pub selection: Vec<HostId>,
    pub project: Project,
    pub deploy: Deploy,
    pub modules: Vec<Module>,
    pub limits: Limits,
    pub reach: Reach,
    pub secrets: Secrets,
    pub filter: StepFilter,
    /// How many hosts to work on at once.
    pub parallel: usize,
    /// For how many the sandbox has room.
    pub room: usize,
    /// It has the guests only if the plan is to be saved.
    pub originals: Originals,
}

pub async fn load(
    path: &Path,
    hosts: &Hosts,
    options: &Options<'_>,
    frontend: Frontend,
) -> Result<Loaded> {
    let (mut config, notifier) = (Config::find(path)?, frontend.notifier);
    let playbook = Playbook::open(path)?;
    let hosts = &playbook.as_ref().map_or_else(|| hosts.clone(), |it| it.hosts(hosts, &config));
    let vault = hosts.ansible.vault(&config.root, frontend);
    let folder = playbook.as_ref().map_or(&*config.root, Playbook::folder);
    let (inventory, mut selection) = hosts.select(Some(folder), frontend)?;
    // A host that turns out to be in no play has no steps, and must not seem to have dropped them all.
    let mut is_partial = !options.filter.is_empty();
    if let Some(playbook) = &playbook {
        is_partial |= !playbook.keep_own_hosts(hosts, &inventory, &mut selection)?;
        config.project.allow.extend(playbook.installed(&config.root));
    }
    // A key that a host's own file names is known only once that file has been read. An error in
    // one is reported when its host is planned.
    selection.iter().for_each(|&id| drop(inventory.data(id)));
    let own = [inventory.key_files(), inventory.source_paths(), vault.password_files()].concat();
    let project = access::for_run(&config, own, notifier)?;
    // With no host to wait for, more workers than cores would only share less.
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let parallel = Capacity::of_this_machine(options.parallel.get())
        .parallel
        .min(if options.offline { cores } else { usize::MAX })
        .min(selection.len());
    let (guest, project, filter) = match &playbook {
        Some(playbook) => {
            let Options { filter, sudo, .. } = options;
            let run = Run {
                config: &config,
                hosts,
                inventory: &inventory,
                selection: &selection,
                filter,
                sudo: *sudo,
            };
            let controller = Surroundings::of_playbook(&config, vault.clone(), notifier);
            let filter = StepFilter { is_up_to_deploy: is_partial, ..StepFilter::default() };
            (playbook.guest(&run, notifier)?, project.with_controller(controller), filter)
        }
        None => {
            let guest = guest::load(path, &project, notifier)?;
            let project = surroundings::around(project, &guest.bundle, &config, notifier)?;
            (guest, project, options.filter.clone())
        }
    };
    let room = if options.applies { room_to_apply(parallel, selection.len()) } else { parallel };
    let compiler = compiler_for(room, config.modules.len(), notifier)?;
    let mut guests = Vec::from_iter(options.saves.then(|| guest.bundle.attach(&guest.wasm)));
    let keep = |wasm: &[u8]| guests.extend(options.saves.then(|| wasm.to_vec()));
    let modules = Loader::new(&config, &compiler, options.offline)?.load_all(keep).await?;
    modules::types::refresh_stub(path, &config, &modules);
    // A saved plan is applied as it was made, also where there is no toolchain.
    let whole = |file| thin::standalone(file, Limits::default().time, notifier);
    let guests = guests.into_iter().map(whole).collect::<Result<_>>()?;
    let secrets = config.secrets.keys().map(|name| name.as_str().to_owned()).collect();
    let project = if options.saves { project.noting_use() } else { project };
    let limits = config.limits(options.limits);
    let deploy =
        compiler.load("the deploy", guest, &limits).map_err(|error| error.at(path.display()))?;
    let reach = Reach::new(hosts.excluded(&inventory)?, config.project.local);
    Ok(Loaded {
        secrets: config.open_secrets(frontend).with_provider(vault),
        filter,
        config,
        inventory,
        selection,
        project,
        deploy,
        modules,
        limits,
        reach,
        parallel,
        room,
        originals: Originals { guests, secrets },
    })
}

/// For a run with no deploy: a store that has the code of the project's resources, and their modules.
pub async fn load_resources(
    config: &Config,
    notifier: Notifier,
) -> Result<(Arc<Store>, Vec<Arc<Grantee>>)> {
    let store = Arc::<Store>::default();
    let resources = store.load_resources(modules::resources(SystemTime::now(), notifier));
    if config.modules.is_empty() {
        return Ok((store, Vec::new()));
    }
    let compiler = compiler_for(1, config.modules.len(), notifier)?;
    let modules = Loader::new(config, &compiler, false)?.load_all(|_| {}).await?;
    modules.iter().for_each(|it| resources.add(&it.grantee.name, &it.package, &it.limits));
    Ok((store, modules.into_iter().map(|it| it.grantee).collect()))
}

/// Its sandbox has room for so many hosts, each with the modules that it calls.
pub(crate) fn compiler_for(hosts: usize, modules: usize, notifier: Notifier) -> Result<Compiler> {
    let checks = if modules == 0 { 0 } else { Resources::at_once() };
    Compiler::new(hosts * (1 + modules.min(DEEPEST_CALL)) + checks, notifier)
}

/// Beyond the hosts that are being worked on, some keep their guest between two `later` blocks.
pub fn room_to_apply(parallel: usize, hosts: usize) -> usize {
    const WAITING_GUESTS: usize = 256;
    hosts.min(parallel + WAITING_GUESTS)
}

/// Finds the mistakes of a deploy and its inventory before there is a host to run it on.
pub async fn check(path: &Path, hosts: &Hosts, frontend: Frontend) -> Result<()> {
    let (config, notifier) = (Config::find(path)?, frontend.notifier);
    hosts.load(Some(&config.root), frontend)?;
    if Playbook::open(path)?.is_some() {
        return Ok(());
    }
    let project = Project::open(&config.root, &[], &config.project.allow)?;
    let (guest, compiler) = (guest::load(path, &project, notifier)?, Compiler::new(1, notifier)?);
    Loader::new(&config, &compiler, false)?.load_all(|_| ()).await?;
    let compiled = compiler.load("the deploy", guest, &config.limits(&Default::default()));
    compiled.map(drop).map_err(|error| error.at(path.display()))
}

/// A deploy or a module, as one file. A deploy always has its interpreter, and a module if `standalone`.
pub async fn build(source: &Path, standalone: bool, notifier: Notifier) -> Result<Vec<u8>> {
    let config = Config::find(source)?;
    let project = access::for_build(&config)?.with_packages(surroundings::installed_packages());
    let Guest { wasm, bundle } = guest::load_to_ship(source, &project, notifier)?;
    let located = |error: Diagnostic| error.at(source.display());
    let component = Sandbox::componentize(&wasm).map_err(located)?;
    let mut built = bundle.attach(&component);
    let is_module = intent::is_module(&component, &bundle, notifier);
    // Loading it shows that it is a guest, and leaves it compiled for its first run.
    let program = match tasks::loaded_interpreter().filter(|_| guest::is_python(source)) {
        Some(interpreter) => interpreter.with_bundle(bundle),
        None => {
            let guest = Guest { wasm: component.into_owned(), bundle };
            let limits = config.limits(&Default::default());
            Compiler::new(1, notifier)?.load("it", guest, &limits).map_err(located)?
        }
    };
    let limits = modules::usual_limits(&source.display().to_string());
    if is_module || Package::describe(&program, Arc::new(project), limits.clone()).await.is_ok() {
        built = modules::own::build_to_ship(source, standalone, notifier)?;
        let compiler = Compiler::new(1, notifier)?;
        modules::open(&compiler, built.clone(), &limits).await.map_err(located)?;
    }
    Ok(built)
}
