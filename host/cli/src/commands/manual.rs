//! `plan completions` and `plan man`, both made from the command line's own definition.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use plan_core::{Diagnostic, Result};

use crate::args::Cli;
use crate::exit::Exit;
use crate::terminal;

pub fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "plan", &mut script);
    terminal::stdout(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
}

pub fn man(folder: Option<&Path>) -> Result<Exit> {
    let mut page = Vec::new();
    let written = match folder {
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), folder)),
        None => clap_mangen::Man::new(Cli::command()).render(&mut page),
    };
    written.map_err(|error| Diagnostic::new(format!("cannot write the man pages: {error}")))?;
    terminal::stdout(&String::from_utf8_lossy(&page)).map(|()| Exit::Done)
}
