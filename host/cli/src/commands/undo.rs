//! `plan undo`, and `plan apply --undo-on-failure`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use plan_core::Result;
use plan_core::grants::Grantee;
use plan_engine::{Applied, Plan, PlannedUndo, Sites, Strategy, UndoRequest};
use plan_inventory::Lockout;
use plan_project::config::Config;
use plan_project::deploy::load_resources;

use super::applying::{self, Manner};
use super::planning::{self, Run, select};
use crate::args::Format;
use crate::args::journal::UndoArgs;
use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::{render, terminal};

pub async fn run(args: UndoArgs) -> Result<Exit> {
    let (inventory, selection) = select(&args.hosts)?;
    let (run, config) =
        (Run::start(&args.connecting, &inventory, &selection)?, Config::find(Path::new("."))?);
    // A module that cannot be had holds up only its own steps.
    let loaded = match load_resources(&config, FRONTEND.notifier).await {
        Err(error) => {
            terminal::stderr(&render::diagnostics::warning(&error));
            load_resources(&Config::default(), FRONTEND.notifier).await
        }
        loaded => loaded,
    };
    let (store, modules) = loaded?;
    let request = UndoRequest {
        sites: Sites::selected(&inventory, &selection, args.sudo),
        run: args.run,
        project: config.is_written().then(|| config.site().name),
        diffs: planning::diffs(args.output, false),
        strategy: args.rollout.strategy(),
        store,
        modules,
        connector: run.connector.clone(),
    };
    let Some(found) = run.signals.unless_stopped(request.plan()).await else {
        terminal::stderr("Stopped while planning. Nothing was changed.\n");
        return Ok(Exit::Failed);
    };
    let PlannedUndo { planned, undone, earlier } = found?.ok_or_else(|| request.nothing_found())?;
    terminal::stderr(&render::leftovers::undoing(&undone));
    let earlier = earlier.filter(|_| !planned.plan.has_pending());
    let earlier = earlier.as_ref().map(render::leftovers::run_before).unwrap_or_default();
    let (output, is_whole) = (args.output, !falls_short(&planned.plan));
    if args.check {
        let exit = super::plan::report(&planned.plan, output, true)?;
        terminal::stderr(&earlier);
        run.report();
        return Ok(if is_whole { exit } else { Exit::Failed });
    }
    let UndoArgs { yes, no_journal, .. } = args;
    let manner = Manner {
        yes,
        no_wait: false,
        lock_timeout: args.locking.lock_timeout,
        forget_owed: false,
        keeps_journal: !no_journal,
        lockout: args.lockout.into(),
        output,
    };
    let Some((plan, applied)) = applying::carry_out(planned, &run, &manner).await? else {
        return Ok(Exit::Failed);
    };
    let printed = terminal::stdout(&render::report(&plan, Some(&applied), output));
    terminal::stderr(&render::results::footer(&plan, &applied, output));
    if !is_whole {
        terminal::stderr("Some of the run is still in place: see what was not taken back.\n");
    }
    terminal::stderr(&earlier);
    run.report();
    Ok(Exit::after_acting(is_whole && applied.unfinished(&plan).is_empty(), printed))
}

fn falls_short(plan: &Plan) -> bool {
    plan.hosts.iter().flat_map(|host| &host.remarks).any(|remark| remark.is_failure())
}

/// The apply has failed whatever comes of this, so its errors are only printed.
pub async fn after_failure(plan: &Plan, applied: &Applied, run: &Run, manner: Manner) {
    let sites = Sites::planned(&plan.hosts, |index| applied.hosts[index].failure.is_some());
    if sites.hosts.is_empty() || *run.signals.stop.borrow() {
        return;
    }
    let request = UndoRequest {
        sites,
        run: Some(applied.run.clone()),
        project: None,
        diffs: planning::diffs(manner.output, false),
        strategy: Strategy::default(),
        store: plan.store.clone(),
        modules: grantees(plan),
        connector: run.connector.clone(),
    };
    // The login that the failed run was to bring is not the one that its undo leaves.
    let lockout = Lockout { is_unguarded: manner.lockout.is_unguarded, ..Lockout::default() };
    let manner = Manner { yes: true, forget_owed: false, lockout, ..manner };
    if let Err(error) = take_back(&request, run, manner).await {
        terminal::stderr(&render::diagnostics::error(&error.context("cannot undo the failed run")));
    }
}

fn grantees(plan: &Plan) -> Vec<Arc<Grantee>> {
    let origins =
        plan.hosts.iter().flat_map(|host| &host.steps).filter_map(|step| step.origin.as_ref());
    let by_name =
        BTreeMap::from_iter(origins.flat_map(|origin| &origin.0).map(|it| (&it.name, it)));
    by_name.into_values().cloned().collect()
}

async fn take_back(request: &UndoRequest, run: &Run, manner: Manner) -> Result<()> {
    let Some(PlannedUndo { planned, undone, .. }) =
        run.signals.unless_stopped(request.plan()).await.transpose()?.flatten()
    else {
        terminal::stderr("The hosts that failed have nothing of this run to undo.\n");
        return Ok(());
    };
    terminal::stderr(&render::leftovers::undoing(&undone));
    // A document on stdout is the apply's alone.
    let (output, is_table) = (manner.output, manner.output.format() == Format::Table);
    if !is_table {
        terminal::stderr(&render::plan::table(&planned.plan, output));
    }
    if let Some((plan, applied)) = applying::carry_out(planned, run, &manner).await? {
        let results = render::results::table(&plan, &applied, output);
        if is_table {
            terminal::stdout(&results)?
        } else {
            terminal::stderr(&results)
        }
        terminal::stderr(&render::results::footer(&plan, &applied, output));
    }
    Ok(())
}
