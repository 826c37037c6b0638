//! `plan cloud create`.

use plan_cloud::{Action, Cloud, Wanted};
use plan_core::{Diagnostic, Result, text};
use plan_project::provision;

use super::{deploy, fail, open, read_map, remark, say};
use crate::args::cloud::CreateArgs;
use crate::args::{Format, Planning};
use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::render::cloud::Report;
use crate::signals::Signals;
use crate::terminal;

pub async fn run(args: CreateArgs) -> Result<Exit> {
    let (change, json) = (&args.change, args.output.format() == Format::Json);
    check_flags(&args)?;
    let cloud = open(args.planning.hosts.config.as_deref(), args.deploy.as_deref(), FRONTEND)?;
    let checked = wanted(&cloud, &args).and_then(|wanted| {
        Wanted::check_all(&wanted)?;
        args.deploy.iter().try_for_each(|path| provision::check_logins(path, &wanted))?;
        Ok(wanted)
    });
    let wanted = remark(&cloud, checked)?;
    if let Some(path) = &args.deploy {
        plan_project::deploy::check(path, &args.planning.hosts.wanted(), FRONTEND).await?;
    }
    let mut plan = match cloud.plan_creation(wanted).await {
        Ok(plan) => plan,
        Err(error) => return fail(&error, json),
    };
    let new = plan.iter().filter(|step| step.action != Action::Keep).count();
    let question = (new > 0).then(|| format!("Create {}?", text::count(new, "machine")));
    let (signals, deploys) = (Signals::listen()?, args.deploy.is_some());
    if !change.agree(&Report::of_creation(&plan, deploys).table(), json, question, &signals).await?
    {
        return Ok(Exit::Failed);
    }
    if !change.dry_run {
        let parallel = args.connecting.parallel.get();
        signals.unless_stopped(cloud.create(&mut plan, parallel, deploys, &say)).await;
        for step in plan.iter_mut().filter(|step| step.action != Action::Keep) {
            step.result.get_or_insert(Err(Diagnostic::new("stopped: run this again to finish")));
        }
    }
    let mut report = Report::of_creation(&plan, deploys);
    terminal::stderr(&report.footer());
    let mut deployed = None;
    if deploys && !change.dry_run && !*signals.stop.borrow() {
        deployed = Some(deploy::run(&cloud, &plan, args, &signals, &mut report).await);
    }
    let printed = terminal::stdout(&if json { report.json(deployed) } else { String::new() });
    Ok(Exit::after_acting(!report.has_failures() && !*signals.stop.borrow(), printed))
}

fn check_flags(CreateArgs { deploy, planning, output, .. }: &CreateArgs) -> Result<()> {
    if !matches!(output.format(), Format::Table | Format::Json) {
        return Err(Diagnostic::new("`plan cloud create` prints only a table or JSON"));
    }
    if planning.hosts.limit.is_some() || !planning.hosts.exclude.is_empty() {
        return Err(Diagnostic::new("`--limit` and `--exclude` do not choose machines")
            .hint("name them, as in `plan cloud create --map FILE NAME`"));
    }
    if planning.hosts.inventory.iter().any(|source| source == "-") {
        return Err(
            Diagnostic::new("`-i -` cannot go with `plan cloud create`").hint("save it to a file")
        );
    }
    let mut plain = Planning::default();
    plain.hosts.config.clone_from(&planning.hosts.config);
    match deploy.is_none() && *planning != plain {
        true => Err(Diagnostic::new("flags that shape a deploy's plan need `--deploy`")),
        false => Ok(()),
    }
}

fn wanted(cloud: &Cloud, CreateArgs { words, change, .. }: &CreateArgs) -> Result<Vec<Wanted>> {
    let Some(path) = &change.map else {
        return match &words[..] {
            [profile, names @ ..] if !names.is_empty() => cloud.config.named(profile, names),
            _ => Err(Diagnostic::new("no machine is named")
                .hint("write `plan cloud create PROFILE NAME`")),
        };
    };
    let mut wanted = read_map(cloud, path, words)?;
    let names = provision::with_required(&wanted, words);
    wanted.retain(|machine| names.is_empty() || names.contains(&machine.name));
    Ok(wanted)
}
