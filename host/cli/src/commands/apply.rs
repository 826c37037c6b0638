//! `plan apply`.

use std::sync::Arc;

use plan_core::Diagnostic;
use plan_engine::{Planned, saved};
use plan_project::saved::{add_passwords, load_program, load_resources, secrets_of, vault_of};
use plan_project::{outputs, retry};

use super::applying::{self, Manner};
use super::planning::{self, Job, Run, offer_retry};
use super::undo;
use crate::args::{ApplyArgs, Hosts, Planning};
use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::{render, terminal};

/// Takes the results' text, and the hosts that did not finish.
type Results<'a> = dyn Fn(&str, &[&str]) -> Result<(), Diagnostic> + 'a;

pub async fn run(args: ApplyArgs) -> Result<Exit, Diagnostic> {
    run_into(&args, &|results, _| terminal::stdout(results)).await
}

pub async fn run_into(args: &ApplyArgs, print: &Results<'_>) -> Result<Exit, Diagnostic> {
    let retry_file = args.retry.retry_file.as_deref();
    outputs::check(retry_file, args.deploy.as_deref(), &args.planning.hosts.inventory)?;
    retry::check(retry_file)?;
    let Some((planned, run)) = obtain(args).await? else { return Ok(Exit::Failed) };
    let ApplyArgs { yes, no_wait, forget_owed, no_journal, output, .. } = *args;
    let lock_timeout = args.locking.lock_timeout;
    let (keeps_journal, lockout) = (!no_journal, args.lockout.clone().into());
    let manner = Manner { yes, no_wait, lock_timeout, forget_owed, keeps_journal, lockout, output };
    let is_sure = applying::is_sure(&planned.plan);
    let Some((plan, applied)) = applying::carry_out(planned, &run, &manner).await? else {
        return Ok(Exit::Failed);
    };
    let results = render::report(&plan, Some(&applied), output);
    let unfinished = applied.unfinished(&plan);
    let printed = print(&results, &unfinished);
    terminal::stderr(&render::results::footer(&plan, &applied, output));
    if !is_sure && applied.hosts.iter().all(|host| host.failure.is_none()) {
        terminal::stderr(&render::plan::footer(&plan, output));
    }
    if args.undo_on_failure {
        undo::after_failure(&plan, &applied, &run, manner).await;
    }
    let verb = if plan.saved_as.is_some() { "make a new plan for" } else { "run" };
    let (hosts, done) = (&args.planning.hosts, applied.done_once(&plan));
    let offered = offer_retry(verb, &unfinished, plan.hosts.len(), done, hosts, &args.retry);
    run.report();
    Ok(Exit::after_acting(unfinished.is_empty(), printed.and(offered)))
}

async fn obtain(args: &ApplyArgs) -> Result<Option<(Planned, Run)>, Diagnostic> {
    let ApplyArgs { planning, connecting, output, .. } = args;
    let target = args.deploy.as_deref().ok_or_else(planning::no_deploy)?;
    // A saved plan that is damaged at its very start should still be refused as one.
    let is_meant_as_saved = planning.hosts.inventory.is_empty()
        && planning.hosts.created.is_empty()
        && !plan_build::looks_like_deploy(target);
    if !saved::is_saved_plan(target) && !is_meant_as_saved {
        let job = Job {
            diffs: planning::diffs(*output, false),
            offline: false,
            recordings: None,
            keep_shells: true,
            saves: false,
        };
        return planning::plan(target, planning, connecting, job).await;
    }
    let hosts = Hosts {
        inventory: planning.hosts.inventory.clone(),
        config: planning.hosts.config.clone(),
        ..Hosts::default()
    };
    if *planning != (Planning { hosts, ..Planning::default() }) {
        return Err(Diagnostic::new("a saved plan runs as it was reviewed, so flags that shape a plan cannot go with it")
            .hint("pass them when saving it; only `-i` is taken here, for the passwords that a saved plan leaves out"));
    }
    let saved::Opened { mut plan, mut carried, modules } = saved::open(target)?;
    plan.check_applicable().map_err(|error| error.at(target.display()))?;
    let vault = vault_of(&plan, &planning.hosts.ansible, FRONTEND)?;
    if !planning.hosts.inventory.is_empty() {
        add_passwords(&mut plan, carried.as_mut(), &planning::select(&planning.hosts)?.0)?;
    }
    let names = plan.hosts.iter().map(|host| host.name.clone()).collect();
    let secrets = Arc::new(secrets_of(&plan, carried.as_ref(), &vault, FRONTEND)?);
    let run = Run::with_secrets(connecting, secrets.clone(), names)?;
    let loaded = load_resources(&plan, modules, FRONTEND.notifier).await;
    loaded.map_err(|error| error.at(target.display()))?;
    if let Some(carried) = carried {
        let loaded = load_program(
            (&plan, target),
            carried,
            (secrets, vault),
            connecting.parallel,
            FRONTEND.notifier,
        );
        plan.program = Some(Arc::new(loaded.await.map_err(|error| error.at(target.display()))?));
    }
    Ok(Some((Planned { plan, sessions: Vec::new() }, run)))
}
