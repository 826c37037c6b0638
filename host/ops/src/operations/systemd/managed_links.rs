//! The links to units that the deploy's `files.link` steps stand for, wherever those steps come.
//! If `enabled=False` removed one, the two steps would undo each other on every run.

use std::collections::BTreeMap;

use plan_core::{Step, Value};

use super::unit::{file_name, full_name};
use crate::HostPath;
use crate::model::{Follow, Host, Prefetch, Stop, Together};

/// Its path, and whether it is to exist.
fn unit_link(step: &Step) -> Option<(HostPath, bool)> {
    if step.record.kind() != "files.link" {
        return None;
    }
    let args = step.record.call().args;
    let path = HostPath::new(args.get("path")?.as_text()?);
    let (name, is_present) = (file_name(&path), args.get("present") != Some(&Value::Bool(false)));
    (full_name(&name) == name).then_some((path, is_present))
}

/// The first step whose verdict the steps from `new` on can change.
pub fn first_affected(steps: &[Step], new: usize) -> Option<usize> {
    steps[new..].iter().find_map(unit_link)?;
    steps[..new].iter().position(|step| {
        ["systemd.service", "server.service"].contains(&step.record.kind())
            && step.record.call().args.get("enabled") == Some(&Value::Bool(false))
    })
}

/// Those of `links` that the deploy wants to exist.
pub fn among(host: &mut Host<'_>, links: &[&HostPath]) -> Result<Vec<HostPath>, Stop> {
    if links.is_empty() {
        return Ok(Vec::new());
    }
    let mut wanted: Vec<(HostPath, bool)> = host.sequence.iter().filter_map(unit_link).collect();
    wanted.retain(|(path, _)| links.iter().any(|link| file_name(link) == file_name(path)));
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let real = |host: &mut Host<'_>, path: &HostPath| -> Result<HostPath, Stop> {
        let folder = host.paths().consult(&path.parent(), Follow::Yes, Prefetch::Nothing)?;
        Ok(folder.path.join(file_name(path)))
    };
    let (wanted, found) = together!(
        wanted.iter().map(|(path, is_present)| Ok((real(host, path)?, *is_present))).readable(),
        links.iter().map(|link| Ok((real(host, link)?, (*link).clone()))).readable()
    )?;
    // The last step for a path has its way.
    let wanted = BTreeMap::from_iter(wanted);
    let managed = found.into_iter().filter(|(real, _)| wanted.get(real) == Some(&true));
    Ok(managed.map(|(_, link)| link).collect())
}
