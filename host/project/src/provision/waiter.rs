//! Waits until a new machine takes a login, and its first boot is over.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use plan_cloud::{Cloud, Contact, Host, Patience};
use plan_core::{Diagnostic, Map, Result};
use plan_engine::{Connector, FactRequest};
use plan_inventory::{Connection, Inventory, Route};
use plan_ops::registry;

use super::first_boot;
use crate::cloud::{Created, unverified};
use crate::frontend::Frontend;
use crate::inventory::Hosts;

/// Windows locks an account after ten refusals in ten minutes.
const PASSWORD_PAUSE: Duration = Duration::from_secs(75);

pub struct Waiter<'a> {
    pub cloud: &'a Cloud,
    pub connector: Arc<Connector>,
    /// They may give the machines data, such as a login.
    pub hosts: Hosts,
    /// The deploy's folder.
    pub project: &'a Path,
    pub frontend: Frontend,
}

impl Waiter<'_> {
    pub async fn wait(&self, contact: &Contact) -> Result<Host> {
        let (name, notifier) = (&contact.listed.machine.name, self.frontend.notifier);
        let say = |what: &str| notifier.say(&format!("{name}: {what}"));
        say("waiting for its address and host key");
        let mut host = self.cloud.reach(contact, true).await?;
        let (timeout, mut said) = (contact.profile.connect_timeout(), String::new());
        let (patience, mut warning) = (Patience::new(timeout), None);
        loop {
            warning = unverified(&host).or(warning);
            let inventory = self.inventory(&host)?;
            let Some(obstacle) = self.obstacle(&inventory, &host).await? else { break };
            if obstacle.message != said {
                said.clone_from(&obstacle.message);
                say(&format!("waiting: {said}"));
            }
            if is_refused_password(&inventory, &host, &obstacle) {
                let pause = PASSWORD_PAUSE.as_secs();
                say(&format!("the password was refused: tries are {pause}s apart"));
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
        warning.filter(|_| !host.is_pinned).iter().for_each(|it| notifier.warn(it));
        say(&format!("ready at {}", host.address));
        Ok(host)
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        let created = Created { hosts: vec![host.clone()], targets: vec![host.name.clone()] };
        Hosts { created, ..self.hosts.clone() }.load(Some(self.project), self.frontend)
    }

    /// What keeps the machine from being ready, if it can pass.
    async fn obstacle(&self, inventory: &Inventory, host: &Host) -> Result<Option<Diagnostic>> {
        let id = inventory.find(&host.name).expect("it was added");
        inventory.connection(id)?;
        let command = if host.windows { "exit 0" } else { first_boot::SCRIPT };
        let arguments = Map::new().with("command", command);
        let facts = [registry::decode_fact("server.command", arguments, Map::new())?];
        let connector = self.connector.clone();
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
