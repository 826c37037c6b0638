//! What hosts print. An input is a letter for the dialect and steps, and then for each script that
//! is sent, its status and stdout as one part, and its stderr as another.

use std::fs;
use std::sync::Arc;

use plan_core::{Dialect, Privilege};
use plan_ops::backend::Batch;
use plan_ops::probe::Output;
use plan_test_recording::{Player, Recording};
use plan_transport::Status;
use serde_json::Value;

use crate::check::Check;

pub fn run(input: &[u8]) -> bool {
    let Some((&letter, input)) = input.split_first() else { return false };
    let dialect = if letter == b'W' { Dialect::PowerShell } else { Dialect::Posix };
    let mut parts = crate::parts(input);
    let steps = parts.next().unwrap_or_default();
    let mut check = Check::new(dialect, |_: &Privilege, _: &Batch| {
        let (&status, stdout) = parts.next().and_then(<[u8]>::split_first).ok_or("no answer")?;
        let stderr = parts.next().unwrap_or_default().to_vec();
        Ok(Output { status: status.into(), stdout: stdout.to_vec(), stderr })
    });
    let entries = check.steps(steps);
    !entries.is_empty() && check.simulate(&entries).failed.is_none()
}

/// Each recorded case, with what its host answered while it was planned.
pub fn seeds() -> Vec<Vec<u8>> {
    let folder = crate::in_repository("tests/cases");
    let entries = fs::read_dir(folder.join("recorded")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut seeds = Vec::new();
    for name in paths.iter().map(|path| path.file_stem().unwrap().to_str().unwrap()) {
        let path = folder.join(format!("{}.toml", name.rsplit_once('.').unwrap().0));
        let file: Value = toml::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        let recording = Arc::new(Recording::read(name));
        for case in file["case"].as_array().unwrap() {
            if let Some(recorded) = recording.cases.get(case["about"].as_str().unwrap()) {
                let player = Player::new(recording.clone(), &recorded.runs[0]);
                seeds.push(transcript(&case["steps"].to_string(), &player));
            }
        }
    }
    seeds
}

fn transcript(steps: &str, player: &Player) -> Vec<u8> {
    let mut parts = vec![format!("P{steps}").into_bytes()];
    let mut check = Check::new(Dialect::Posix, |who: &Privilege, batch: &Batch| {
        let output = player.reply(who, &batch.script).map(|reply| {
            let status = if let Status::Exited(status) = reply.status { status } else { -1 };
            Output { status, stdout: reply.stdout, stderr: reply.stderr }
        });
        let output = output.unwrap_or_default();
        parts
            .extend([[&[output.status as u8], &output.stdout[..]].concat(), output.stderr.clone()]);
        Ok(output)
    });
    let entries = check.steps(steps.as_bytes());
    check.simulate(&entries);
    crate::join(parts)
}
