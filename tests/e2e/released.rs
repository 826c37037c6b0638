//! What earlier releases built and stored still works. See `tests/released/README.md`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join("tests/released")).unwrap();
    let folders: Vec<PathBuf> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

/// Runs `script` in the project of a copy of `release`, which it sees at `/mnt`.
#[track_caller]
fn in_copy(release: &Path, script: &str) -> Run {
    let scratch = tempfile::tempdir().unwrap();
    let start = r#"umask 022; cp -r "$0/." .; chmod 755 .; mkdir home host; mount --bind . /mnt; cd /mnt/project"#;
    let mut command = with_test_environment(Command::new("unshare"));
    command
        .args(["-rm", "sh", "-ec", &format!("{start}; {script}")])
        .arg(release)
        .current_dir(scratch.path());
    command
        .env("PLAN", env!("CARGO_BIN_EXE_plan"))
        .env("HOME", "/mnt/home")
        .env("PLAN_IDENTITY", "/mnt/key");
    Run::of(&mut command).ok()
}

/// JSON may gain fields, and nothing else may change.
fn contains(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| contains(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| contains(new, old))
        }
        _ => new == old,
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn components_a_saved_plan_and_a_recording_give_the_plan_that_they_gave() {
    for release in releases() {
        let mut old: Value =
            serde_json::from_slice(&fs::read(release.join("plan.json")).unwrap()).unwrap();
        old.as_object_mut().unwrap().remove("offline");
        for words in ["", "show ../saved.plan", "--replay ../recordings"] {
            let new = in_copy(&release, &format!("rm -r ../state; $PLAN {words} --json --diff"))
                .never_says("warning:");
            assert!(contains(&new.json(), &old), "{words}\n{new}");
        }
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_saved_plan_applies_and_an_owed_step_is_found() {
    for release in releases() {
        let apply = "rm -r ../state; $PLAN apply ../saved.plan --yes; cd ../host; cat conf token tree/leaf own log";
        in_copy(&release, apply).says("a\nold valueleaf\nown text\nreloaded\n");
        in_copy(&release, "echo a > ../host/conf; $PLAN").says("owed from an earlier run");
    }
}
