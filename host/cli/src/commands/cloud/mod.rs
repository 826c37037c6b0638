//! `plan cloud`.

mod create;
mod deploy;
mod destroy;

use std::path::Path;
use std::sync::Arc;

use plan_cloud::{Cloud, Provider, Remark, Wanted};
use plan_core::{Diagnostic, Result};
use plan_project::cloud::open;

use crate::args::cloud::{Change, Command, ListArgs};
use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::render::{cloud as render, diagnostics};
use crate::signals::Signals;
use crate::terminal;

pub async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Create(args) => create::run(*args).await,
        Command::List(args) => list(&args).await,
        Command::Destroy(args) => destroy::run(args).await,
    }
}

/// Prints the remarks on the files, but for the one that is about to be reported as the error.
fn remark<T>(cloud: &Cloud, result: Result<T>) -> Result<T> {
    let fatal = result.as_ref().err().cloned().map(Remark::Warning);
    let remarks = cloud.config.remarks().iter().filter(|remark| Some(*remark) != fatal.as_ref());
    terminal::stderr(&render::remarks(remarks));
    result
}

/// With none named, all of them.
fn providers(cloud: &Cloud, names: &[String]) -> Result<Vec<Arc<Provider>>> {
    match names {
        [] => cloud.config.providers(),
        _ => names.iter().map(|name| cloud.config.provider(name)).collect(),
    }
}

/// The machines of a map, after a check that it has all of `names`.
fn read_map(cloud: &Cloud, path: &Path, names: &[String]) -> Result<Vec<Wanted>> {
    let (wanted, remarks) = cloud.config.map(path)?;
    terminal::stderr(&render::remarks(&remarks));
    let known = || wanted.iter().map(|machine| machine.name.as_str());
    if let Some(name) = names.iter().find(|name| !known().any(|known| known == *name)) {
        let error = Diagnostic::new(format!("the map has no machine `{name}`"));
        return Err(error.at(path.display()).suggest(name, known()));
    }
    Ok(wanted)
}

async fn list(args: &ListArgs) -> Result<Exit> {
    let cloud = open(args.common.config.as_deref(), None, FRONTEND)?;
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
fn fail(error: &Diagnostic, json: bool) -> Result<Exit> {
    terminal::stderr(&diagnostics::error(error));
    terminal::stdout(&if json { render::failure(error) } else { String::new() })?;
    Ok(Exit::Failed)
}

fn say(name: &str, what: &str) {
    FRONTEND.notifier.say(&format!("{name}: {what}"));
}

impl Change {
    /// Shows the plan, and asks `question` if there is one. Whether to go on.
    async fn agree(
        &self,
        table: &str,
        json: bool,
        question: Option<String>,
        signals: &Signals,
    ) -> Result<bool> {
        let question = question.filter(|_| !self.yes && !self.dry_run);
        match (json, &question) {
            (false, _) => terminal::stdout(table)?,
            (true, Some(_)) => terminal::stderr(table),
            (true, None) => {}
        }
        let Some(question) = question else { return Ok(true) };
        signals.confirm(&question, "pass `--yes` to go ahead without asking, or `--dry-run`").await
    }
}
