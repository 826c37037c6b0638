//! Format 1 of a saved plan's body. Postcard writes no field names, so nothing here may be added,
//! removed or reordered: a change is a new format, beside this one.
//!
//! `Call`, `Condition`, `Diagnostic`, `Digest` and `Map` are frozen for the same reason.

use plan_core::{Call, Condition, Diagnostic, Digest, Map};
use serde::{Deserialize, Serialize};

/// Hosts and rows refer to records, sources, details and origins by their index here.
#[derive(Serialize, Deserialize)]
pub struct Body {
    /// Of the `plan` that saved it.
    pub version: String,
    pub project: String,
    pub root: Vec<u8>,
    pub downloads: Vec<u8>,
    /// Seconds and nanoseconds since 1970.
    pub now: (u64, u32),
    pub offline: bool,
    pub records: Vec<Call>,
    /// Each frame is a file, a line and a column.
    pub sources: Vec<Vec<(String, u32, u32)>>,
    pub details: Vec<Detail>,
    /// Each is a chain of modules, outermost first.
    pub origins: Vec<Vec<Module>>,
    pub hosts: Vec<Host>,
    pub rows: Vec<Vec<Step>>,
    /// They divide the hosts that change, in order.
    pub batch_sizes: Vec<usize>,
    pub max_failures: Option<usize>,
    /// With their lengths, in the order in which they follow the body.
    pub blobs: Vec<(Digest, u64)>,
}

/// Follows [`Body`], within the body's length. A reader that does not know it never gets that far,
/// and 0.1.0 wrote none.
#[derive(Serialize, Deserialize)]
pub struct Addendum {
    /// For each entry of each host.
    pub privacy: Vec<Vec<Privacy>>,
    /// Content from project files that others may not read, with its step's subject.
    pub private_sources: Vec<(Digest, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum Privacy {
    Public,
    Private,
    Secret,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub occurrence: u32,
    /// Each host takes its next entry.
    pub hosts: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    /// Named settings, so that more can be added. It never holds a password.
    pub access: Option<Vec<(String, Vec<u8>)>>,
    pub entries: Vec<Entry>,
    pub failure: Option<(Option<String>, Diagnostic)>,
    pub warnings: Vec<Diagnostic>,
    pub guesses: Vec<(u32, bool)>,
    /// A path, its state, and what stands for its content.
    pub basis: Vec<(Vec<u8>, String, String)>,
    pub notes: Vec<String>,
    pub serial: String,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub record: u32,
    pub source: u32,
    pub when: Option<Condition>,
    pub verdict: Verdict,
    pub runs_command: bool,
    pub volatile: bool,
    pub cancelled: bool,
    pub detail: Option<u32>,
    pub origin: Option<u32>,
}

/// Apply holds a module's steps to these grants again. They are keyed as in `plan.toml`.
#[derive(Serialize, Deserialize)]
pub struct Module {
    pub name: String,
    pub place: String,
    pub requested: Map,
    pub allowed: Map,
}

#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Unchanged,
    Change,
    Conditional,
}

#[derive(Serialize, Deserialize)]
pub struct Detail {
    /// Apply compares these with its own, so a later wording must be mapped to by `version`.
    pub reasons: Vec<String>,
    pub diffs: Vec<(String, Diff)>,
}

#[derive(Serialize, Deserialize)]
pub enum Diff {
    Hunks(String),
    Binary,
    TooLarge,
    Private,
    Secret,
}
