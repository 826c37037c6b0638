//! `plan module add`.

use std::path::{Component, Path, PathBuf};

use plan_core::Diagnostic;
use plan_core::grants::Grants;
use plan_modules::{Source, add_to_manifest, replace_file};
use plan_ops::description::check_name;

use super::args::AddArgs;
use super::describe;
use crate::config::{self, Config};
use crate::modules::{self, Loader, own};
use crate::render::modules as render;
use crate::terminal;
use crate::toml_file::with_endings_of;

pub async fn run(loader: &mut Loader<'_>, args: AddArgs) -> Result<String, Diagnostic> {
    let (config, source) = (loader.config, Source::guess(&args.source)?);
    let bytes = match &source {
        Source::Path(path) if args.build => own::build(path)?,
        Source::Registry(_) if args.build => {
            return Err(Diagnostic::new("`--build` is for a path"));
        }
        source => modules::latest(source, Path::new("")).await?,
    };
    let mut report = describe(loader.sandbox, &address(&source, config)?, bytes).await?;
    report.name = args.name.unwrap_or(report.name);
    report.sha256.take_if(|_| args.build);
    let (name, needs) = (&report.name, &report.description.needs);
    check_name(name, "a module")?;
    if let Some(listed) = config.modules.iter().find(|listed| listed.name == *name) {
        return Err(Diagnostic::new(format!("plan.toml has a module `{name}` already"))
            .at(&listed.place)
            .hint(format!(
                "pass `--name`, or edit its `source` and run `plan module update {name}`"
            )));
    }
    terminal::stdout(&render::request(&report))?;
    let is_granted = args.grant
        || needs.is_empty()
        || terminal::can_ask() && terminal::confirm("Grant all of this?").await;
    let allowed = if is_granted { needs.clone() } else { Grants::default() };
    let path = config.root.join(config::FILE);
    let old = match path.exists() {
        true => plan_inventory::read_text(&path)?,
        false => format!("format = {}\n", config::FORMAT),
    };
    let manifest = add_to_manifest(&old, name, &report.source, args.build, &allowed)?;
    if let Some(pin) = report.pin() {
        loader.lock.modules.insert(name.clone(), pin);
        loader.save_lock(Some(name))?;
    }
    replace_file(&path, with_endings_of(&path, manifest).as_bytes())?;
    Ok(match is_granted {
        true => format!("Added `{name}` to {}, with what it asks for.\n", path.display()),
        false => format!(
            "Added `{name}` to {}, with nothing granted. Copy the lines that you accept under [modules.{name}.allow].\n",
            path.display()
        ),
    })
}

/// A path is kept relative to the project, so that it holds in every checkout.
fn address(source: &Source, config: &Config) -> Result<String, Diagnostic> {
    let path = match source {
        Source::Registry(reference) => return Ok(reference.to_string()),
        Source::Path(path) => path,
    };
    let real = path.canonicalize().unwrap_or_else(|_| path.clone());
    let shared =
        real.components().zip(config.root.components()).take_while(|(a, b)| a == b).count();
    let up = config.root.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(real.components().skip(shared)).collect();
    let kept = if shared > 1 { relative } else { real };
    kept.into_os_string()
        .into_string()
        .map_err(|_| Diagnostic::new("a module's path must be UTF-8"))
}
