//! Removing one path, or moving it aside, and keeping out of mounts.

use plan_core::shell::quote;

use super::actions::backup_name;
use super::confine;
use super::mounts::escaped;
use crate::HostPath;
use crate::action::Expect;
use crate::backend::command::DRIFTED;

/// Empties a tree in which another user could swap a folder. GNU's `rm` and uutils' are proof against
/// that. BusyBox's, which goes by whole paths, is not.
const EMPTY: &str = r#"empty() (
enter "$1"
for p in ./* ./.[!.]* ./..?*; do [ -L "$p" ] || [ ! -d "$p" ] || { empty "$1${p#.}"; rmdir "$p"; }; done
printf '%s\0' ./* ./.[!.]* ./..?* | xargs -0 rm -f
)
"#;

pub fn script(
    path: &HostPath,
    is_directory: bool,
    backup: bool,
    expect: Option<&Expect>,
) -> String {
    let name = confine::name(path);
    let mut script = String::new();
    if !backup {
        // Another host of this run may be the same machine, and have removed the folder above.
        script += &format!("[ -e {} ] || exit 0\n", path.parent().quoted());
    }
    script += &confine::beside(path);
    script.extend(expect.map(|expect| expect.check(&name)));
    if is_directory {
        script += &refuse_mounts(path, &name);
    }
    script
        + &match (backup, is_directory) {
            (true, _) => format!("{}tool_rename {name} \"$b\"", backup_name(&name)),
            (false, false) => format!("rm -f {name}"),
            (false, true) => format!(
                "{EMPTY}if rm --version >/dev/null 2>&1; then rm -rf --one-file-system {name}
elif [ -z \"$(find . -maxdepth 0 {OPEN_TO_OTHERS} || echo unknown; find {name} -type d {OPEN_TO_OTHERS} 2>/dev/null)\" ] || [ \"$(id -u)\" != 0 ]; then rm -rf {name}
elif [ -e {name} ]; then empty {}; rmdir {name}; fi",
                path.quoted()
            ),
        }
}

const OPEN_TO_OTHERS: &str = r"\( ! -user 0 -o -perm -020 -o -perm -002 \)";

/// Without the table, only a mount of another filesystem can be told.
fn refuse_mounts(path: &HostPath, name: &str) -> String {
    let [at, below] = [b" ", b"/"].map(|end| table_word(path, end));
    format!(
        r#"if tool_knows_mounts; then case $(tool_mounts) in *{at}* | *{below}*) exit {DRIFTED};; esac
else d=$(stat "$__plan_as_device" .); for p in $(find {name} -xdev -type d -exec stat "$__plan_as_device" {{}} + 2>/dev/null); do [ "$p" = "$d" ] || exit {DRIFTED}; done; fi
"#
    )
}

/// Stops if more than `count` mount points start with `folder/`.
pub fn expect_mounts(folder: &HostPath, count: usize) -> String {
    let below = table_word(folder, if folder.is_root() { b"" } else { b"/" });
    format!(
        r#"tool_mounts | {{ n=0; while read -r line; do case $line in *{below}*) n=$((n + 1));; esac; done; [ $n -le {count} ]; }} || exit {DRIFTED}"#
    )
}

fn table_word(path: &HostPath, end: &[u8]) -> String {
    quote([b" ", &escaped(path)[..], end].concat())
}
