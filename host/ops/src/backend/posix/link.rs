//! Making a link, or putting one in another's place so that the name is never missing.

use plan_core::shell::quote;

use super::confine::{self, CLEAR_AWAY, ENTER_OWN, WITHDRAW};
use crate::HostPath;
use crate::action::{Expect, Ownership};
use crate::backend::room;

pub fn script(
    path: &HostPath,
    target: &HostPath,
    ownership: &Ownership,
    expect: &Expect,
    unique: &str,
) -> String {
    let (start, name, target) = (confine::beside(path), confine::name(path), target.quoted());
    let (check, chown) = (expect.check("\"$old\""), ownership.chown("-h ", "\"$1\""));
    if matches!(expect, Expect::Absent) {
        return format!(
            "{start}old={name}; set -- \"$old\"\n{check}tool_link {target} \"$1\" || {{ tool_blame 1 .; exit $status; }}\n{chown}{}",
            super::actions::label_or("rm -f", "\"$1\"")
        );
    }
    // Only GNU's `mv` can be told to replace a link to a folder. The others do so when they move
    // one of the same name into its folder. A short gap is left only where that fails too: with an
    // older uutils, or with BusyBox and a loop of links.
    format!(
        r#"{start}{ENTER_OWN}{WITHDRAW}t={} old={name}; new=$t
{}make() {{
tool_link {target} "$1"
{chown}}}
draft() {{
make "$1"; tool_keep_label "$old" "$1"
{check}}}
draft "$t"
if ! mv -fT "$t" "$old" 2>/dev/null; then
rm -f "$t"; withdraw; new=$old old=.$old; draft "$new"
mv -f "$new" .. || {{ [ -d "$old" ] || [ ! -e "$old" ] || exit 1; rm -f "$old" "$new"; make "$old"; tool_label "$old"; }}
new=$t; come_out
fi
trap - EXIT"#,
        quote(format!("./.plan-{unique}.tmp")),
        room::at_exit(".", &format!("rm -f \"$new\"; {CLEAR_AWAY}")),
    )
}
