//! `plan secret`.

mod editor;
mod list;
mod scratch;
mod vault;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use plan_core::{Diagnostic, text};
use plan_secrets::{Name, Secret};

use self::vault::Vault;
use crate::{Exit, operator, terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  plan secret generate db_password
  plan secret set tls_key < key.pem")]
pub struct SecretArgs {
    #[command(subcommand)]
    action: Action,
    /// A folder of the project
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    project: PathBuf,
}

#[derive(Subcommand)]
enum Action {
    /// Store a value that is typed, or piped in
    Set {
        /// Letters, digits, `_` and `-`
        name: Name,
        /// Taken only to be refused, since a usage error would quote it.
        #[arg(hide = true, allow_negative_numbers = true)]
        value: Vec<OsString>,
        #[command(flatten)]
        file: FileArgs,
    },
    /// Store a random value of letters and digits, unless the secret has one
    Generate {
        /// Letters, digits, `_` and `-`
        name: Name,
        /// How many characters
        #[arg(long, value_name = "N", default_value = "32")]
        #[arg(value_parser = clap::value_parser!(u16).range(8..=4096))]
        length: u16,
        /// Replace the value that it has
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        file: FileArgs,
    },
    /// Open a secrets file in $VISUAL or $EDITOR
    Edit(FileArgs),
    /// List the secrets and where they come from, but no value
    List {
        /// Fetch each, and exit with 1 if any cannot be had
        #[arg(long)]
        check: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take a secret out of its file, and out of plan.toml
    Remove {
        /// As in plan.toml
        name: Name,
    },
    /// Encrypt a secrets file again, to the recipients that plan.toml has now
    Rekey(FileArgs),
}

#[derive(Args, Default)]
struct FileArgs {
    /// The secrets file, from the project folder [default: the project's only one, or secrets.age]
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Add a public key, or a file of them, to those that can read it [default for a new file: yours]
    #[arg(short, long, value_name = "KEY|FILE")]
    recipient: Vec<String>,
}

pub fn run(SecretArgs { action, project }: SecretArgs) -> Result<Exit, Diagnostic> {
    let (vault, done) = match action {
        Action::List { check, json } => return list::run(&project, check, json),
        Action::Set { value, .. } if !value.is_empty() => {
            return Err(Diagnostic::new("a value in a command line shows in the process list")
                .hint("leave it out to be asked for it, or pipe it in"));
        }
        Action::Set { name, file, .. } => {
            let mut vault = Vault::open(&project, Some(&name), &file)?;
            let value =
                ask(&name).map_err(|error| error.context(format!("cannot set `{name}`")))?;
            vault.contents.set(&name, value);
            (vault, format!("Set `{name}` in"))
        }
        Action::Generate { name, length, force, file } => {
            let mut vault = Vault::open(&project, Some(&name), &file)?;
            if vault.contents.get(name.as_str()).is_some() && !force {
                return Err(Diagnostic::new(format!("`{name}` has a value already"))
                    .hint("pass `--force` to replace it"));
            }
            vault.contents.set(&name, Secret::generate(length.into())?);
            (vault, format!("Generated `{name}` in"))
        }
        Action::Edit(file) => {
            let mut vault = Vault::open(&project, None, &file)?;
            let edited = editor::edit(&vault.contents, &vault.name)?;
            if edited.text() == vault.contents.text() && file.recipient.is_empty() {
                terminal::stderr("Nothing was changed.\n");
                return Ok(Exit::Done);
            }
            vault.contents = edited;
            (vault, "Saved".to_owned())
        }
        Action::Remove { name } => {
            let mut vault = Vault::open(&project, Some(&name), &FileArgs::default())?;
            vault.remove(&name)?;
            (vault, format!("Removed `{name}` from"))
        }
        Action::Rekey(file) => {
            (Vault::open(&project, None, &file)?.existing()?, "Wrote".to_owned())
        }
    };
    vault.save()?;
    let (file, readers) = (vault.name.display(), text::count(vault.recipients.len(), "recipient"));
    terminal::stderr(&format!("{}\n", text::printable(&format!("{done} {file}, for {readers}."))));
    Ok(Exit::Done)
}

fn ask(name: &Name) -> Result<Secret, Diagnostic> {
    let Some(terminal) = operator::for_secrets() else { return Secret::read(io::stdin()) };
    let typed = |prompt: &str| {
        terminal.passphrase(prompt).ok_or_else(|| Diagnostic::new("no value was typed"))
    };
    let value = Secret::new(typed(&format!("Value of {name}: "))?.into_bytes())?;
    match typed("Again: ")?.as_bytes() == value.bytes() {
        true => Ok(value),
        false => Err(Diagnostic::new("the two values differ")),
    }
}
