//! Gives a saved plan what it leaves out: secrets and passwords.

use std::path::Path;
use std::sync::Arc;

use plan_core::{Diagnostic, Result, text};
use plan_engine::Plan;
use plan_inventory::{Inventory, Route};
use plan_secrets::Secrets;

use crate::config::{self, Config};
use crate::frontend::Frontend;

/// From where the project was, or else from the working folder's, if that has the same name.
pub fn secrets_of(plan: &Plan, frontend: Frontend) -> Result<Secrets> {
    let (names, site) = (Vec::from_iter(plan.secrets()), &plan.site);
    if names.is_empty() {
        return Ok(Secrets::default());
    }
    let is_there = site.root.join(config::FILE).is_file();
    let config = Config::find(if is_there { &site.root } else { Path::new(".") })?;
    if config.site().name != site.name {
        let problem = format!("this plan needs the secrets of the project `{}`", site.name);
        return Err(Diagnostic::new(problem)
            .note(format!("it was made in {}", site.root.display()))
            .hint("run `plan apply` in a copy of that project"));
    }
    let secrets = config.open_secrets(frontend);
    names.iter().try_for_each(|name| secrets.source(name).map(drop))?;
    let names = text::list(&names, 10);
    frontend.notifier.say(&format!("Secrets are used as they are now, not as planned: {names}."));
    Ok(secrets)
}

pub fn add_passwords(plan: &mut Plan, inventory: &Inventory) -> Result<()> {
    for host in &mut plan.hosts {
        let Some((id, access)) = inventory.find(&host.name).zip(host.access.as_mut()) else {
            continue;
        };
        let (known, saved) = (inventory.connection(id)?, &mut Arc::make_mut(access).connection);
        saved.privilege.password = known.privilege.password;
        if let (Route::Ssh(known), Route::Ssh(saved)) = (known.route, &mut saved.route) {
            (saved.password, saved.key_password) = (known.password, known.key_password);
            saved.gateway_password = known.gateway_password;
        }
    }
    Ok(())
}
