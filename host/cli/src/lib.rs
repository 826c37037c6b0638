//! The `plan` command: flags, building guests, and everything that reaches the terminal.

mod args;
mod commands;
mod config;
mod defaults;
mod guest;
mod modules;
mod operator;
mod other_inventories;
mod outputs;
mod progress;
pub mod render;
mod signals;
mod terminal;
mod toml_file;

use std::process::ExitCode;
use std::time::Duration;

pub use args::Output;

/// The exit statuses, which are part of the public contract.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Pending = 3,
}

impl Exit {
    /// For a run that has acted. [`Exit::BadInput`] would say that nothing was changed.
    pub fn after_acting(succeeded: bool, reported: Result<(), plan_core::Diagnostic>) -> Exit {
        if let Err(error) = &reported {
            terminal::stderr(&render::diagnostics::error(error));
        }
        if succeeded && reported.is_ok() { Exit::Done } else { Exit::Failed }
    }
}

/// `plan` starts copies of itself to compile, to render, and to answer ssh. In one of those, this does
/// that work. Any program that plans calls it first.
pub fn serve_as_helper() -> Option<ExitCode> {
    plan_sandbox::serve_as_compiler();
    plan_engine::serve_as_renderer();
    plan_engine::serve_as_askpass().map(ExitCode::from)
}

/// Does what this process's arguments say.
pub fn run() -> ExitCode {
    terminal::width().into_iter().for_each(render::table::fit_to);
    // Each connection takes three descriptors, and the usual soft limit is 1,024, or 256 on a Mac.
    let _ = rlimit::increase_nofile_limit(1 << 20);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(8 << 20).build();
    let result = runtime
        .map_err(|error| plan_core::Diagnostic::new(format!("cannot start threads: {error}")))
        .and_then(|runtime| {
            let result = defaults::parse().and_then(|cli| {
                outputs::check(&cli)?;
                runtime.block_on(commands::run(cli))
            });
            // Dropping what is left ends every `ssh`.
            runtime.shutdown_timeout(Duration::from_secs(2));
            result
        });
    let exit = result.unwrap_or_else(|error| {
        terminal::stderr(&render::diagnostics::error(&error));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
