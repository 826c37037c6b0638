//! Shell text that keeps an action where the plan aimed it. Whoever may write in a folder can swap
//! any name in it for a link, at any moment. So a script enters the folder, has the kernel confirm
//! where it is, and then uses only relative names, with calls that follow no link.

use std::collections::BTreeMap;

use plan_core::shell::quote;

use crate::HostPath;

/// `enter FOLDER`. bash works `$PWD` out before it moves, so the second `cd` asks the kernel. On a
/// filesystem that ignores case, such as `/boot/efi`, the kernel may spell a name otherwise.
pub const ENTER: &str = r#"same() { [ "$1" = "$2" ] || [ "$(printf %s. "$1" | tr A-Z a-z)" = "$(printf %s. "$2" | tr A-Z a-z)" ] || exit 197; }
enter() { cd -P "$1" || exit; cd -P /proc/self/cwd 2>/dev/null || :; same "$PWD" "$1"; }
"#;

/// `hold FD PATH` opens a regular file, confirms that no link led to it, and names it in `$held`.
pub const HOLD: &str = r#"hold() {
[ -f "$2" ] && [ ! -L "$2" ] || exit 197
eval "exec $1< \"\$2\""; held=/proc/self/fd/$1
if [ -e $held ]; then same "$(readlink $held; echo .)" "$2
."; else held=$2; fi
}
"#;

/// `rename OLD NEW`. Without `-T`, which BusyBox has only since 1.34, `mv` would follow a link to a folder.
pub const RENAME: &str = r#"rename() {
mv -fT "$1" "$2" 2>/dev/null || case $(mv --help 2>&1) in
*-T*) mv -fT "$1" "$2";;
*) [ ! -d "$2" ] || exit 197; mv -f "$1" "$2";;
esac
}
"#;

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
