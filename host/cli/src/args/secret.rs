//! The command line of `plan secret`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use plan_secrets::Name;

#[derive(Args)]
#[command(after_help = "Examples:
  plan secret generate db_password
  plan secret set tls_key < key.pem")]
pub struct SecretArgs {
    #[command(subcommand)]
    pub action: Action,
    /// A folder of the project
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    pub project: PathBuf,
}

#[derive(Subcommand)]
pub enum Action {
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
pub struct FileArgs {
    /// The secrets file, from the project folder [default: the project's only one, or secrets.age]
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// Add a public key, or a file of them, to those that can read it [default for a new file: yours]
    #[arg(short, long, value_name = "KEY|FILE")]
    pub recipient: Vec<String>,
}
