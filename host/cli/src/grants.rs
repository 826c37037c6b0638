//! At the end of a run, names the grants that it lacked, and offers to write them.

use std::collections::BTreeSet;
use std::sync::Mutex;

use plan_core::sync::lock;
use plan_core::text::printable;
use plan_core::{GrantLine, Result};
use plan_project::config::{READ_ONLY_COMMANDS, show_grants, write_grants};

use crate::terminal;

static MISSED: Mutex<BTreeSet<GrantLine>> = Mutex::new(BTreeSet::new());

pub fn note(line: &GrantLine) {
    lock(&MISSED).insert(line.clone());
}

pub async fn offer() -> Result<()> {
    let all = Vec::from_iter(std::mem::take(&mut *lock(&MISSED)));
    let is_proposal = |line: &GrantLine| line.key == READ_ONLY_COMMANDS;
    for lines in all.chunk_by(|a, b| a.file == b.file && is_proposal(a) == is_proposal(b)) {
        let file = &lines[0].file;
        let name = printable(&file.to_string_lossy()).into_owned();
        let purpose = match is_proposal(&lines[0]) {
            true => {
                "The playbook says that these commands change nothing. If that is true, they can run while planning.\nFor that,"
            }
            false => "To grant all that was refused,",
        };
        terminal::stderr(&format!("\n{purpose} add this to {name}:\n\n"));
        show_grants(lines).lines().for_each(|it| terminal::stderr(&format!("{}\n", printable(it))));
        // Nothing has failed for want of a proposal, and each of its lines wants reading.
        if !terminal::can_ask() || is_proposal(&lines[0]) {
            continue;
        }
        let agreed = tokio::select! {
            agreed = terminal::confirm("\nWrite these lines?") => agreed,
            _ = tokio::signal::ctrl_c() => return Ok(()),
        };
        if agreed {
            write_grants(file, lines)?;
            terminal::stderr(&format!("Wrote {name}. Run the command again.\n"));
        }
    }
    Ok(())
}
