//! Whether cloud-init has finished with a new machine.

use plan_core::{Diagnostic, Result, text};
use serde_json::Value;

pub const SCRIPT: &str = include_str!("first_boot.sh");

/// What is left to wait for, given the script's output. No answer is no reason to go on.
pub fn obstacle(stdout: &str, stderr: &str) -> Result<Option<Diagnostic>> {
    let json: Value = serde_json::from_str(stdout).unwrap_or_default();
    // `v1` is in the file of results, which is written last.
    let errors = json["errors"].as_array().or(json["v1"]["errors"].as_array());
    let result = errors.map(|errors| if errors.is_empty() { "done" } else { "error" });
    let line = || stdout.lines().find_map(|line| line.strip_prefix("status: ")).map(str::trim);
    match json["status"].as_str().or(result).or_else(line) {
        Some("done" | "degraded done" | "disabled") => Ok(None),
        Some("error") => {
            let errors = errors.map(|errors| errors.iter().filter_map(Value::as_str));
            let said = errors.map_or(stdout.to_owned(), |it| it.collect::<Vec<_>>().join("\n"));
            Err(Diagnostic::new("cloud-init failed, so nothing was deployed")
                .note(text::tail(said.as_bytes(), 20))
                .hint("to deploy all the same, use `plan apply DEPLOY -i @cloud/PROVIDER`"))
        }
        Some(_) => Ok(Some(Diagnostic::new("cloud-init has not finished"))),
        None => Ok(Some(
            Diagnostic::new("cloud-init's status cannot be read")
                .note(text::tail(stderr.as_bytes(), 3))
                .hint("if only root can read it, set `sudo: true`"),
        )),
    }
}

#[test]
fn only_a_known_end_lets_the_deploy_begin() {
    let verdict = |stdout| match obstacle(stdout, "") {
        Ok(None) => "ready".to_owned(),
        Ok(Some(wait)) => wait.message,
        Err(failure) => failure.notes.concat(),
    };
    for (stdout, expected) in [
        (r#"{"status": "done", "errors": [], "recoverable_errors": {"WARNING": ["x"]}}"#, "ready"),
        (r#"{"status": "not started", "errors": []}"#, "cloud-init has not finished"),
        (r#"{"status": "error", "errors": ["no disk"]}"#, "no disk"),
        (r#"{"v1": {"errors": []}}"#, "ready"),
        (r#"{"v1": {"errors": ["no disk"]}}"#, "no disk"),
        ("status: done\ndetail:\nDataSourceEc2", "ready"),
        ("status: degraded running", "cloud-init has not finished"),
        ("", "cloud-init's status cannot be read"),
        ("Traceback", "cloud-init's status cannot be read"),
    ] {
        assert_eq!(verdict(stdout), expected, "{stdout}");
    }
}
