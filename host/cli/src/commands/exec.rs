//! `plan exec`.

use plan_core::{Diagnostic, Result, shell};
use plan_engine::ExecRequest;
use plan_project::{outputs, retry};

use super::planning::{Run, offer_retry, select};
use crate::args::ExecArgs;
use crate::exit::Exit;
use crate::progress::Progress;
use crate::{render, terminal};

/// Linux takes no longer argument.
const LONGEST_COMMAND: usize = 128_000;

pub async fn run(args: ExecArgs) -> Result<Exit> {
    outputs::check(args.retry.retry_file.as_deref(), None, &args.hosts.inventory)?;
    let words: Vec<String> = args.command.iter().chain(&args.program).cloned().collect();
    if words[0].trim().is_empty() || shell::quote_all(&words).len() > LONGEST_COMMAND {
        return Err(Diagnostic::new(format!("a command has 1 to {LONGEST_COMMAND} bytes")));
    }
    if args.timeout.is_some_and(|timeout| timeout.is_zero()) {
        return Err(
            Diagnostic::new("`--timeout` must be more than 0").hint("leave it out for no limit")
        );
    }
    let (inventory, selection) = select(&args.hosts)?;
    retry::check(args.retry.retry_file.as_deref())?;
    let run = Run::start(&args.connecting, &inventory, &selection)?;
    let progress = Progress::executing(selection.len(), &run.connector);
    let request = ExecRequest {
        inventory: &inventory,
        command: &words,
        timeout: args.timeout,
        sudo: args.sudo,
        strategy: args.rollout.strategy(),
        connector: run.connector.clone(),
        stop: run.signals.stop.clone(),
        observer: &progress,
    };
    let results = run.explaining_stop(&progress, request.run(&selection)).await;
    progress.finish();
    let names = selection.iter().map(|&id| inventory.name(id));
    let hosts: Vec<_> = results.iter().map(|result| &**result).zip(names).collect();
    let printed = terminal::stdout(&match args.json {
        true => render::exec::json(&hosts),
        false => render::exec::text(&hosts, args.verbose),
    });
    terminal::stderr(&render::exec::footer(&hosts, args.verbose));
    let unfinished: Vec<&str> =
        hosts.iter().filter(|(result, _)| !result.succeeded()).map(|(_, name)| *name).collect();
    let done = Default::default();
    let offered = offer_retry("run", &unfinished, hosts.len(), done, &args.hosts, &args.retry);
    run.report();
    Ok(Exit::after_acting(unfinished.is_empty(), printed.and(offered)))
}
