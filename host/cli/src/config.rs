//! A project's folder, and its `plan.toml`.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plan_core::Diagnostic;
use plan_engine::Site;
use plan_sandbox::Limits;
use plan_secrets::{FileSettings, Keys, Name, Secrets, Source};
use serde::{Deserialize, Deserializer};

use crate::defaults::{Defaults, DefaultsTable};
use crate::modules::settings::{self, ModuleSettings, ModuleTables};
use crate::toml_file::TomlFile;

pub const FILE: &str = "plan.toml";
pub const FORMAT: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(rename = "format")]
    _format: u32,
    pub project: ProjectSettings,
    pub inventory: InventorySettings,
    limits: LimitSettings,
    #[serde(rename = "modules")]
    module_tables: ModuleTables,
    #[serde(skip)]
    pub modules: Vec<ModuleSettings>,
    #[serde(rename = "defaults")]
    defaults_table: DefaultsTable,
    #[serde(skip)]
    pub defaults: Defaults,
    pub secrets: BTreeMap<Name, Source>,
    pub secret_files: BTreeMap<PathBuf, FileSettings>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    name: Option<String>,
    pub allow: Vec<PathBuf>,
    downloads: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InventorySettings {
    /// The environment variables that a Python inventory may read.
    pub env: Vec<String>,
}

/// As flags, and as the `[limits]` table.
#[derive(Default, PartialEq, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Sandbox")]
pub struct LimitSettings {
    /// Computing time for each host [default: 20s]
    #[arg(long = "max-time", value_name = "TIME", value_parser = parse_duration)]
    #[serde(deserialize_with = "duration")]
    time: Option<Duration>,
    /// Memory for each host [default: 1GiB]
    #[arg(long = "max-memory", value_name = "SIZE", value_parser = parse_size)]
    #[serde(deserialize_with = "size")]
    memory: Option<u64>,
    /// Operations, sections and facts for each host [default: 100000]
    #[arg(long = "max-records", value_name = "N")]
    records: Option<u64>,
    /// Their total size for each host [default: 256MiB]
    #[arg(long = "max-record-bytes", value_name = "SIZE", value_parser = parse_size)]
    #[serde(deserialize_with = "size")]
    record_bytes: Option<u64>,
    /// How deep an argument may nest, up to 500 [default: 64]
    #[arg(long = "max-nesting", value_name = "N", value_parser = parse_nesting)]
    #[serde(deserialize_with = "nesting")]
    nesting: Option<u32>,
    /// Log output for each host [default: 1MiB]
    #[arg(long = "max-log-bytes", value_name = "SIZE", value_parser = parse_size)]
    #[serde(deserialize_with = "size")]
    log_bytes: Option<u64>,
}

impl Config {
    /// Of the nearest folder with a `plan.toml`, or else the defaults in the deploy's own folder.
    pub fn find(deploy: &Path) -> Result<Config, Diagnostic> {
        let missing = |error| Diagnostic::new(format!("cannot open {}: {error}", deploy.display()));
        let real = deploy.canonicalize().map_err(missing)?;
        let own = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
        match own.ancestors().find(|folder| folder.join(FILE).is_file()) {
            Some(root) => {
                refuse_a_strangers(&root.join(FILE), own).and_then(|()| Config::read(root))
            }
            None => Ok(Config { root: own.to_owned(), ..Config::default() }),
        }
    }

    fn read(root: &Path) -> Result<Config, Diagnostic> {
        let file = TomlFile::open(&root.join(FILE))?;
        let mut config: Config = file.parse(FORMAT)?;
        config.modules = settings::read(std::mem::take(&mut config.module_tables), &file)?;
        config.defaults = Defaults::read(std::mem::take(&mut config.defaults_table), &file, root)?;
        Ok(Config { root: root.to_owned(), ..config })
    }

    /// Nothing is fetched before it is asked for.
    pub fn open_secrets(&self) -> Secrets {
        Secrets::new(&self.root, self.secrets.clone(), Keys::find(crate::operator::for_secrets()))
    }

    /// The encrypted files, and the keys to them.
    pub fn secret_paths(&self) -> Vec<PathBuf> {
        let files = self.secret_files.keys().map(|path| self.root.join(path));
        files.chain(self.open_secrets().paths()).chain(self.defaults.inventories()).collect()
    }

    pub fn is_written(&self) -> bool {
        self.root.join(FILE).is_file()
    }

    /// What no guest may read, whatever the inventory.
    pub fn hidden(&self) -> Vec<PathBuf> {
        [self.secret_paths(), vec![self.site().downloads]].concat()
    }

    pub fn site(&self) -> Site {
        let folder = self.root.file_name().unwrap_or_default().to_string_lossy();
        Site {
            name: self.project.name.clone().unwrap_or_else(|| folder.into_owned()),
            root: self.root.clone(),
            downloads: self
                .root
                .join(self.project.downloads.as_deref().unwrap_or(Path::new("downloads"))),
        }
    }

    /// A flag beats the file, which beats the default.
    pub fn limits(&self, flags: &LimitSettings) -> Limits {
        flags.over(self.limits.over(Limits::default()))
    }
}

impl LimitSettings {
    pub fn over(&self, usual: Limits) -> Limits {
        Limits {
            time: self.time.unwrap_or(usual.time),
            memory: self.memory.unwrap_or(usual.memory),
            records: self.records.unwrap_or(usual.records),
            record_bytes: self.record_bytes.unwrap_or(usual.record_bytes),
            nesting: self.nesting.unwrap_or(usual.nesting),
            log_bytes: self.log_bytes.unwrap_or(usual.log_bytes),
            module: usual.module,
        }
    }
}

/// It can name hosts and commands, and anyone may leave one in a shared folder above, such as `/tmp`.
fn refuse_a_strangers(file: &Path, start: &Path) -> Result<(), Diagnostic> {
    let owner = |path: &Path| path.symlink_metadata().map(|metadata| metadata.uid()).ok();
    match [Some(0), Some(rustix::process::geteuid().as_raw()), owner(start)].contains(&owner(file))
    {
        true => Ok(()),
        false => Err(Diagnostic::new(format!(
            "this file belongs neither to you nor to the owner of {}",
            start.display()
        ))
        .at(file.display())
        .hint("change its owner, or give your project a plan.toml of its own")),
    }
}

/// A number alone is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration
        .filter(|duration| duration.as_secs() < 1 << 30)
        .ok_or_else(|| "write a time such as 500ms, 30s or 2m".to_owned())
}

/// A number alone is bytes.
fn parse_size(text: &str) -> Result<u64, String> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let factor = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => Some(1),
        "k" | "kib" => Some(1 << 10),
        "m" | "mib" => Some(1 << 20),
        "g" | "gib" => Some(1 << 30),
        "kb" => Some(1_000),
        "mb" => Some(1_000_000),
        "gb" => Some(1_000_000_000),
        _ => None,
    };
    let size = digits
        .parse::<u64>()
        .ok()
        .zip(factor)
        .and_then(|(number, factor)| number.checked_mul(factor));
    size.ok_or_else(|| "write a size such as 4096, 512KiB or 2GiB".to_owned())
}

fn parse_nesting(text: &str) -> Result<u32, String> {
    let depth = text.parse().ok().filter(|depth| (1..=Limits::DEEPEST).contains(depth));
    depth.ok_or_else(|| format!("write a number from 1 to {}", Limits::DEEPEST))
}

/// Reads a number or a string as its flag would be read.
fn as_flag<'de, D: Deserializer<'de>, T>(
    input: D,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, D::Error> {
    let text = match toml::Value::deserialize(input)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    parse(&text).map(Some).map_err(serde::de::Error::custom)
}

fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    as_flag(input, parse_duration)
}

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    as_flag(input, parse_size)
}

fn nesting<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    as_flag(input, parse_nesting)
}
