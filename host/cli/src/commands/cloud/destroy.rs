//! `plan cloud destroy`.

use plan_cloud::{Removal, Target};
use plan_core::{Diagnostic, Result, text};

use super::{fail, open, providers, read_map, remark, say};
use crate::args::cloud::DestroyArgs;
use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::render::cloud::Report;
use crate::signals::Signals;
use crate::terminal;

pub async fn run(args: DestroyArgs) -> Result<Exit> {
    let DestroyArgs { names, change, common, .. } = &args;
    let cloud = open(common.config.as_deref(), None, FRONTEND)?;
    let planned = match &change.map {
        Some(path) => {
            let mut wanted = remark(&cloud, read_map(&cloud, path, names))?;
            wanted.retain(|machine| names.is_empty() || names.contains(&machine.name));
            cloud.plan_removal_of(wanted).await
        }
        None => {
            cloud.plan_removal(names, &remark(&cloud, providers(&cloud, &args.providers))?).await
        }
    };
    let mut plan = match planned {
        Ok(plan) => plan,
        Err(error) => return fail(&error, common.json),
    };
    let own = plan.iter().filter(|step| matches!(step.target, Target::Own(_))).count();
    let question = (own > 0).then(|| format!("Destroy {}?", text::count(own, "machine")));
    let signals = Signals::listen()?;
    if !change.agree(&Report::of_removal(&plan).table(), common.json, question, &signals).await? {
        return Ok(Exit::Failed);
    }
    if !change.dry_run {
        signals.unless_stopped(cloud.destroy(&mut plan, args.parallel.get(), &say)).await;
        let is_pending = |step: &&mut Removal| matches!(step.target, Target::Own(_));
        for step in plan.iter_mut().filter(is_pending) {
            step.result.get_or_insert(Err(Diagnostic::new("stopped: run this again to finish")));
        }
    }
    let report = Report::of_removal(&plan);
    let printed = terminal::stdout(&if common.json { report.json(None) } else { String::new() });
    terminal::stderr(&report.footer());
    Ok(Exit::after_acting(!report.has_failures(), printed))
}
