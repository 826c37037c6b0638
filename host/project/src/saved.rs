//! Gives a saved plan what it leaves out: secrets, passwords, and a program that is ready to run.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use plan_build::{Compiler, Guest};
use plan_core::{Diagnostic, Notifier, Result, text};
use plan_engine::saved::{self, Carried, CarriedGuest};
use plan_engine::{Capacity, Libraries, Module, Package, Plan, Program, Site};
use plan_inventory::{Connection, Inventory, Route};
use plan_sandbox::{Bundle, Inputs};
use plan_secrets::{Provider, Secrets};

use crate::config::{self, Config};
use crate::controller::Surroundings;
use crate::frontend::Frontend;
use crate::playbook::Vault;
use crate::playbook::flags::AnsibleFlags;
use crate::{deploy, modules};

const IN_A_COPY: &str = "run `plan apply` in a copy of that project";

/// The project where it was, or else the working folder's, if that has the same name.
fn find_project(site: &Site) -> Result<Option<Config>> {
    let is_there = site.root.join(config::FILE).is_file();
    let config = Config::find(if is_there { &site.root } else { Path::new(".") })?;
    Ok(Some(config).filter(|config| config.site().name == site.name))
}

pub fn secrets_of(
    plan: &Plan,
    carried: Option<&Carried>,
    vault: &Arc<Vault>,
    frontend: Frontend,
) -> Result<Secrets> {
    own_secrets(plan, carried, vault, frontend).map(|it| it.with_provider(vault.clone()))
}

/// Its files are read as they are now, in the project of the working folder if that is the plan's.
pub fn vault_of(plan: &Plan, flags: &AnsibleFlags, frontend: Frontend) -> Result<Arc<Vault>> {
    let root = find_project(&plan.site)
        .ok()
        .flatten()
        .map_or(plan.site.root.clone(), |config| config.root);
    let is_used =
        plan.secrets().iter().any(|name| name.starts_with(plan_data::yaml::vault::PREFIX));
    Ok(if is_used {
        flags.configured()?.vault(&root, frontend)
    } else {
        flags.vault(&root, frontend)
    })
}

fn own_secrets(
    plan: &Plan,
    carried: Option<&Carried>,
    vault: &Vault,
    frontend: Frontend,
) -> Result<Secrets> {
    let (names, site) =
        (Vec::from_iter(plan.secrets().into_iter().filter(|it| !vault.has(it))), &plan.site);
    let is_needed = !names.is_empty();
    let defined = carried.map_or(&[][..], |carried| &carried.secrets);
    if !is_needed && defined.is_empty() {
        return Ok(Secrets::default());
    }
    let Some(config) = find_project(site)? else {
        let problem = |text: String| {
            Diagnostic::new(text)
                .note(format!("it was made in {}", site.root.display()))
                .hint(IN_A_COPY)
        };
        if is_needed {
            return Err(problem(format!(
                "this plan needs the secrets of the project `{}`",
                site.name
            )));
        }
        frontend.notifier.warn(&problem(format!(
            "the project `{}` is not here, so a `later` block will fail if it uses a secret: {}",
            site.name,
            text::list(defined, 10)
        )));
        return Ok(Secrets::default());
    };
    let secrets = config.open_secrets(frontend);
    names.iter().try_for_each(|name| secrets.check(name))?;
    if !names.is_empty() {
        let names = text::list(&names, 10);
        frontend
            .notifier
            .say(&format!("Secrets are used as they are now, not as planned: {names}."));
    }
    Ok(secrets)
}

pub fn add_passwords(
    plan: &mut Plan,
    carried: Option<&mut Carried>,
    inventory: &Inventory,
) -> Result<()> {
    for host in plan.hosts.iter_mut().chain(&mut plan.targets) {
        if let Some((id, access)) = inventory.find(&host.name).zip(host.access.as_mut()) {
            copy_passwords(inventory.connection(id)?, &mut Arc::make_mut(access).connection);
        }
    }
    // The deploy may reach any of these, but a mistake in one that it leaves alone must not stop it.
    for host in carried.into_iter().flat_map(|carried| &mut carried.inventory.hosts) {
        if let Some((id, saved)) = inventory.find(&host.name).zip(host.connection.as_mut().ok()) {
            match inventory.connection(id) {
                Ok(known) => copy_passwords(known, saved),
                Err(error) => host.connection = Err(error),
            }
        }
    }
    Ok(())
}

fn copy_passwords(known: Connection, saved: &mut Connection) {
    saved.privilege.password = known.privilege.password;
    if let (Route::Ssh(known), Route::Ssh(saved)) = (known.route, &mut saved.route) {
        (saved.password, saved.key_password) = (known.password, known.key_password);
        saved.gateway_password = known.gateway_password;
    }
}

/// The standard modules, and those that the plan carries apart from a program.
pub async fn load_resources(
    plan: &Plan,
    carried: Vec<(String, CarriedGuest)>,
    notifier: Notifier,
) -> Result<()> {
    let resources = plan.store.load_resources(modules::resources(plan.now, notifier));
    if carried.is_empty() {
        return Ok(());
    }
    let compiler = deploy::compiler_for(0, carried.len(), notifier)?;
    for (name, guest) in carried {
        resources.add(&name, &open_module(plan, &compiler, &name, &guest).await?, &guest.limits);
    }
    Ok(())
}

async fn open_module(
    plan: &Plan,
    compiler: &Compiler,
    name: &str,
    guest: &CarriedGuest,
) -> Result<Package> {
    let package = modules::open(compiler, guest.unpack(&plan.store)?, &guest.limits).await;
    package.map_err(|error| error.context(format!("module `{name}`")))
}

/// `path` is where `plan` was read from.
pub async fn load_program(
    (plan, path): (&Plan, &Path),
    carried: Carried,
    (secrets, vault): (Arc<Secrets>, Arc<Vault>),
    parallel: NonZeroUsize,
    notifier: Notifier,
) -> Result<Program> {
    let Carried { deploy, project, inventory, sudo, filter, reach, done_once, answers, .. } =
        carried;
    let inventory = inventory.restore().ok_or_else(|| saved::damaged(path))?;
    let parallel = Capacity::of_this_machine(parallel.get()).parallel;
    let room = deploy::room_to_apply(parallel, plan.hosts.len());
    let compiler = deploy::compiler_for(room, carried.modules.len(), notifier)?;
    let mut modules = Vec::new();
    for (grantee, guest) in carried.modules {
        let package = open_module(plan, &compiler, &grantee.name, &guest).await?;
        modules.push(Module { package, grantee, limits: guest.limits });
    }
    let mut wasm = deploy.unpack(&plan.store)?;
    let guest = Guest { bundle: Bundle::detach(&mut wasm)?, wasm };
    let inputs = Inputs {
        project: Arc::new(
            project
                .unpack(&plan.store)?
                .with_controller(Surroundings::saved(answers, vault, notifier)),
        ),
        now: plan.now,
        limits: deploy.limits,
    };
    Ok(Program {
        deploy: compiler.load("the deploy", guest, &inputs.limits)?,
        libraries: Libraries::new(&inputs, &inventory, &modules, plan.store.clone()),
        inputs,
        modules,
        inventory,
        secrets,
        sudo,
        filter,
        reach,
        done_once,
        room,
    })
}
