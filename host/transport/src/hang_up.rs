//! Tells a server that hung up before any login from a failure that a new try will not cure.
//!
//! ssh exits with 255 for both, so only its words tell them apart. It is never translated.

use plan_core::Diagnostic;

pub const HINT: &str = "sshd hangs up like this when it is busy (`MaxStartups`), and for up to ten \
    minutes after failed logins from one address (`PerSourcePenalties`). Its log says which";

/// In an error, ssh's own last words follow this.
pub const CANNOT_CONNECT: &str = "cannot connect: ";

const HANG_UPS: [&str; 4] = [
    "kex_exchange_identification: Connection closed",
    "kex_exchange_identification: read: Connection reset",
    "Connection closed by ",
    "Connection reset by ",
];

/// How the ssh to a bastion gives up, which the ssh to the host sees as a hang-up.
const CAUSES: [&str; 10] = [
    "Permission denied (",
    "Received disconnect from ",
    "Host key verification failed",
    "Unable to negotiate with ",
    "stdio forwarding failed",
    "timed out",
    "ssh: connect to host ",
    "ssh: Could not resolve ",
    "Bad owner or permissions on ",
    "bad configuration options",
];

/// Before a hang-up, ssh may have printed warnings and a bastion's banner, which can be any text.
/// Where another program is on the way, whatever else was said is taken for that program's error.
pub fn is_unexplained(error: &Diagnostic, is_all_ssh: bool) -> bool {
    let is_cause = |line: &str| match is_all_ssh {
        true => CAUSES.iter().any(|cause| line.contains(cause)),
        false => !is_hang_up(line) && !is_warning(line),
    };
    error.message.strip_prefix(CANNOT_CONNECT).is_some_and(is_hang_up)
        && !error.notes.iter().flat_map(|note| note.lines()).any(is_cause)
}

fn is_hang_up(line: &str) -> bool {
    HANG_UPS.iter().any(|start| line.starts_with(start))
        || line.starts_with("banner exchange: ") && line.ends_with("Broken pipe")
}

fn is_warning(line: &str) -> bool {
    line.starts_with("Warning: Permanently added") || line.starts_with("** ")
}

#[test]
fn a_warning_or_a_banner_explains_nothing() {
    let after = |said: &str, is_all_ssh| {
        let error = Diagnostic::new("cannot connect: Connection closed by UNKNOWN port 65535");
        is_unexplained(&error.note(said.to_owned()), is_all_ssh)
    };
    let warning = "** WARNING: connection is not using a post-quantum key exchange algorithm.";
    assert!(after(warning, true) && after(warning, false));
    assert!(after("Unauthorised access is denied.", true));
    assert!(!after(&format!("{warning}\nme@jump: Permission denied (publickey)."), true));
    assert!(!after("An error occurred (TargetNotConnected)", false));
}
