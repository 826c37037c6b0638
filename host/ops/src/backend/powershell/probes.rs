//! Probes for PowerShell, and what `read.ps1` answers.
//!
//! Permissions are not read. Every entry is shown to the model with one nameless owner, who may do
//! anything, and with no mode, which makes it private.

use std::sync::Arc;

use plan_core::powershell::Call;
use plan_core::{Digest, text};

use crate::HostPath;
use crate::filesystem::{DefaultAcl, Found, Identity, Owner};
use crate::probe::{Answer, LARGEST_READ, LONGEST_LISTING, Output, Probe};
use crate::schema::windows_path as path;

pub fn shared_script(like: &Probe, paths: &[HostPath]) -> String {
    let function = match like {
        Probe::Stat(_) => "Send-Stats",
        Probe::Digest(_) => "Send-Digests",
        _ => "Send-Children",
    };
    Call::new(function).texts(paths.iter().map(HostPath::for_powershell)).line()
}

pub fn own_script(probe: &Probe) -> Option<String> {
    let call = match probe {
        Probe::Identity => Call::new("Send-Identity"),
        Probe::Contents(path) => {
            Call::new("Send-File").text(path.for_powershell()).text((LARGEST_READ + 1).to_string())
        }
        Probe::Descendants(path) => Call::new("Send-Descendants")
            .text(path.for_powershell())
            .text(LONGEST_LISTING.to_string()),
        Probe::Script(script) => return Some(script.text.clone()),
        _ => return None,
    };
    Some(call.line())
}

pub fn parse(probes: &[Probe], output: &Output) -> Vec<Answer> {
    match &probes[0] {
        Probe::Identity => vec![identity(output).unwrap_or_else(Answer::Failed)],
        Probe::Contents(_) => vec![Answer::Failed(output.complaint())],
        _ => {
            let text = output.text();
            let mut lines = text.lines();
            let answer = |probe| {
                let Some(line) = lines.next() else { return Answer::Failed(output.complaint()) };
                parse_line(probe, line).unwrap_or_else(|| {
                    Answer::Failed(format!("PowerShell answered `{}`", text::shorten(line, 80)))
                })
            };
            probes.iter().map(answer).collect()
        }
    }
}

fn parse_line(probe: &Probe, line: &str) -> Option<Answer> {
    let (word, rest) = line.split_once('\t').unwrap_or((line, ""));
    Some(match (probe, word) {
        (_, "failed") => Answer::Failed(rest.to_owned()),
        (Probe::Stat(_), "absent") => Answer::Absent,
        (Probe::Stat(_), kind) => Answer::Found(Arc::new(found(kind, rest)?)),
        (Probe::Digest(_), "hash") => Answer::Digest(Digest::from_hex(rest)?),
        (Probe::Children(folder) | Probe::Descendants(folder), "all" | "some") => {
            let names = rest.split('\t').filter(|name| !name.is_empty());
            let mut paths: Vec<HostPath> = names.map(|name| folder.join(name)).collect();
            paths.sort();
            Answer::Paths { paths: paths.into(), complete: word == "all" }
        }
        _ => return None,
    })
}

fn owner() -> Owner {
    Owner { id: Some(0), name: "".into() }
}

fn identity(output: &Output) -> Result<Answer, String> {
    if output.status != 0 {
        return Err(output.complaint());
    }
    let home =
        path::resolve(None, &HostPath::new(&output.stdout)).map_err(|error| error.message)?;
    let (user, group, folder) = (owner(), owner(), home.clone());
    Ok(Answer::Identity(Arc::new(Identity {
        user,
        group,
        groups: Vec::new(),
        umask: 0o777,
        folder,
        home,
        is_bsd: false,
    })))
}

/// `fields` are the size and the time, which make the signature, and then a link's target or the
/// volume that is mounted on a directory.
fn found(kind: &str, fields: &str) -> Option<Found> {
    /// .NET counts tenths of a microsecond from the year 1.
    const TICKS_IN_1970: i64 = 621_355_968_000_000_000;
    let (signature, target) = fields.split_once('\t')?;
    let (size, ticks) = signature.split_once(' ')?;
    Some(Found {
        raw_mode: match kind {
            "file" | "linked" => 0o100_000,
            "directory" => 0o040_000,
            "link" => 0o120_000,
            _ => return None,
        },
        user: owner(),
        group: owner(),
        size: size.parse().ok()?,
        // PowerShell tells only whether there are others.
        hard_links: if kind == "linked" { 2 } else { 1 },
        modified: ticks.parse::<i64>().ok()?.checked_sub(TICKS_IN_1970)?.div_euclid(10_000_000),
        stamp: signature.to_owned(),
        signature: signature.to_owned(),
        writable: true,
        target: HostPath::new(target.replace('/', "\\")),
        default_acl: DefaultAcl::None,
    })
}
