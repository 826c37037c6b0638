//! Reasons that say what was seen, and not what a step does. They may differ from one look to the
//! next, so apply does not compare them.

use crate::text;

const GUARDS: [&str; 2] = ["only_if", "unless"];

/// `name` is the argument that holds the guard.
pub fn guard_report(name: &str, status: i32, stderr: &[u8]) -> String {
    let said = text::tail(stderr, 3).replace('\n', " / ");
    let colon = if said.is_empty() { "" } else { ": " };
    format!("`{name}` exited with {status}{colon}{}", text::shorten(&said, 300))
}

pub fn is_guard_report(reason: &str) -> bool {
    let name = reason.strip_prefix('`').and_then(|rest| rest.split_once("` exited with "));
    name.is_some_and(|(name, _)| GUARDS.contains(&name))
}
