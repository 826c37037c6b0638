//! The command line: each command, with the flags that are its own.

pub mod cloud;
pub mod defaults;
pub mod journal;
mod lockout;
pub mod module;
pub mod secret;
mod shared;
pub mod usage;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};
use plan_build::LANGUAGES;
use plan_project::config::parse_duration;
use plan_render::Switch;
pub use plan_render::{Format, Output};

pub use self::shared::{Connecting, Hosts, Planning, Retry, Rollout};

/// Shows what a deploy would change on each host. `plan apply` makes those changes.
#[derive(Parser)]
#[command(
    name = "plan",
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true
)]
#[command(max_term_width = 100)]
#[command(after_help = "Examples:
  plan init shop --lang python && cd shop && plan
  plan ./deploy -i hosts.yml --diff
  plan ./deploy -i hosts.yml --out release.plan && plan apply release.plan

Exit status: 0 done; 1 a host or step failed; 2 bad usage or input; 3 changes pending, with --check.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Ignore [defaults] in plan.toml
    #[arg(long, global = true)]
    pub no_defaults: bool,
    #[command(flatten)]
    pub plan: PlanArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Plan a deploy and make its changes, or make those of a saved plan
    Apply(Box<ApplyArgs>),
    /// List the runs that changed the hosts, or show one
    History(journal::HistoryArgs),
    /// Take a run back
    Undo(Box<journal::UndoArgs>),
    /// Show a saved plan
    Show(ShowArgs),
    /// Run one command on many hosts
    Exec(Box<ExecArgs>),
    /// List hosts with their groups and data
    Inventory(InventoryArgs),
    /// Write a small project to start from
    Init(InitArgs),
    /// Print facts of the hosts
    Facts(FactsArgs),
    /// Create, list and destroy machines on EC2 and Proxmox
    #[command(
        subcommand,
        after_help = "Examples:
  plan cloud create web web-1 --deploy deploy.py
  plan apply deploy.py -i @cloud/aws"
    )]
    Cloud(cloud::Command),
    /// Build a deploy or a module into one .wasm file
    Build(BuildArgs),
    /// Add, inspect, update and publish modules
    Module(module::ModuleArgs),
    /// List the operations and facts, or describe one
    Operations(OperationsArgs),
    /// Keep the project's secrets in an encrypted file
    Secret(secret::SecretArgs),
    /// Print a script that completes `plan` in a shell
    #[command(after_help = "Examples:
  echo 'source <(plan completions bash)' >> ~/.bashrc
  echo 'plan completions fish | source' >> ~/.config/fish/config.fish")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Examples:
  plan man | man -l -
  plan man --out ~/.local/share/man/man1")]
    Man {
        /// Write a page for each command into this folder instead
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct PlanArgs {
    /// A .wasm file, or source that `plan` builds. It has a `/` or a `.` in it [default: from plan.toml]
    pub deploy: Option<PathBuf>,
    /// Connect to nothing. Steps that need the host are conditional
    #[arg(long, conflicts_with_all = ["prune", "let_go"])]
    pub offline: bool,
    /// Keep what each host answers in this folder, without secrets
    #[arg(long, value_name = "DIR", conflicts_with = "offline")]
    pub record: Option<PathBuf>,
    /// Connect to nothing, and plan against what --record kept
    #[arg(long, value_name = "DIR", conflicts_with_all = ["offline", "record", "prune", "let_go"])]
    pub replay: Option<PathBuf>,
    /// Save the plan, for `plan apply FILE`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Exit with 3 if anything would change
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Locking {
    /// How long to wait for another apply to leave a host
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub lock_timeout: Duration,
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan apply ./deploy -i hosts.yml --limit web
  plan apply --batch 1,25% --max-failures 0
  plan apply release.plan --yes")]
pub struct ApplyArgs {
    /// A deploy, or a plan that `--out` saved [default: the deploy in plan.toml]
    #[arg(value_name = "DEPLOY|FILE")]
    pub deploy: Option<PathBuf>,
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
    /// Let each host run ahead, instead of finishing each row on all hosts first
    #[arg(long, switch())]
    pub no_wait: bool,
    #[command(flatten)]
    pub locking: Locking,
    /// Clear this project's notes of owed steps that this deploy does not have. Do those steps by hand
    #[arg(long)]
    pub forget_owed: bool,
    /// Take this run back on each host that fails
    #[arg(long, conflicts_with = "no_journal")]
    pub undo_on_failure: bool,
    /// Write nothing to the hosts' journals, so this run cannot be undone
    #[arg(long, conflicts_with = "let_go")]
    pub no_journal: bool,
    #[command(flatten)]
    pub retry: Retry,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub connecting: Connecting,
    #[command(flatten)]
    pub lockout: lockout::LockoutArgs,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan exec -i hosts.yml 'df -h / | tail -n 1'
  plan exec -i hosts.yml --sudo --batch 10% -- systemctl restart nginx")]
pub struct ExecArgs {
    /// Shell text, in quotes
    #[arg(required_unless_present = "program", conflicts_with = "program")]
    pub command: Option<String>,
    /// A program and its arguments, passed as they are
    #[arg(last = true)]
    pub program: Vec<String>,
    /// Run it through sudo
    #[arg(long, switch())]
    pub sudo: bool,
    /// Kill it, with its process group, after this long
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Name every host
    #[arg(short, long, switch())]
    pub verbose: bool,
    #[command(flatten)]
    pub retry: Retry,
    #[command(flatten)]
    pub hosts: Hosts,
    #[command(flatten)]
    pub rollout: Rollout,
    #[command(flatten)]
    pub connecting: Connecting,
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan show release.plan --diff
  plan show release.plan --format html > plan.html")]
pub struct ShowArgs {
    /// A plan that `--out` saved
    pub file: PathBuf,
    /// Exit with 3 if anything would change
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan inventory -i hosts.yml --limit 'web:!web-3'
  plan inventory -i inventory.py --origins")]
pub struct InventoryArgs {
    /// Show where each value was set, and what it overrode
    #[arg(long)]
    pub origins: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub hosts: Hosts,
}

#[derive(Args)]
#[command(after_help = "Example:
  plan init shop --lang python")]
pub struct InitArgs {
    /// Where to write it [default: the current folder]
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Start a module, with one resource and its tests, in place of a project
    #[arg(long)]
    pub module: bool,
    /// Its language [default for a module: python]
    #[arg(long, value_name = "LANGUAGE", required_unless_present = "module", value_parser = PossibleValuesParser::new(LANGUAGES.iter().map(|it| it.name)))]
    pub lang: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Examples:
  plan facts -i web-1,web-2
  plan facts -i hosts.yml --json files.stat path=/etc/motd")]
pub struct FactsArgs {
    /// Facts, each followed by its arguments: `server.os files.stat path=/etc`. By default, the
    /// `server.*` and `hardware.*` facts that need none
    #[arg(value_name = "FACT [KEY=VALUE]")]
    pub facts: Vec<String>,
    /// Read them through sudo
    #[arg(long, switch())]
    pub sudo: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub hosts: Hosts,
    #[command(flatten)]
    pub connecting: Connecting,
}

#[derive(Args)]
#[command(after_help = "Example:
  plan build ./deploy.py -o deploy.wasm")]
pub struct BuildArgs {
    /// The source of a deploy or a module
    pub source: PathBuf,
    /// Where to write the component
    #[arg(short, long, visible_alias = "out", value_name = "FILE")]
    pub output: PathBuf,
    /// Put the interpreter into a Python or TypeScript module, so that its users need no toolchain
    #[arg(long)]
    pub standalone: bool,
}

#[derive(Args)]
#[command(after_help = "Example:
  plan operations files.put")]
pub struct OperationsArgs {
    /// Such as `files.put`, or a family such as `files`
    pub name: Option<String>,
}
