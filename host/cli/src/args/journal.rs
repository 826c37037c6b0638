//! The commands that read the hosts' journals.

use std::num::NonZeroUsize;

use clap::Args;
use plan_render::{Output, Switch};

use super::lockout::LockoutArgs;
use super::{Connecting, Hosts, Locking, Rollout};

#[derive(Args)]
#[command(after_help = "Examples:
  plan history -i hosts.yml
  plan history 3fa91c07 -i hosts.yml
  plan history /etc/nginx -i hosts.yml --limit web-1")]
pub struct HistoryArgs {
    /// A run, to see its steps and diffs. Or an absolute path, for all that changed it or what is below it
    #[arg(value_name = "RUN|PATH")]
    pub topic: Option<String>,
    /// How many runs to show, from the newest
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    pub last: NonZeroUsize,
    /// Show the diffs of the files that others may not read too
    #[arg(long, requires = "topic")]
    pub diff_private: bool,
    /// Read root's journal through sudo, even where nothing shows that there is one
    #[arg(long, switch())]
    pub sudo: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Name every host
    #[arg(short, long, switch())]
    pub verbose: bool,
    #[command(flatten)]
    pub hosts: Hosts,
    #[command(flatten)]
    pub connecting: Connecting,
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan undo -i hosts.yml --diff
  plan undo 3fa91c07 -i hosts.yml --limit web-1 --yes")]
pub struct UndoArgs {
    /// A run that `plan history` lists [default: the last on these hosts]
    pub run: Option<String>,
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
    /// Only show the plan, and exit with 3 if anything would change
    #[arg(long, conflicts_with = "yes")]
    pub check: bool,
    #[command(flatten)]
    pub locking: Locking,
    /// Write nothing to the hosts' journals, so this cannot be undone in turn
    #[arg(long)]
    pub no_journal: bool,
    /// Read root's journal through sudo, even where nothing shows that there is one
    #[arg(long, switch())]
    pub sudo: bool,
    #[command(flatten)]
    pub hosts: Hosts,
    #[command(flatten)]
    pub rollout: Rollout,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub lockout: LockoutArgs,
    #[command(flatten)]
    pub output: Output,
}
