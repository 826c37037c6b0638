//! The end of a write that must keep the file's inode, since it is mounted or has other names. The
//! old content is copied aside first, and put back if the new does not fit.

use super::attributes::chmod;
use crate::action::{Ownership, Write};
use crate::filesystem::Node;
use crate::schema::Mode;

/// Leaves the file's folder if the draft cannot be made there, as in a container with a read-only
/// root. Only trying tells: to BusyBox's `test`, root may write anywhere.
pub const FIND_ROOM: &str = r#"has_room() { ( set -C; : > "$t" ) 2>/dev/null && rm -f "$t"; }
has_room || { cd -P /tmp && has_room; } || cd -P /dev/shm
"#;

/// Follows [`FIND_ROOM`], in a later script.
pub const FIND_DRAFT: &str = r#"[ -e "$t" ] || { cd -P /tmp && [ -e "$t" ]; } || cd -P /dev/shm
"#;

/// Overwrites before it cuts, so that no reader finds the file empty, and the old content's blocks
/// are still there to go back to.
const POUR: &str = r#"pour() { cat "$1" 1<> "$old" && dd if=/dev/null of="$old" bs=1 seek="$(stat -L "$__plan_as_size" "$1")" 2>/dev/null && tool_flush "$old"; }
"#;

impl Write {
    /// `$old` is the file, which is as `before` says, and `$t` the draft.
    pub(super) fn overwrite(&self, before: &Node) -> String {
        const OLD: &str = "\"$old\"";
        let Ownership { user, group } = &self.ownership;
        let back = Ownership {
            user: user.as_ref().map(|_| before.user.clone()),
            group: group.as_ref().map(|_| before.group.clone()),
        };
        // Neither content is ever open to more users than it should be, or setuid while half written.
        let changes_mode = before.mode != self.mode || before.mode.0 & !0o777 != 0;
        let set = |mode: Mode| if changes_mode { chmod(mode, OLD) } else { String::new() };
        let backup = if self.backup { self.keep_backup() } else { String::new() };
        format!(
            r#"{POUR}hold 4 "${{PWD%/}}${{t#.}}"; new=$held
{copy}true 1<> "$old"
trap '' HUP INT PIPE TERM
{close}{chown}if ! pour "$new"; then
pour "$copy" || {{ echo "its old content is in ${{PWD%/}}${{k#.}}" >&2; k=$t; exit 1; }}
{unchown}{restore}echo 'its old content was put back' >&2; exit 1
fi
{finish}{backup}"#,
            copy = self.copy_aside(before),
            chown = self.ownership.chown("", OLD),
            unchown = back.chown("", OLD),
            close = set(Mode(before.mode.0 & self.mode.0 & 0o777 | 0o200)),
            restore = set(before.mode),
            finish = set(self.mode),
        )
    }
}
