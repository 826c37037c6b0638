//! Folders' default ACLs, which take the place of the umask for what is made in them.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::filesystem::DefaultAcl;

/// What `tool_default_acls` prints, by path.
pub(super) fn parse(text: &[u8]) -> FxHashMap<Vec<u8>, DefaultAcl> {
    let mut acls = FxHashMap::default();
    for block in text.split_str("\n\n") {
        if let Some(path) = block.lines().next().and_then(|line| line.strip_prefix(b"# file: ")) {
            acls.extend(allowed(block).map(|bits| (unescaped(path), DefaultAcl::Allows(bits))));
            continue;
        }
        let marked = block.lines().filter(|line| line.get(10) == Some(&b'+'));
        let paths = marked.filter_map(|line| Some(line[line.find(" /")? + 1..].to_vec()));
        acls.extend(paths.map(|path| (path, DefaultAcl::Unread)));
    }
    acls
}

/// A mask, if there is one, stands in the group's place.
fn allowed(block: &[u8]) -> Option<u32> {
    let entry = |tag: &str| {
        let letters = block.lines().find_map(|line| line.strip_prefix(tag.as_bytes()))?;
        Some(letters.iter().take(3).fold(0, |bits, &it| bits << 1 | u32::from(it != b'-')))
    };
    Some(entry("user::")? << 6 | entry("mask::").or(entry("group::"))? << 3 | entry("other::")?)
}

fn unescaped(mut rest: &[u8]) -> Vec<u8> {
    let mut path = Vec::new();
    while let [first, after @ ..] = rest {
        let octal = after.get(..3).and_then(|it| u8::from_str_radix(it.to_str().ok()?, 8).ok());
        let (byte, length) = match (first, after.first(), octal) {
            (b'\\', Some(b'\\'), _) => (b'\\', 2),
            (b'\\', _, Some(byte)) => (byte, 4),
            _ => (*first, 1),
        };
        path.push(byte);
        rest = &rest[length..];
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mask_counts_for_the_group_and_names_are_unescaped() {
        let acls = parse(
            b"# file: /a\\012\\\\b\n# owner: 0\nuser::rwx\nuser:7:rwx\ngroup::r-x\nmask::rwx\nother::---\n\n\
              # file: /c\nuser::rwx\ngroup::r-x\nother::r--\n\n# file: /d\n# owner: 0\n\n",
        );
        assert_eq!(acls[&b"/a\n\\b"[..]], DefaultAcl::Allows(0o770));
        assert_eq!((acls[&b"/c"[..]], acls.len()), (DefaultAcl::Allows(0o754), 2));
    }
}
