//! Giving many paths an owner and a mode, and making folders with them.

use bstr::ByteSlice;
use plan_core::shell::quote;

use super::actions::label_or;
use super::confine::{ENTER, groups};
use crate::HostPath;
use crate::action::{Making, Ownership, Settings};
use crate::backend::command::{Command, DRIFTED};
use crate::filesystem::{Node, Owner};
use crate::schema::Mode;

/// `safe_chmod MODE NAME…`. chmod follows links, so it is given descriptors, of which a shell has
/// six to spare. A pipe, a socket or a device cannot be opened, and gets a name in a private folder.
const SAFE_CHMOD: &str = r#"by_link() (
d=.plan-$$.tmp; trap 'rmdir "./$d"' EXIT; mkdir -m 700 "./$d"
( enter "${PWD%/}/$d"; [ -O . ]; trap 'rm -f ./node' EXIT; ln "../$2" ./node; [ ! -L ./node ] || exit 197; chmod "$1" ./node )
)
safe_chmod() {
m=$1; shift
[ -e $__plan_self/fd ] || { chmod "$m" "$@"; return; }
while [ $# -gt 0 ]; do
  open= names=
  for fd in 3 4 5 6 7 8; do
    [ $# -gt 0 ] || break
    if [ -f "$1" ] || [ -d "$1" ]; then
      eval "exec $fd< \"\$1\""; open="$open /proc/self/fd/$fd"; names="$names${PWD%/}${1#.}
"
    else by_link "$m" "$1"; fi
    shift
  done
  [ -n "$open" ] || continue
  same "$(readlink $open 2>/dev/null || for p in $open; do readlink $p; done; echo .)" "$names."
  chmod "$m" $open
done
}
"#;

impl Making {
    /// Another host of this run may be the same machine, and have just made some of them.
    fn script(self) -> String {
        const SETGID: &str =
            "for d; do [ -g \"$d\" ] || ( cd -P \"$d\" && tool_inherit_setgid ) || exit; done\n";
        let (mkdir, then) = match self {
            Making::Closed | Making::Usually => ("mkdir -m 700".to_owned(), ""),
            Making::With(mode) => (format!("tool_mkdir {:o}", mode.0), SETGID),
            Making::Plainly => ("mkdir".to_owned(), SETGID),
        };
        format!(
            r#"{mkdir} "$@" 2>/dev/null || for d; do [ -d "$d" ] || {mkdir} "$d" || {{ tool_blame 1 "${{d%/*}}/"; exit $status; }}; done
{then}{}"#,
            label_or("rmdir", "\"$@\"")
        )
    }
}

impl Settings {
    pub(super) fn change(&self, paths: &[HostPath]) -> Command {
        Command::on_path("change", &paths[0], self.script(paths, "", chmod))
    }

    /// None of `paths` may lie in another.
    pub(super) fn make_folders(&self, making: Making, paths: &[HostPath]) -> Command {
        let verb = if paths.len() > 1 { "create the folders from" } else { "create" };
        let is_text = paths.iter().all(|path| path.bytes().is_utf8());
        let chmod = if making == Making::Usually { try_chmod } else { chmod };
        let first = if is_text { "" } else { "tool_allow_any_name\n" };
        let script = self.script(paths, &making.script(), chmod);
        Command::on_path(verb, &paths[0], format!("{first}{script}"))
    }

    fn script(&self, paths: &[HostPath], first: &str, chmod: fn(Mode, &str) -> String) -> String {
        const ALL: &str = "\"$@\"";
        let chown = self.ownership.chown("-h ", ALL);
        let (tools, change) = match self.mode {
            None => ("", chown),
            Some(mode) if self.is_exposed => {
                (SAFE_CHMOD, refuse_links(ALL) + &chown + "safe_" + &chmod(mode, ALL))
            }
            Some(mode) => ("", refuse_links(ALL) + &chown + &chmod(mode, ALL)),
        };
        let calls: String = groups(paths, |path| path, self.is_exposed)
            .into_iter()
            .map(|group| format!("{}change {}\n", group.start, group.words))
            .collect();
        format!("{ENTER}{tools}change() {{\n{first}{change}:\n}}\n{calls}")
    }
}

impl Ownership {
    pub(super) fn of(node: &Node) -> Ownership {
        Ownership { user: Some(node.user.clone()), group: Some(node.group.clone()) }
    }

    pub(super) fn chown(&self, flags: &str, words: &str) -> String {
        self.word().map(|owner| format!("chown {flags}{owner} {words}\n")).unwrap_or_default()
    }

    /// For a copy, which a user who is not root may be unable to give away.
    pub(super) fn try_chown(&self, word: &str) -> String {
        let chown = |owner| format!("chown {owner} {word} 2>/dev/null || :\n");
        self.word().map(chown).unwrap_or_default()
    }

    pub(super) fn word(&self) -> Option<String> {
        match (self.user.as_ref().map(Owner::word), self.group.as_ref().map(Owner::word)) {
            (user, None) => user.map(quote),
            (user, Some(group)) => Some(quote(format!("{}:{group}", user.unwrap_or_default()))),
        }
    }
}

/// chmod follows links, and a path may have become one while its step waited for its turn.
pub(super) fn refuse_links(words: &str) -> String {
    format!("for p in {words}; do [ ! -L \"$p\" ] || exit {DRIFTED}; done\n")
}

/// With fewer than five digits, GNU's chmod leaves a directory's setgid bit alone.
pub(super) fn chmod(mode: Mode, words: &str) -> String {
    format!("chmod {:05o} {words}\n", mode.0)
}

pub(super) fn try_chmod(mode: Mode, words: &str) -> String {
    format!("{} || :\n", chmod(mode, words).trim_end())
}
