//! `plan cloud`, and `-i @cloud/PROVIDER`.

mod args;
mod create;
mod deploy;
mod destroy;
mod first_boot;
mod hosts;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plan_cloud::{Cloud, Credential, Provider, Remark, Wanted};
use plan_core::Diagnostic;
use plan_core::text::printable;

pub use args::Command;
pub use hosts::{Created, check_offline, read};

use crate::config::Config;
use crate::render::{cloud as render, diagnostics};
use crate::signals::Signals;
use crate::{Exit, guest, terminal};
use args::{Change, ListArgs};

pub async fn run(command: Command) -> Result<Exit, Diagnostic> {
    match command {
        Command::Create(args) => create::run(*args).await,
        Command::List(args) => list(&args).await,
        Command::Destroy(args) => destroy::run(args).await,
    }
}

/// Secrets come from `project`, or else from the project that holds the cloud files, or else from
/// that of the working folder.
fn open(folder: Option<&Path>, project: Option<&Path>) -> Result<Cloud, Diagnostic> {
    let from_environment = std::env::var_os("PLAN_CLOUD_CONFIG").filter(|value| !value.is_empty());
    let config = plan_cloud::Config::load(folder.or(from_environment.as_ref().map(Path::new)))?;
    let own = Config::find(project.unwrap_or(config.folder()))?;
    let secrets =
        if own.secrets.is_empty() { Config::find(Path::new("."))? } else { own }.open_secrets();
    let reveal = move |credential: &Credential| {
        let fetch = || Ok(secrets.get(&credential.text)?.text()?.to_owned());
        match credential.is_secret {
            // It may run a command, or ask for a passphrase.
            true => tokio::task::block_in_place(fetch)
                .map_err(|error: Diagnostic| error.at(&credential.place)),
            false => Ok(credential.text.clone()),
        }
    };
    Ok(Cloud::new(config, state_folder()?, Box::new(reveal)))
}

fn state_folder() -> Result<PathBuf, Diagnostic> {
    let folder = guest::folder("PLAN_STATE_DIR", "XDG_STATE_HOME", ".local/state");
    folder.and_then(|folder| std::path::absolute(folder.join("cloud")).ok()).ok_or_else(|| {
        Diagnostic::new("there is no folder for the journal of machines").hint("set PLAN_STATE_DIR")
    })
}

/// Prints the remarks on the files, but for the one that is about to be reported as the error.
fn remark<T>(cloud: &Cloud, result: Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    let fatal = result.as_ref().err().cloned().map(Remark::Warning);
    let remarks = cloud.config.remarks().iter().filter(|remark| Some(*remark) != fatal.as_ref());
    terminal::stderr(&render::remarks(remarks));
    result
}

/// With none named, all of them.
fn providers(cloud: &Cloud, names: &[String]) -> Result<Vec<Arc<Provider>>, Diagnostic> {
    match names {
        [] => cloud.config.providers(),
        _ => names.iter().map(|name| cloud.config.provider(name)).collect(),
    }
}

/// The machines of a map, after a check that it has all of `names`.
fn read_map(cloud: &Cloud, path: &Path, names: &[String]) -> Result<Vec<Wanted>, Diagnostic> {
    let (wanted, remarks) = cloud.config.map(path)?;
    terminal::stderr(&render::remarks(&remarks));
    let known = || wanted.iter().map(|machine| machine.name.as_str());
    if let Some(name) = names.iter().find(|name| !known().any(|known| known == *name)) {
        let error = Diagnostic::new(format!("the map has no machine `{name}`"));
        return Err(error.at(path.display()).suggest(name, known()));
    }
    Ok(wanted)
}

async fn list(args: &ListArgs) -> Result<Exit, Diagnostic> {
    let cloud = open(args.common.config.as_deref(), None)?;
    let mut listing = match cloud.list(&remark(&cloud, providers(&cloud, &args.providers))?).await {
        Ok(listing) => listing,
        Err(error) => return fail(&error, args.common.json),
    };
    listing.add_addresses().await;
    terminal::stdout(&render::listing(&listing, args.common.json))?;
    listing.warnings().for_each(|warning| terminal::stderr(&diagnostics::warning(warning)));
    listing.failures.iter().for_each(|(_, error)| terminal::stderr(&diagnostics::error(error)));
    Ok(if listing.failures.is_empty() { Exit::Done } else { Exit::Failed })
}

/// A provider's failure is no bad usage, so it has another exit status.
fn fail(error: &Diagnostic, json: bool) -> Result<Exit, Diagnostic> {
    terminal::stderr(&diagnostics::error(error));
    terminal::stdout(&if json { render::failure(error) } else { String::new() })?;
    Ok(Exit::Failed)
}

fn say(name: &str, what: &str) {
    terminal::stderr(&format!("{}: {}\n", printable(name), printable(what)));
}

impl Change {
    /// Shows the plan, and asks `question` if there is one. Whether to go on.
    async fn agree(
        &self,
        table: &str,
        json: bool,
        question: Option<String>,
        signals: &Signals,
    ) -> Result<bool, Diagnostic> {
        let question = question.filter(|_| !self.yes && !self.dry_run);
        match (json, &question) {
            (false, _) => terminal::stdout(table)?,
            (true, Some(_)) => terminal::stderr(table),
            (true, None) => {}
        }
        let Some(question) = question else { return Ok(true) };
        if !terminal::can_ask() {
            return Err(Diagnostic::new("there is no terminal to ask on, so nothing was changed")
                .hint("pass `--yes` to go ahead without asking, or `--dry-run`"));
        }
        let agreed = signals.unless_stopped(terminal::confirm(&question)).await == Some(true);
        terminal::stderr(if agreed { "" } else { "Nothing was changed.\n" });
        Ok(agreed)
    }
}
