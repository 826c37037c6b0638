//! The playbooks of `tests/ansible/language`, with both tools.

use super::*;

fn site() -> Site {
    let site = Site::new();
    let inputs = repository().join("tests/ansible/language/.");
    Run::of(Command::new("cp").arg("-r").arg(inputs).arg(site.0.project(""))).ok();
    site
}

#[test]
fn templates_variables_and_lookups() {
    assert!(compare(site, &["values.yml"]).contains("= subelements ann k2"));
}

#[test]
fn tasks_that_use_results() {
    assert!(compare(site, &["results.yml"]).contains("= last note for b"));
}

#[test]
fn handlers_blocks_roles_and_plays() {
    assert!(compare(site, &["flow.yml"]).contains("two/shared"));
}

#[test]
fn tags_and_a_start() {
    assert!(compare(site, &["flow.yml", "--tags", "picked"]).contains("two/red"));
    assert!(
        !compare(
            site,
            &[
                "roles.yml",
                "--skip-tags",
                "picked",
                "--start-at-task",
                "Write",
                "-e",
                "from_import=x"
            ]
        )
        .contains("two/red")
    );
}
