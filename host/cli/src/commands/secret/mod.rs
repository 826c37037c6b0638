//! `plan secret`.

mod editor;
mod list;

use std::io;

use plan_core::{Diagnostic, Result, text};
use plan_project::vault::Vault;
use plan_secrets::{Name, Secret};

use crate::args::secret::{Action, FileArgs, SecretArgs};
use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::terminal;

pub fn run(SecretArgs { action, project }: SecretArgs) -> Result<Exit> {
    let open = |secret: Option<&Name>, FileArgs { file, recipient }: &FileArgs| {
        Vault::open(&project, secret, file.as_deref(), recipient, FRONTEND)
    };
    let (vault, done) = match action {
        Action::List { check, json } => return list::run(&project, check, json),
        Action::Set { value, .. } if !value.is_empty() => {
            return Err(Diagnostic::new("a value in a command line shows in the process list")
                .hint("leave it out to be asked for it, or pipe it in"));
        }
        Action::Set { name, file, .. } => {
            let mut vault = open(Some(&name), &file)?;
            let value =
                ask(&name).map_err(|error| error.context(format!("cannot set `{name}`")))?;
            vault.contents.set(&name, value);
            (vault, format!("Set `{name}` in"))
        }
        Action::Generate { name, length, force, file } => {
            let mut vault = open(Some(&name), &file)?;
            if vault.contents.get(name.as_str()).is_some() && !force {
                return Err(Diagnostic::new(format!("`{name}` has a value already"))
                    .hint("pass `--force` to replace it"));
            }
            vault.contents.set(&name, Secret::generate(length.into())?);
            (vault, format!("Generated `{name}` in"))
        }
        Action::Edit(file) => {
            let mut vault = open(None, &file)?;
            let edited = editor::edit(&vault.contents, &vault.name)?;
            if edited.text() == vault.contents.text() && file.recipient.is_empty() {
                terminal::stderr("Nothing was changed.\n");
                return Ok(Exit::Done);
            }
            vault.contents = edited;
            (vault, "Saved".to_owned())
        }
        Action::Remove { name } => {
            let mut vault = open(Some(&name), &FileArgs::default())?;
            vault.remove(&name)?;
            (vault, format!("Removed `{name}` from"))
        }
        Action::Rekey(file) => (open(None, &file)?.existing()?, "Wrote".to_owned()),
    };
    vault.save()?;
    let (file, readers) = (vault.name.display(), text::count(vault.recipients.len(), "recipient"));
    FRONTEND.notifier.say(&format!("{done} {file}, for {readers}."));
    Ok(Exit::Done)
}

fn ask(name: &Name) -> Result<Secret> {
    let Some(terminal) = (FRONTEND.terminal)() else { return Secret::read(io::stdin()) };
    let typed = |prompt: &str| {
        terminal.passphrase(prompt).ok_or_else(|| Diagnostic::new("no value was typed"))
    };
    let value = Secret::new(typed(&format!("Value of {name}: "))?.into_bytes())?;
    match typed("Again: ")?.as_bytes() == value.bytes() {
        true => Ok(value),
        false => Err(Diagnostic::new("the two values differ")),
    }
}
