//! The one place that knows how POSIX hosts' tools differ: GNU's, uutils, BusyBox, and those of
//! macOS and the BSDs. Other scripts keep to what all of them share, and call `tools.sh` for the rest.

use std::sync::LazyLock;

use plan_core::shell;

/// Every POSIX shell runs it as it starts, so probes and actions can call its functions.
pub fn library() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        shell::without_comments(concat!(include_str!("tools.sh"), include_str!("selinux.sh")))
    });
    &TEXT
}

/// For a command that an operation runs, which gets a shell of its own.
pub fn with_tools(command: &str) -> String {
    format!("{}\n{command}", library())
}
