//! Keeps a flag that writes a file from overwriting an input.
//!
//! Each output replaces only an earlier one of its kind, or an empty file such as `mktemp` makes.
//! An input can be either of those, so here they are also told apart by identity.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use plan_core::Diagnostic;

use crate::args::{Cli, Command, Hosts};
use crate::config;

/// The start of a component: WebAssembly's magic bytes, a version, and the layer.
const COMPONENT: &[u8; 8] = b"\0asm\x0d\0\x01\0";

pub fn check(cli: &Cli) -> Result<(), Diagnostic> {
    let (output, deploy, hosts) = match &cli.command {
        None => (&cli.plan.out, &cli.plan.deploy, &cli.plan.planning.hosts),
        Some(Command::Apply(args)) => (&args.retry.retry_file, &args.deploy, &args.planning.hosts),
        Some(Command::Exec(args)) => (&args.retry.retry_file, &None, &args.hosts),
        Some(Command::Build(args)) => {
            refuse_input(&args.output, Some(&args.source), &Hosts::default())?;
            return refuse_other_than_component(&args.output);
        }
        Some(_) => return Ok(()),
    };
    let empty = output.as_ref().filter(|path| path.metadata().is_ok_and(|it| it.len() == 0));
    empty.map_or(Ok(()), |output| refuse_input(output, deploy.as_deref(), hosts))
}

fn refuse_input(output: &Path, deploy: Option<&Path>, hosts: &Hosts) -> Result<(), Diagnostic> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    let Some(written) = identity(output) else { return Ok(()) };
    let start = deploy.unwrap_or(Path::new(".")).canonicalize().unwrap_or_default();
    let settings = start.ancestors().map(|folder| folder.join(config::FILE));
    let inventories = hosts.inventory.iter().map(|source| plan_inventory::expand_home(source));
    let mut inputs = inventories.chain(deploy.map(PathBuf::from)).chain(settings);
    match inputs.find(|input| identity(input) == Some(written)) {
        Some(input) => {
            Err(unwritable(output, &format!("this command reads it, as {}", input.display())))
        }
        None => Ok(()),
    }
}

fn refuse_other_than_component(output: &Path) -> Result<(), Diagnostic> {
    if !output.metadata().is_ok_and(|it| it.is_dir() || it.is_file() && it.len() > 0) {
        return Ok(());
    }
    let mut start = [0; COMPONENT.len()];
    match File::open(output).and_then(|mut file| file.read_exact(&mut start)) {
        Ok(()) if start == *COMPONENT => Ok(()),
        _ => Err(unwritable(output, "it exists, and is not a built deploy or module")),
    }
}

fn unwritable(path: &Path, why: &str) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {why}", path.display())).hint("name another file")
}
