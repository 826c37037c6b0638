//! Shell text that keeps an action where the plan aimed it. Whoever may write in a folder can swap
//! any name in it for a link, at any moment. So a script enters the folder, has the kernel confirm
//! where it is, and then uses only relative names, with calls that follow no link.

use std::collections::BTreeMap;

use plan_core::shell::quote;

use crate::HostPath;

/// `enter FOLDER`. bash works `$PWD` out before it moves, so the second `cd` asks the kernel. On a
/// filesystem that ignores case, such as `/boot/efi`, the kernel may spell a name otherwise.
pub const ENTER: &str = r#"same() { [ "$1" = "$2" ] || [ "$(printf %s. "$1" | LC_ALL=C tr A-Z a-z)" = "$(printf %s. "$2" | LC_ALL=C tr A-Z a-z)" ] || exit 197; }
enter() { cd -P "$1" || exit; cd -P $__plan_self/cwd 2>/dev/null || :; same "$PWD" "$1"; }
"#;

/// `hold FD PATH` opens a regular file, confirms that no link led to it, and names it in `$held`.
pub const HOLD: &str = r#"hold() {
[ -f "$2" ] && [ ! -L "$2" ] || exit 197
eval "exec $1< \"\$2\""; held=$__plan_self/fd/$1
if [ -e $held ]; then same "$(readlink $held; echo .)" "$2
."; else held=$2; fi
}
"#;

/// `enter_own FOLDER`, for one that `mkdir -m 700` has just made. No other user can see what is in it.
pub const ENTER_OWN: &str = r#"enter_own() { enter "$1"; [ -O . ] || { echo "$1 was replaced" >&2; exit 1; }; tool_close_folder; }
"#;

/// `withdraw` goes into a private folder beside the draft `$t`. `come_out [NAME]` brings that along.
pub const WITHDRAW: &str = r#"inside=
withdraw() { outside=$PWD; mkdir -m 700 "$t.d"; enter_own "${PWD%/}${t#.}.d"; inside=1; }
come_out() { [ $# = 0 ] || tool_rename "$1" ".$1"; inside=; rmdir ".$t.d"; enter "$outside"; }
"#;

/// Ends a script that may have withdrawn.
pub const CLEAR_AWAY: &str = r#"[ -z "$inside" ] || rmdir ".$t.d""#;

pub fn enter(folder: &HostPath) -> String {
    format!("enter {}\n", folder.quoted())
}

/// The start of a script that acts on `path` by its [`name`].
pub fn beside(path: &HostPath) -> String {
    ENTER.to_owned() + &enter(&path.parent())
}

/// The word for `path` in the folder that holds it.
pub fn name(path: &HostPath) -> String {
    quote([b"./", path.components().next_back().unwrap_or_default()].concat())
}

/// Items that one process can serve, with the shell text to run first and a word for each.
pub struct Group<'a, T> {
    pub start: String,
    pub items: Vec<&'a T>,
    pub words: String,
}

/// Exposed paths are served a folder at a time, outer folders first. The others are served all at
/// once, after a look at their folders that takes no process.
pub fn groups<'a, T>(
    items: &'a [T],
    path: impl Fn(&T) -> &HostPath,
    is_exposed: bool,
) -> Vec<Group<'a, T>> {
    let mut folders: BTreeMap<HostPath, Vec<&T>> = BTreeMap::new();
    for item in items {
        folders.entry(path(item).parent()).or_default().push(item);
    }
    let group = |start: String, items: Vec<&'a T>, word: fn(&HostPath) -> String| {
        let words: Vec<String> = items.iter().map(|item| word(path(item))).collect();
        Group { start, items, words: words.join(" ") }
    };
    if !is_exposed {
        let start = folders.keys().map(enter).collect();
        return vec![group(start, items.iter().collect(), HostPath::quoted)];
    }
    folders.into_iter().map(|(folder, items)| group(enter(&folder), items, name)).collect()
}
