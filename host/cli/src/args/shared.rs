//! The groups of flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;
use plan_engine::{OnDropped, Share, StepFilter, Strategy};
use plan_project::cloud::Created;
use plan_project::config::{LimitSettings, parse_batch, parse_duration};
use plan_project::inventory;
use plan_project::playbook::flags::AnsibleFlags;
use plan_render::Switch;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Hosts")]
pub struct Hosts {
    /// A file, a folder, or host names with commas. `@local` is this machine
    #[arg(short, long)]
    pub inventory: Vec<String>,
    /// Only the hosts that this matches, such as `web:!web-3`
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,
    /// Leave out the hosts that this matches
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// Set data on every host
    #[arg(long, value_name = "KEY=VALUE")]
    pub data: Vec<String>,
    /// The folder of cloud files, for `plan cloud` and `-i @cloud/PROVIDER`
    #[arg(long, value_name = "DIR")]
    pub config: Option<PathBuf>,
    #[arg(skip)]
    pub created: Created,
    #[command(flatten)]
    pub ansible: AnsibleFlags,
}

impl Hosts {
    pub fn wanted(&self) -> inventory::Hosts {
        inventory::Hosts {
            sources: self.inventory.clone(),
            limit: self.limit.clone(),
            exclude: self.exclude.clone(),
            data: self.data.clone(),
            cloud_folder: self.config.clone(),
            created: self.created.clone(),
            ansible: self.ansible.clone(),
            ..inventory::Hosts::default()
        }
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Rollout")]
pub struct Rollout {
    /// Change this many hosts at a time: 10, 25%, or 1,5,50%, whose last size repeats
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = parse_batch)]
    pub batch: Vec<Share>,
    /// Start nothing more once more than this many hosts have failed
    #[arg(long, value_name = "N|N%")]
    pub max_failures: Option<Share>,
}

impl Rollout {
    pub fn strategy(&self) -> Strategy {
        Strategy { batches: self.batch.clone(), max_failures: self.max_failures }
    }
}

#[derive(Args)]
pub struct Retry {
    /// List the hosts that did not finish in this file, for `--limit @FILE`
    #[arg(long, value_name = "FILE", help_heading = "Rollout")]
    pub retry_file: Option<PathBuf>,
}

/// What goes into a plan, and so is fixed in a saved one.
#[derive(Args, Default, PartialEq)]
pub struct Planning {
    #[command(flatten)]
    pub hosts: Hosts,
    /// Run every step through sudo, unless it says otherwise
    #[arg(long, help_heading = "Hosts", alias = "become", short_alias = 'b', switch())]
    pub sudo: bool,
    /// The time that the deploy sees, as 2030-01-31T12:00:00Z or as seconds since 1970
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = "Sandbox")]
    pub now: Option<SystemTime>,
    #[command(flatten)]
    pub limits: LimitSettings,
    #[command(flatten)]
    pub rollout: Rollout,
    #[command(flatten)]
    pub part: Part,
    #[command(flatten)]
    pub dropped: Dropped,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "What the deploy has dropped")]
pub struct Dropped {
    /// Remove what this deploy made and no longer declares
    #[arg(long, conflicts_with_all = ["tags", "skip_tags", "start_at"])]
    pub prune: bool,
    /// Leave all of that on the hosts, and list it no more
    #[arg(long, conflicts_with_all = ["prune", "tags", "skip_tags", "start_at"])]
    pub let_go: bool,
}

impl Dropped {
    pub fn wanted(&self) -> OnDropped {
        match self {
            Dropped { prune: true, .. } => OnDropped::Prune,
            Dropped { let_go: true, .. } => OnDropped::LetGo,
            _ => OnDropped::List,
        }
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Part of a deploy")]
pub struct Part {
    /// Only the steps with one of these tags, and their handlers
    #[arg(short, long, value_name = "TAGS", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Leave out the steps with one of these tags
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    pub skip_tags: Vec<String>,
    /// Leave out what comes before the step, block or section of this name
    #[arg(long, value_name = "NAME", alias = "start-at-task")]
    pub start_at: Option<String>,
}

impl Part {
    pub fn filter(&self) -> StepFilter {
        let set = |tags: &[String]| tags.iter().map(|tag| tag.trim().to_owned()).collect();
        StepFilter {
            tags: set(&self.tags),
            skip_tags: set(&self.skip_tags),
            start_at: self.start_at.clone(),
            is_up_to_deploy: false,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Connections")]
pub struct Connecting {
    /// How many hosts to work on at once
    #[arg(long, value_name = "N", default_value = "32", alias = "forks")]
    pub parallel: NonZeroUsize,
    /// How long a host may take to answer at first
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    pub connect_timeout: Duration,
    /// Print the most round trips that any host took
    #[arg(long)]
    pub stats: bool,
}

fn parse_time(text: &str) -> Result<SystemTime, String> {
    match text.parse::<u32>() {
        Ok(seconds) => Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into())),
        Err(_) => humantime::parse_rfc3339_weak(text)
            .map_err(|_| "write it in UTC, as 2030-01-31T12:00:00Z".to_owned()),
    }
}
