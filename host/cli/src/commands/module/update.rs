//! `plan module update`.

use plan_core::Diagnostic;

use super::{describe, find};
use crate::modules::settings::ModuleSettings;
use crate::modules::{self, Loader};
use crate::render::modules as render;

/// Nothing is pinned unless every module can be.
pub async fn run(
    loader: &mut Loader<'_>,
    names: &[String],
    dry_run: bool,
) -> Result<String, Diagnostic> {
    let config = loader.config;
    let chosen: Vec<&ModuleSettings> = match names {
        [] => config.modules.iter().collect(),
        names => names.iter().map(|name| find(config, name)).collect::<Result<_, _>>()?,
    };
    let mut text = if chosen.is_empty() { render::list(&[]) } else { String::new() };
    for settings in chosen {
        if settings.build {
            text += &format!("{} is built from your own source, and has no pin.\n", settings.name);
            continue;
        }
        let report = async {
            let bytes = modules::latest(&settings.source, &config.root).await?;
            describe(loader.sandbox, &settings.address, bytes).await
        };
        let mut report = report.await.map_err(|error| settings.locate(error))?;
        (report.name, report.allowed) = (settings.name.clone(), Some(settings.allowed.clone()));
        text += &render::update(loader.lock.modules.get(&settings.name), &report);
        loader.lock.modules.extend(report.pin().map(|pin| (report.name, pin)));
    }
    if dry_run {
        text += "plan.lock was left as it is.\n";
    } else if !loader.lock.modules.is_empty() {
        loader.save_lock(None)?;
    }
    Ok(text)
}
