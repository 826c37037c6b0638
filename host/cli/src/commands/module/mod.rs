//! `plan module`.

mod add;
mod args;
mod update;

use std::path::Path;

use plan_core::{Diagnostic, Digest};
use plan_modules::{Interfaces, Reference, Registry, Source};
use plan_sandbox::Sandbox;

use self::args::Action;
pub use self::args::ModuleArgs;
use crate::config::Config;
use crate::modules::settings::ModuleSettings;
use crate::modules::{self, Loader, own};
use crate::render::modules::{self as render, Report};
use crate::{Exit, guest, terminal};

pub async fn run(args: ModuleArgs) -> Result<Exit, Diagnostic> {
    let (config, sandbox) = (Config::find(&args.project)?, guest::sandbox(1)?);
    let loader = || Loader::new(&config, &sandbox, false);
    let text = match args.action {
        Action::Add(args) => add::run(&mut loader()?, args).await?,
        Action::Update { names, dry_run } => update::run(&mut loader()?, &names, dry_run).await?,
        Action::List { json } => {
            let mut reports = Vec::new();
            for settings in &config.modules {
                reports.push(listed(&loader()?, settings).await?);
            }
            if json { render::json(&reports) } else { render::list(&reports) }
        }
        Action::Inspect { module, json } => {
            let report = match module.contains(['/', '.']) {
                true => {
                    describe(
                        &sandbox,
                        &module,
                        modules::latest(&Source::guess(&module)?, Path::new("")).await?,
                    )
                    .await?
                }
                false => listed(&loader()?, find(&config, &module)?).await?,
            };
            if json { render::json(&[report]) } else { render::manual(&report) }
        }
        Action::Publish { source, reference } => publish(&sandbox, &source, &reference).await?,
    };
    terminal::stdout(&text).map(|()| Exit::Done)
}

async fn listed(loader: &Loader<'_>, settings: &ModuleSettings) -> Result<Report, Diagnostic> {
    Ok(Report {
        name: settings.name.clone(),
        source: settings.address.clone(),
        sha256: loader.pin(settings).map(|pin| pin.sha256),
        description: loader.load(settings).await?.package.description,
        allowed: Some(settings.allowed.clone()),
    })
}

fn find<'a>(config: &'a Config, name: &str) -> Result<&'a ModuleSettings, Diagnostic> {
    config.modules.iter().find(|settings| settings.name == name).ok_or_else(|| {
        Diagnostic::new(format!("plan.toml has no module `{name}`"))
            .suggest(name, config.modules.iter().map(|settings| settings.name.as_str()))
    })
}

/// Runs the module in the sandbox, with nothing granted, to have it say what it is.
async fn describe(sandbox: &Sandbox, source: &str, bytes: Vec<u8>) -> Result<Report, Diagnostic> {
    let sha256 = Some(Digest::of(&bytes));
    let package = modules::open(sandbox, bytes, &modules::usual_limits(source)).await;
    let description = package.map_err(|error| error.at(source))?.description;
    Ok(Report {
        name: description.name.clone(),
        source: source.to_owned(),
        sha256,
        description,
        allowed: None,
    })
}

async fn publish(sandbox: &Sandbox, source: &Path, reference: &str) -> Result<String, Diagnostic> {
    let (reference, built) = (Reference::parse(reference)?, own::build(source)?);
    let bytes =
        Sandbox::componentize(&built).map_err(|error| error.at(source.display()))?.into_owned();
    let report = describe(sandbox, &source.display().to_string(), bytes.clone()).await?;
    let (imports, exports) = Sandbox::interfaces(&bytes);
    Registry::new(&reference)?.push(bytes, Interfaces { imports, exports }).await?;
    Ok(format!(
        "Published {}",
        render::heading(&Report { source: reference.to_string(), ..report })
    ))
}
