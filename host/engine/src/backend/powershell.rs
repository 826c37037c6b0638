//! State and lock on Windows: calls of the functions in `windows.ps1`.

use plan_core::Digest;
use plan_core::powershell::Call;
use plan_ops::probe::Script;

use super::scripts::{Backend, Claim, Folder, Listing};

pub const LIBRARY: &str = include_str!("windows.ps1");

pub struct PowerShell;

impl Backend for PowerShell {
    fn read(&self, folder: &Folder) -> Script {
        Script { name: "state.machine".into(), text: call("Send-State", folder).line() }
    }

    fn list(&self, folder: &Folder) -> Script {
        self.read(folder)
    }

    fn parse_listing(&self, folder: &Folder, printed: &str) -> Listing {
        let notes = printed.lines().filter_map(|line| line.split_once(' '));
        Listing {
            writable: Some(folder.clone()),
            notes: notes.map(|(name, line)| (folder.clone(), name.into(), line.into())).collect(),
        }
    }

    fn add_note(&self, folder: &Folder, name: &str, line: &str) -> String {
        call("Add-State", folder).texts([name, line]).line()
    }

    fn remove_notes(&self, folder: &Folder, names: &[String]) -> String {
        call("Remove-State", folder).texts(names).line()
    }

    fn add_progress(&self, folder: &Folder, line: &str) -> String {
        call("Add-State", folder).text("applied").text(format!("{line}\n")).line()
    }

    fn find_progress(&self, folder: &Folder, plan: Digest) -> String {
        call("Send-Progress", folder).text(plan.to_string()).line()
    }

    fn lock(&self, claim: &Claim<'_>) -> String {
        Call::new("Lock-Host")
            .texts([claim.folder.unwrap_or_default(), claim.run, claim.holder])
            .line()
    }

    fn unlock(&self, _: &Claim<'_>) -> Option<String> {
        None
    }
}

fn call(function: &'static str, folder: &Folder) -> Call {
    Call::new(function).text(folder.base.as_deref().unwrap_or_default()).text(&folder.name)
}
