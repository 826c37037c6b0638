//! `--deploy`: waits for new machines, and applies a deploy to them.

use std::cell::RefCell;

use clap::Parser;
use futures::StreamExt;
use plan_cloud::{Cloud, Contact, Creation, Host, Wanted};
use plan_core::{Diagnostic, Result};
use plan_project::config::Config;
use plan_project::provision::{Waiter, Wave, Waves};

use crate::args::cloud::CreateArgs;
use crate::args::{ApplyArgs, Cli, Command, Format};
use crate::commands::apply;
use crate::commands::planning::{self, Run};
use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::render::cloud::Report;
use crate::render::diagnostics;
use crate::signals::Signals;
use crate::terminal;

/// The JSON of each apply: there is one for each wave of `requires`.
pub async fn run(
    cloud: &Cloud,
    plan: &[Creation],
    args: CreateArgs,
    signals: &Signals,
    report: &mut Report,
) -> Vec<serde_json::Value> {
    let steps = plan.iter().filter(|step| step.wanted.profile.deploy);
    let steps: Vec<_> = steps.filter_map(|step| Some((&step.wanted, step.contact()?))).collect();
    let (mut args, mut applies) = (apply_args(args), Vec::new());
    let Some(reached) = signals.unless_stopped(reach_all(cloud, &steps, &args)).await else {
        return applies;
    };
    let reached = reached.unwrap_or_else(|error| vec![Err(error); steps.len()]);
    let mut ready = Vec::new();
    for ((wanted, _), host) in steps.iter().zip(reached) {
        match host {
            Ok(host) => ready.push((*wanted, host)),
            Err(error) => terminal::stderr(&report.fail(&wanted.name, error)),
        }
    }
    let mut waves = Waves::new(ready);
    while let Some(Wave { created, blocked }) = waves.next(|name| report.has_failed(name)) {
        blocked.into_iter().for_each(|(name, error)| terminal::stderr(&report.fail(name, error)));
        let targets = created.targets.clone();
        if targets.is_empty() || *signals.stop.borrow() {
            continue;
        }
        args.planning.hosts.created = created;
        let (json, unfinished) = (RefCell::new(None), RefCell::new(targets.clone()));
        let exit = apply::run_into(&args, &|results, names| {
            unfinished.replace(names.iter().map(|&name| name.to_owned()).collect());
            json.replace(serde_json::from_str::<serde_json::Value>(results).ok());
            terminal::stdout(if args.output.format() == Format::Json { "" } else { results })
        })
        .await;
        applies.extend(json.into_inner());
        let error = match exit {
            Ok(Exit::Done) => continue,
            Ok(_) => Diagnostic::new("the deploy did not finish"),
            Err(error) => {
                terminal::stderr(&diagnostics::error(&error));
                error
            }
        };
        let names =
            Some(unfinished.into_inner()).filter(|names| !names.is_empty()).unwrap_or(targets);
        names.iter().for_each(|name| drop(report.fail(name, error.clone())));
    }
    applies
}

/// With `plan apply`'s own defaults for the flags that `plan cloud create` lacks.
fn apply_args(
    CreateArgs { deploy, change, planning, connecting, output, .. }: CreateArgs,
) -> ApplyArgs {
    let Some(Command::Apply(usual)) = Cli::parse_from(["plan", "apply"]).command else {
        unreachable!("that is an apply")
    };
    ApplyArgs { deploy, yes: change.yes, planning, connecting, output, ..*usual }
}

async fn reach_all(
    cloud: &Cloud,
    steps: &[(&Wanted, Contact)],
    args: &ApplyArgs,
) -> Result<Vec<Result<Host>>> {
    let config = Config::find(args.deploy.as_deref().ok_or_else(planning::no_deploy)?)?;
    let names = steps.iter().map(|(wanted, _)| wanted.name.clone()).collect();
    let Run { connector, .. } =
        Run::with_secrets(&args.connecting, config.open_secrets(FRONTEND).into(), names)?;
    let hosts = args.planning.hosts.wanted();
    let waiter = Waiter { cloud, connector, hosts, project: &config.root, frontend: FRONTEND };
    let waits = futures::stream::iter(steps).map(|(_, contact)| waiter.wait(contact));
    Ok(waits.buffered(args.connecting.parallel.get()).collect().await)
}
