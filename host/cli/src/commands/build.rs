//! `plan build`.

use std::sync::Arc;

use plan_core::Diagnostic;
use plan_engine::Package;
use plan_sandbox::{Project, Sandbox};

use crate::Exit;
use crate::args::BuildArgs;
use crate::config::Config;
use crate::guest::{self, Guest, Purpose};
use crate::{modules, other_inventories};

pub async fn run(args: &BuildArgs) -> Result<Exit, Diagnostic> {
    let config = Config::find(&args.source)?;
    let project = Project::open(&config.root, &config.secret_paths(), &config.project.allow)?;
    let project = other_inventories::withhold(project, Purpose::Ship);
    let Guest { wasm, bundle } = guest::load(&args.source, &project, Purpose::Ship)?;
    let located = |error: Diagnostic| error.at(args.source.display());
    let component = Sandbox::componentize(&wasm).map_err(located)?;
    // Loading it shows that it is a guest, and leaves it compiled for its first run.
    let (sandbox, mut built) = (guest::sandbox(1)?, bundle.attach(&component));
    let limits = config.limits(&Default::default());
    let program = sandbox
        .load(&component, &limits, || guest::note_compiling("it", &component))
        .map_err(located)?
        .with_bundle(bundle);
    let limits = modules::usual_limits(&args.source.display().to_string());
    if Package::describe(&program, Arc::new(project), limits.clone()).await.is_ok() {
        built = modules::own::build(&args.source)?;
        modules::open(&sandbox, built.clone(), &limits).await.map_err(located)?;
    }
    let unwritable =
        |error| Diagnostic::new(format!("cannot write {}: {error}", args.output.display()));
    std::fs::write(&args.output, built).map_err(unwritable)?;
    Ok(Exit::Done)
}
