//! `plan build`.

use plan_core::Diagnostic;
use plan_sandbox::{Project, Sandbox};

use crate::Exit;
use crate::args::BuildArgs;
use crate::config::Config;
use crate::guest::{self, Guest, Purpose};

pub fn run(args: &BuildArgs) -> Result<Exit, Diagnostic> {
    let config = Config::find(&args.source)?;
    let project = Project::open(&config.root, &[], &config.project.allow)?;
    let Guest { wasm, bundle } = guest::load(&args.source, &project, Purpose::Ship)?;
    let located = |error: Diagnostic| error.at(args.source.display());
    let component = Sandbox::componentize(&wasm).map_err(located)?;
    // Loading it shows that it is a deploy, and leaves it compiled for its first run.
    Sandbox::new(1, guest::cache_folder().map(|cache| cache.join("compiled")))?
        .load(&component, || {})
        .map_err(located)?;
    let unwritable =
        |error| Diagnostic::new(format!("cannot write {}: {error}", args.output.display()));
    std::fs::write(&args.output, bundle.attach(&component)).map_err(unwritable)?;
    Ok(Exit::Done)
}
