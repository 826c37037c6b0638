//! The sandbox's limits, and how times and sizes are written.

use std::time::Duration;

use plan_sandbox::Limits;
use serde::{Deserialize, Deserializer};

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
    let size = digits.parse::<u64>().ok().and_then(|number| number.checked_mul(factor?));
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
