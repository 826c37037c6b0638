//! `plan DEPLOY` and `plan show FILE`.

use clap::CommandFactory;
use plan_core::{Diagnostic, Result};
use plan_engine::{Plan, Recordings, saved};
use plan_project::outputs;

use super::planning::{self, Job};
use crate::args::{Cli, Output, PlanArgs, ShowArgs};
use crate::exit::Exit;
use crate::progress::STDERR;
use crate::{render, terminal};

pub async fn run(args: PlanArgs) -> Result<Exit> {
    let PlanArgs { planning, connecting, output, offline, .. } = &args;
    outputs::check(args.out.as_deref(), args.deploy.as_deref(), &planning.hosts.inventory)?;
    if args.deploy.is_none() && std::env::args_os().len() == 1 {
        terminal::stderr(&Cli::command().render_help().to_string());
        terminal::stderr("\n");
    }
    let deploy = args.deploy.as_deref().ok_or_else(planning::no_deploy)?;
    if saved::is_saved_plan(deploy) {
        let error = Diagnostic::new(format!("{} is a saved plan, not a deploy", deploy.display()));
        return Err(error.hint("see it with `plan show`, and run it with `plan apply`"));
    }
    args.out.as_deref().map(saved::check_place).transpose()?;
    if let Some(folder) = args.replay.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Diagnostic::new(format!("there is no folder `{}`", folder.display()))
            .hint("make it with `--record`"));
    }
    let diffs = planning::diffs(*output, args.out.is_some() || args.record.is_some());
    let recordings =
        args.record.clone().map(Recordings::Record).or(args.replay.clone().map(Recordings::Replay));
    let job =
        Job { recordings, diffs, offline: *offline, keep_shells: false, saves: args.out.is_some() };
    let Some((planned, run)) = planning::plan(deploy, planning, connecting, job).await? else {
        return Ok(Exit::Failed);
    };
    let plan = planned.plan;
    let exit = report(&plan, *output, args.check)?;
    if let Some(path) = &args.out {
        saved::write(&plan, &run.originals, path)?;
        if plan.has_hidden() {
            let text = "the saved plan holds the values that are shown as `*MASKED*`";
            let hint = "keep the file as you would a password, and share `plan show` of it";
            STDERR.warn(&Diagnostic::new(text).at(path.display()).hint(hint));
        }
    }
    run.report();
    // Freeing these piece by piece would only delay the exit. The store has files to remove.
    std::mem::forget((plan.hosts, plan.rows));
    Ok(exit)
}

pub fn show(args: &ShowArgs) -> Result<Exit> {
    report(&saved::read(&args.file)?, args.output, args.check)
}

pub fn report(plan: &Plan, output: Output, check: bool) -> Result<Exit> {
    terminal::stdout(&render::report(plan, None, output))?;
    terminal::stderr(&render::plan::footer(plan, output));
    Ok(match (plan.has_failures(), check && plan.has_changes()) {
        (true, _) => Exit::Failed,
        (false, true) => Exit::Pending,
        (false, false) => Exit::Done,
    })
}
