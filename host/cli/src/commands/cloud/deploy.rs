//! `--deploy`: waits for new machines, and applies a deploy to them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use clap::Parser;
use futures::StreamExt;
use plan_cloud::{Cloud, Contact, Creation, Host, Patience, Wanted};
use plan_core::{Diagnostic, Map};
use plan_engine::FactRequest;
use plan_inventory::{Connection, Inventory, Route};
use plan_ops::catalogue;

use super::args::CreateArgs;
use super::{Created, first_boot, hosts, say};
use crate::args::{ApplyArgs, Cli, Command, Format, Hosts};
use crate::commands::apply;
use crate::commands::planning::{self, Run};
use crate::config::Config;
use crate::render::cloud::Report;
use crate::render::diagnostics;
use crate::signals::Signals;
use crate::{Exit, terminal};

/// Windows locks an account after ten refusals in ten minutes.
const PASSWORD_PAUSE: Duration = Duration::from_secs(75);

/// A mistake that can be found now should not cost a machine.
pub fn check_logins(deploy: &Path, wanted: &[Wanted]) -> Result<(), Diagnostic> {
    let secrets = Config::find(deploy)?.open_secrets();
    for Wanted { profile, .. } in wanted.iter().filter(|machine| machine.profile.deploy) {
        profile.check_login()?;
        for secret in profile.secrets() {
            secrets.source(&secret.text).map_err(|error| error.at(&secret.place))?;
        }
    }
    Ok(())
}

/// The JSON of each apply: there is one for each wave of `requires`.
pub async fn run(
    cloud: &Cloud,
    plan: &[Creation],
    args: CreateArgs,
    signals: &Signals,
    report: &mut Report,
) -> Vec<serde_json::Value> {
    let steps: Vec<(&Wanted, Contact)> = plan
        .iter()
        .filter(|step| step.wanted.profile.deploy)
        .filter_map(|step| Some((&step.wanted, step.contact()?)))
        .collect();
    let (mut args, mut applies) = (apply_args(args), Vec::new());
    let Some(reached) = signals.unless_stopped(reach_all(cloud, &steps, &args)).await else {
        return applies;
    };
    let mut ready = Vec::new();
    for ((wanted, _), host) in steps.iter().zip(reached) {
        match host {
            Ok(host) => ready.push((*wanted, host)),
            Err(error) => terminal::stderr(&report.fail(&wanted.name, error)),
        }
    }
    for wave in ready.iter().map(|(wanted, _)| wanted.wave).collect::<BTreeSet<usize>>() {
        let mut targets = Vec::new();
        for (wanted, _) in ready.iter().filter(|(wanted, _)| wanted.wave == wave) {
            match wanted.requires.iter().find(|name| report.has_failed(name)) {
                Some(name) => {
                    let error = Diagnostic::new(format!(
                        "not deployed: it requires `{name}`, which failed"
                    ));
                    terminal::stderr(&report.fail(&wanted.name, error));
                }
                None => targets.push(wanted.name.clone()),
            }
        }
        if targets.is_empty() || *signals.stop.borrow() {
            continue;
        }
        let hosts = ready.iter().map(|(_, host)| host.clone()).collect();
        args.planning.hosts.created = Created { hosts, targets: targets.clone() };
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
) -> Vec<Result<Host, Diagnostic>> {
    let start = || {
        let config = Config::find(args.deploy.as_deref().ok_or_else(planning::no_deploy)?)?;
        let names = steps.iter().map(|(wanted, _)| wanted.name.clone()).collect();
        Ok::<_, Diagnostic>((
            Run::with_secrets(&args.connecting, config.open_secrets().into(), names)?,
            config.root,
        ))
    };
    let (run, root) = match start() {
        Ok(started) => started,
        Err(error) => return vec![Err(error); steps.len()],
    };
    let waiter = Waiter { cloud, run, hosts: &args.planning.hosts, root: &root };
    let waits = futures::stream::iter(steps).map(|(_, contact)| waiter.wait(contact));
    waits.buffered(args.connecting.parallel.get()).collect().await
}

struct Waiter<'a> {
    cloud: &'a Cloud,
    run: Run,
    hosts: &'a Hosts,
    root: &'a Path,
}

impl Waiter<'_> {
    async fn wait(&self, contact: &Contact) -> Result<Host, Diagnostic> {
        let name = &contact.listed.machine.name;
        say(name, "waiting for its address and host key");
        let mut host = self.cloud.reach(contact, true).await?;
        let (timeout, mut said) = (contact.profile.connect_timeout(), String::new());
        let (patience, mut warning) = (Patience::new(timeout), None);
        loop {
            warning = hosts::unverified(&host).or(warning);
            let inventory = self.inventory(&host)?;
            let Some(obstacle) = self.obstacle(&inventory, &host).await? else { break };
            if obstacle.message != said {
                said.clone_from(&obstacle.message);
                say(name, &format!("waiting: {said}"));
            }
            if is_refused_password(&inventory, &host, &obstacle) {
                let pause = PASSWORD_PAUSE.as_secs();
                say(name, &format!("the password was refused: tries are {pause}s apart"));
                if !patience.pause_for(PASSWORD_PAUSE).await {
                    let why = "another try within `ssh_connect_timeout` could lock the account";
                    return Err(obstacle.note(why));
                }
            } else if !patience.pause().await {
                return Err(obstacle.context(format!("not ready after {}s", timeout.as_secs())));
            }
            host = self.cloud.reach(contact, false).await?;
        }
        // The provider may have come to show the key by now, and then it must be the one that is met.
        let host = self.cloud.reach(contact, false).await?;
        warning
            .filter(|_| !host.is_pinned)
            .iter()
            .for_each(|w| terminal::stderr(&diagnostics::warning(w)));
        say(name, &format!("ready at {}", host.address));
        Ok(host)
    }

    fn inventory(&self, host: &Host) -> Result<Inventory, Diagnostic> {
        let created = Created { hosts: vec![host.clone()], targets: vec![host.name.clone()] };
        let Hosts { inventory, data, config, .. } = self.hosts;
        let hosts = Hosts {
            inventory: inventory.clone(),
            data: data.clone(),
            config: config.clone(),
            created,
            ..Hosts::default()
        };
        planning::load(&hosts, Some(self.root.to_owned()))
    }

    /// What keeps the machine from being ready, if it can pass.
    async fn obstacle(
        &self,
        inventory: &Inventory,
        host: &Host,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let id = inventory.find(&host.name).expect("it was added");
        inventory.connection(id)?;
        let command = if host.windows { "exit 0" } else { first_boot::SCRIPT };
        let facts = [catalogue::decode_fact(
            "server.command",
            Map::new().with("command", command),
            Map::new(),
        )?];
        let connector = self.run.connector.clone();
        let request = FactRequest { inventory, facts: &facts, connector, sudo: false };
        let read = request.read(&[id]).await.remove(0).and_then(|mut facts| facts.remove(0));
        let output = match read {
            Ok(output) => output,
            Err(error) => return Ok(Some(error)),
        };
        let stream = |name| output.as_map()?.get(name)?.as_text();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| stream(name).unwrap_or_default());
        if host.windows { Ok(None) } else { first_boot::obstacle(stdout, stderr) }
    }
}

fn is_refused_password(inventory: &Inventory, host: &Host, obstacle: &Diagnostic) -> bool {
    let id = inventory.find(&host.name).expect("it was added");
    let has_password =
        inventory.connection(id).is_ok_and(|Connection { route, secrets, .. }| {
            secrets.login.is_some() || matches!(route, Route::Ssh(ssh) if ssh.password.is_some())
        });
    let says =
        |words: &str| obstacle.notes.iter().chain([&obstacle.message]).any(|t| t.contains(words));
    // A server that allows one try ends the login before ssh can ask again.
    says("refused the SSH password")
        || says("refused the password")
        || has_password && (says("Permission denied (") || says("Too many authentication failures"))
}
