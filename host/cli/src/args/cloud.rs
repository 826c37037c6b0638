//! The flags of `plan cloud`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use plan_render::Output;

use super::shared::{Connecting, Planning};

#[derive(Subcommand)]
pub enum Command {
    /// Make the machines that do not exist yet, and deploy to them
    Create(Box<CreateArgs>),
    /// List the machines in the providers' accounts
    List(ListArgs),
    /// Destroy machines that `plan` made
    Destroy(DestroyArgs),
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan cloud create web web-1 web-2 --dry-run
  plan cloud create --map site.map --deploy deploy.py")]
pub struct CreateArgs {
    /// A profile, and the machines' names. With --map, only these of its machines
    #[arg(value_name = "PROFILE NAME", required_unless_present = "map")]
    pub words: Vec<String>,
    /// Wait for SSH and cloud-init, then plan and apply this on the machines
    #[arg(long)]
    pub deploy: Option<PathBuf>,
    #[command(flatten)]
    pub change: Change,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(after_help = "Example:
  plan cloud list aws --json")]
pub struct ListArgs {
    /// [default: all]
    #[arg(value_name = "PROVIDER")]
    pub providers: Vec<String>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan cloud destroy web-2
  plan cloud destroy --map site.map --dry-run")]
pub struct DestroyArgs {
    /// Names or ids. With --map, only these of its machines
    #[arg(value_name = "NAME", required_unless_present = "map")]
    pub names: Vec<String>,
    /// Look only in this provider's account
    #[arg(long = "provider", value_name = "PROVIDER", conflicts_with = "map")]
    pub providers: Vec<String>,
    /// How many machines to work on at once
    #[arg(long, value_name = "N", default_value = "32")]
    pub parallel: NonZeroUsize,
    #[command(flatten)]
    pub change: Change,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Change {
    /// A salt-cloud map: machines' names under their profiles
    #[arg(short, long, value_name = "FILE")]
    pub map: Option<PathBuf>,
    /// Only show the plan
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Common {
    /// The folder of cloud files [default: $PLAN_CLOUD_CONFIG, or the first of ., ./cloud, /etc/salt]
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}
