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
    let start = r#"umask 022; cp -r "$0/." .; chmod -R u=rwX,go=rX .; chmod 600 key; mkdir home; mv before host; mount --bind . /mnt; cd /mnt/project"#;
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

/// JSON may gain fields, and nothing else may change but the words of a reason.
fn contains(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, old)| {
            new.get(key).is_some_and(|new| key == "reason" && new.is_string() || contains(new, old))
        }),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| contains(new, old))
        }
        _ => new == old,
    }
}

/// The arguments that 0.1.0 printed although their file is private, by the step's name.
const PRIVATE_TEXT: &[(&str, &[&str])] = &[
    ("files.put /mnt/host/old/replaced", &["content"]),
    ("files.line /mnt/host/old/edited", &["line"]),
    ("files.replace /mnt/host/old/edited", &["find", "replace"]),
    ("files.block /mnt/host/old/edited", &["content"]),
    ("files.block /srv/app/conf", &["content"]),
    ("files.replace /srv/app/conf", &["find", "replace"]),
    ("files.template /srv/app/motd", &["src"]),
    ("git.config user.name", &["value"]),
];

/// Runs `command`, which must print `old` less its private text. `--diff-private` must print that too.
#[track_caller]
fn check_json(release: &Path, command: &str, old: &Value) -> Run {
    let private = in_copy(release, &format!("{command} --diff-private")).json();
    let mut public = old.clone();
    for (index, step) in public["steps"].as_array_mut().unwrap().iter_mut().enumerate() {
        assert!(contains(&private["steps"][index]["args"], &step["args"]), "{command}\n{step}");
        let listed = PRIVATE_TEXT.iter().find(|(name, _)| step["name"] == *name);
        for argument in listed.iter().flat_map(|(_, arguments)| *arguments) {
            step["args"][argument] = json!({ "withheld": true });
        }
    }
    let new = in_copy(release, command);
    assert!(contains(&new.json(), &public), "{command}\n{new}");
    new
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_wit_and_the_registry_have_only_grown() {
    let now = fs::read_to_string(repository().join("tests/released/surface.txt")).unwrap();
    let now: Vec<&str> = now.lines().collect();
    for release in releases() {
        let then = fs::read_to_string(release.join("surface.txt")).unwrap();
        let lost: Vec<&str> = then.lines().skip(1).filter(|line| !now.contains(line)).collect();
        assert!(lost.is_empty(), "{} promised:\n{}", release.display(), lost.join("\n"));
    }
}

/// A step's name holds its subject, by which a host remembers that it is owed.
#[test]
#[ignore = "needs a mount namespace"]
fn every_operation_keeps_its_id_and_its_subject() {
    let next = fs::read_to_string(repository().join("tests/released/operations.json")).unwrap();
    for entry in plan_ops::registry::OPERATIONS.iter() {
        assert!(next.contains(&format!("{:?}", entry.name)), "add {} to the list", entry.name);
    }
    for release in releases() {
        let old = read_json(release.join("operations.plan.json"));
        check_json(&release, "$PLAN -i ../operations.json --offline --json", &old);
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn components_a_saved_plan_and_a_recording_give_the_plan_that_they_gave() {
    for release in releases() {
        let mut old = read_json(release.join("plan.json"));
        old.as_object_mut().unwrap().remove("offline");
        for words in ["", "show ../saved.plan", "--replay ../recordings"] {
            let command = format!("rm -r ../state; $PLAN {words} --json --diff");
            check_json(&release, &command, &old).never_says("warning:");
        }
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_saved_plan_applies_once_and_an_owed_step_is_found() {
    for release in releases() {
        let apply = "rm -r ../state; $PLAN apply ../saved.plan --yes; cd ../host; cat conf token tree/leaf own log old/link";
        in_copy(&release, apply).says("a\nold valueleaf\nown text\nreloaded\n1\ntwo\nthree\n");
        let again = "cp -r ../applied/. ../state; $PLAN apply ../saved.plan --yes";
        in_copy(&release, &format!("{again}; test ! -e ../host/conf"));
        in_copy(&release, "echo a > ../host/conf; $PLAN").explains(Cause::Owed);
    }
}
