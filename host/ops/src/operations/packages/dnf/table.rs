//! The table in which dnf 4 and dnf 5 show a transaction.

use plan_core::Verb;

use crate::operations::packages::shared::transaction::PackageChange;

pub fn parse(stdout: &str) -> Vec<PackageChange> {
    let mut changes: Vec<PackageChange> = Vec::new();
    let (mut verb, mut row, mut is_dependency) = (None, Vec::new(), false);
    for line in stdout.lines().take_while(|line| !line.starts_with("Transaction Summary")) {
        if !line.starts_with(' ') {
            (verb, row) = (heading(line), Vec::new());
            is_dependency = line.ends_with(" dependencies:");
            continue;
        }
        let Some(verb) = verb else { continue };
        // A long name pushes the rest of its row to the next line.
        row.extend(line.split_whitespace());
        let (verb, name, version) = match row[..] {
            ["replacing", name, _, version, ..] => (Verb::Remove, name, version),
            ["replacing", name, version] => {
                (Verb::Remove, name.rsplit_once('.').map_or(name, |(name, _)| name), version)
            }
            [name, _, version, _, size, ..] if size.starts_with(|c: char| c.is_ascii_digit()) => {
                (verb, name, version)
            }
            _ => continue,
        };
        // dnf 5 also says that an upgrade replaces the old version.
        let is_own = row[0] == "replacing" && changes.iter().any(|change| change.name == name);
        let version = version.strip_prefix("0:").unwrap_or(version);
        if !is_own {
            let (old, new) = if verb == Verb::Remove { (version, "") } else { ("", version) };
            let is_dependency = Some(is_dependency && row[0] != "replacing");
            changes
                .push(PackageChange { is_dependency, ..PackageChange::new(verb, name, old, new) });
        }
        row.clear();
    }
    changes
}

fn heading(line: &str) -> Option<Verb> {
    let lower = line.to_lowercase();
    // These list no packages, unlike "Installing group/module packages:".
    if !line.ends_with(':') || lower.contains("groups") || lower.contains("profiles") {
        return None;
    }
    match line.split([' ', ':']).next()? {
        "Installing" | "Reinstalling" => Some(Verb::Install),
        "Upgrading" => Some(Verb::Upgrade),
        "Downgrading" => Some(Verb::Downgrade),
        "Removing" => Some(Verb::Remove),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_rows(table: &str, expected: [(Verb, &str, &str, &str); 2]) {
        let changes = parse(table);
        let rows = changes.iter().map(|it| (it.verb, &*it.name, &*it.old, &*it.new));
        assert_eq!(Vec::from_iter(rows), expected);
    }

    #[test]
    fn a_row_of_dnf_4_may_wrap() {
        let table = " Package  Arch  Version\n====\nInstalling:\n long-name\n    noarch 2:1-1 t 5.6 k\n     \
            replacing  app.noarch 1.0-1\nSkipping packages with conflicts:\n a noarch 1-1 t 5 k\n\nTransaction Summary\n";
        assert_rows(
            table,
            [(Verb::Install, "long-name", "", "2:1-1"), (Verb::Remove, "app", "1.0-1", "")],
        );
    }

    #[test]
    fn an_upgrade_by_dnf_5_is_no_removal() {
        let table = "Package Arch Version Repository Size\nUpgrading:\n app x86_64 0:2.0-1.fc43 updates 2.2 MiB\n   \
            replacing app x86_64 0:1.0-1.fc43 fedora 2.2 MiB\n   replacing old noarch 3-1 fedora 1.0 KiB\n\n\
            Transaction Summary:\n Upgrading: 1 package\n";
        assert_rows(
            table,
            [(Verb::Upgrade, "app", "", "2.0-1.fc43"), (Verb::Remove, "old", "3-1", "")],
        );
    }
}
