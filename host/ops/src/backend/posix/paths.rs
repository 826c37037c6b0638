//! Probes in which one process serves many paths. See [`super::toolbox`] for what they call.
//!
//! Paths here are absolute and have no empty name in them, so `//` cannot occur in one.

use std::sync::Arc;

use bstr::ByteSlice;
use plan_core::{Digest, shell};
use rustc_hash::FxHashMap;

use super::acls;
use crate::HostPath;
use crate::filesystem::{DefaultAcl, Found, Owner};
use crate::probe::{Answer, LONGEST_LISTING, Output};

fn for_each(paths: &[HostPath], body: &str) -> String {
    format!("export LC_ALL=C TZ=UTC0; set -- {}\n{body}", shell::quote_all(paths))
}

/// From this many paths on, only the first and the last are asked for the names of their owners.
/// `stat` looks those up anew for each path, which takes two thirds of its time.
const MANY_PATHS: usize = 400;

/// The tests are printed together, since each write would wake sshd.
const TESTS: &str = r#"w= i=0 folders=; for p; do i=$((i + 1))
if [ -w "$p" ]; then w=${w}1; else w=${w}0; fi
if [ -L "$p" ]; then printf "$w"; w=; readlink "$p" 2>/dev/null
elif [ -d "$p" ]; then folders="$folders \"\${$i}\""; fi; w=$w'\000'
done
printf "$w"; eval "tool_default_acls $folders" 2>/dev/null; printf '\000\n'
"#;

/// No exit status tells a path that is absent from one that cannot be looked at. So `stat` is first
/// given a path that does not exist and one below a file, which shows how it words those two.
const NEVER_THERE: [&str; 2] = ["''", "/dev/null/x"];

fn stat(format: &str) -> String {
    format!("stat \"$__plan_as_{format}\" {} \"$@\"", NEVER_THERE.join(" "))
}

pub fn stat_script(paths: &[HostPath]) -> String {
    if paths.len() < MANY_PATHS {
        return named_stat_script(paths);
    }
    let names = r#"stat "$__plan_as_names" "$1" "$p" 2>/dev/null"#;
    for_each(paths, &format!("{TESTS}{names}\n{}", stat("record")))
}

pub fn named_stat_script(paths: &[HostPath]) -> String {
    for_each(paths, &format!("{TESTS}{}", stat("named_record")))
}

/// `None` for a path whose owner has yet to be named, by [`named_stat_script`].
pub fn parse_stat(paths: &[HostPath], output: &Output) -> Vec<Option<Answer>> {
    let mut parts = output.stdout.splitn_str(paths.len() + 2, "\0");
    let tests: Vec<&[u8]> = parts.by_ref().take(paths.len()).collect();
    let acls = acls::parse(parts.next().unwrap_or_default());
    let records = parts.next().unwrap_or_default();
    let records = records.strip_suffix(b"\n").unwrap_or(records).split_str("\n//");
    let (mut users, mut groups) = (FxHashMap::default(), FxHashMap::default());
    let mut by_path: FxHashMap<&[u8], [&[u8]; 11]> = FxHashMap::default();
    for record in records {
        let fields: Vec<&[u8]> = record.splitn_str(11, "|").collect();
        if let [uid, user, gid, group] = fields[..] {
            users.insert(uid, user);
            groups.insert(gid, group);
        } else if let Ok(fields) = <[&[u8]; 11]>::try_from(fields) {
            by_path.insert(if let [only] = paths { only.bytes() } else { fields[10] }, fields);
        }
    }
    let missing = paths.iter().filter(|path| !by_path.contains_key(path.bytes())).count();
    // There is one complaint for each path that is missing from stdout, in order.
    let stderr = [b"\n", output.stderr.trim_end()].concat();
    let causes: Vec<String> =
        stderr.split_str(&complaint_start(&stderr)).skip(1).map(cause).collect();
    let (absent, causes) = causes
        .split_at_checked(NEVER_THERE.len())
        .filter(|(_, causes)| causes.len() == missing)
        .unwrap_or_default();
    let mut causes = causes.iter();
    let answer = |(index, path): (usize, &HostPath)| match by_path.get(path.bytes()) {
        Some(&(mut fields)) => {
            if fields[7].is_empty() {
                (fields[7], fields[8]) = (users.get(fields[1])?, groups.get(fields[2])?);
            }
            let acl = acls.get(path.bytes()).copied().unwrap_or_default();
            Some(match tests.get(index).and_then(|test| found(&fields, test, acl)) {
                Some(found) => Answer::Found(Arc::new(found)),
                None => Answer::Failed("`stat` gave an answer that cannot be read".to_owned()),
            })
        }
        None => Some(match causes.next() {
            Some(cause) if absent.contains(cause) => Answer::Absent,
            Some(cause) => Answer::Failed(cause.clone()),
            None => Answer::Failed(output.complaint()),
        }),
    };
    paths.iter().enumerate().map(answer).collect()
}

/// `stat` calls itself as it was called, which through a wrapper is by its whole path.
fn complaint_start(stderr: &[u8]) -> Vec<u8> {
    let mut names = stderr.lines().filter_map(|line| Some(line.split_once_str(": ")?.0));
    let name = names.find(|name| *name == b"stat" || name.ends_with(b"/stat"));
    [b"\n", name.unwrap_or(b"stat"), b": "].concat()
}

pub fn signature_script(path: &HostPath) -> String {
    signatures_script(&path.quoted())
}

pub fn signatures_script(words: &str) -> String {
    format!("TZ=UTC0 stat \"$__plan_as_signature\" {words}")
}

pub fn tree_signature_script(folder: &HostPath) -> String {
    format!("tool_tree_signature {}", folder.quoted())
}

/// The system's reason, from the end of a tool's complaint, less the number that uutils adds.
pub fn cause(complaint: &[u8]) -> String {
    let last = complaint.trim_end().rsplit_str(": ").next().unwrap_or_default();
    last.split_str(" (os error ").next().unwrap_or_default().to_str_lossy().into_owned()
}

fn found(fields: &[&[u8]], test: &[u8], default_acl: DefaultAcl) -> Option<Found> {
    let text = |index: usize| fields[index].to_str().ok();
    let owner = |id: usize, name: usize| {
        let is_name = |name: &&str| *name != "UNKNOWN" && !name.starts_with('(');
        let name = text(name).filter(is_name).or(text(id))?;
        Some(Owner { id: Some(text(id)?.parse().ok()?), name: name.into() })
    };
    let (writable, target) = test.split_first()?;
    Some(Found {
        raw_mode: u32::from_str_radix(text(0)?, 16).ok()?,
        user: owner(1, 7)?,
        group: owner(2, 8)?,
        size: text(3)?.parse().ok()?,
        hard_links: text(4)?.parse().ok()?,
        modified: text(5)?.parse().ok()?,
        stamp: format!("{} {}", text(3)?, text(6)?),
        signature: text(9)?.to_owned(),
        writable: *writable == b'1',
        target: HostPath::new(target.strip_suffix(b"\n").unwrap_or(target)),
        default_acl,
    })
}

/// Some tools print such a name escaped, or garbled, so it is hashed on its own.
pub fn has_awkward_name(path: &HostPath) -> bool {
    path.bytes().find_byteset(b"\\\n\r").is_some() || !path.bytes().is_utf8()
}

/// A command that prints a line for each of `input`, which starts with its digest and then two bytes
/// before its name. OpenSSL uses the processor's SHA instructions, and is several times faster.
pub fn sha256(input: &str) -> String {
    format!("openssl dgst -sha256 -r 2>/dev/null {input} || tool_sum sha256 {input}")
}

/// An older uutils stops at the first file that it cannot read, so the shell complains of those.
const KEEP_FILES: &str = r#"for p; do [ -f "$p" ] && [ -r "$p" ] || break; p=; done
if [ -n "$p" ]; then
i=0 files=
for p; do i=$((i + 1)); [ -f "$p" ] || continue
if [ -r "$p" ] || true < "$p"; then files="$files \"\${$i}\""; fi; done
[ -n "$files" ] || exit 0
eval "set -- $files"
fi
"#;

/// Only regular files are opened: a pipe or a device could block for ever.
pub fn digest_script(paths: &[HostPath]) -> String {
    match paths {
        [path] => format!(
            "[ -f {0} ] && {{ {1}; }}",
            path.quoted(),
            sha256(&format!("< {}", path.quoted()))
        ),
        _ => for_each(paths, &(KEEP_FILES.to_owned() + &sha256("\"$@\""))),
    }
}

pub fn parse_digests(paths: &[HostPath], output: &Output) -> Vec<Answer> {
    let line = |line| Some((<[u8]>::get(line, 66..)?, Digest::from_hex(&line[..64])?));
    let by_name: FxHashMap<&[u8], Digest> =
        output.stdout.split_str("\n").filter_map(line).collect();
    let only = by_name.values().next().filter(|_| paths.len() == 1);
    let answer = |path: &HostPath| match by_name.get(path.bytes()).or(only) {
        Some(digest) => Answer::Digest(*digest),
        None => {
            let own = output.stderr.lines().find(|line| line.contains_str(path));
            Answer::Failed(own.map_or_else(|| output.complaint(), cause))
        }
    };
    paths.iter().map(answer).collect()
}

/// Each folder gives `+` or `-` for whether it could be read, and then its paths.
pub fn children_script(folders: &[HostPath]) -> String {
    for_each(
        folders,
        r#"matched() { if [ $# -gt 1 ] || [ -e "$1" ] || [ -L "$1" ]; then printf '%s\0' "$@"; fi; }
for d; do
if [ -d "$d" ] && [ -r "$d" ] && [ -x "$d" ]; then printf '+\0'; else printf '\055\0'; continue; fi
d=${d%/}
matched "$d"/*; matched "$d"/.[!.]*; matched "$d"/..?*
done"#,
    )
}

pub fn parse_children(folders: &[HostPath], output: &Output) -> Vec<Answer> {
    let mut listings: Vec<Option<Vec<HostPath>>> = Vec::new();
    for word in output.stdout.split_str("\0").filter(|word| !word.is_empty()) {
        match (word, listings.last_mut()) {
            (b"+", _) => listings.push(Some(Vec::new())),
            (b"-", _) => listings.push(None),
            (path, Some(Some(listing))) => listing.push(HostPath::new(path)),
            _ => {}
        }
    }
    listings.resize(folders.len(), None);
    let answer = |(folder, listing): (&HostPath, Option<Vec<HostPath>>)| match listing {
        Some(paths) => sorted_below(folder, paths, true),
        None => Answer::Failed("Permission denied".to_owned()),
    };
    folders.iter().zip(listings).map(answer).collect()
}

pub fn descendants_script(folder: &HostPath) -> String {
    format!("tool_tree {} | tool_head {LONGEST_LISTING}", folder.quoted())
}

pub fn parse_descendants(folder: &HostPath, output: &Output) -> Answer {
    let complete = output.stdout.len() < LONGEST_LISTING;
    if complete && !output.stderr.is_empty() {
        return Answer::Failed(output.complaint());
    }
    let mut paths: Vec<HostPath> = output.stdout.split_str("\0").map(HostPath::new).collect();
    paths.pop();
    sorted_below(folder, paths, complete)
}

fn sorted_below(folder: &HostPath, mut paths: Vec<HostPath>, complete: bool) -> Answer {
    paths.retain(|path| path.below(folder).is_some());
    paths.sort();
    Answer::Paths { paths: paths.into(), complete }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absence_is_told_from_denial_in_any_words() {
        for (start, [gone, below_file, denied]) in [
            ("stat: cannot statx", ["No such file", "Not a directory", "Permission denied"]),
            (
                "/usr/bin/stat: cannot stat",
                ["No (os error 2)", "Nor (os error 20)", "Permission denied (os error 13)"],
            ),
            ("stat:", ["Aucun fichier", "N'est pas un dossier", "Permission denied"]),
        ] {
            let causes = [gone, below_file, below_file, denied, gone];
            let stderr = causes.map(|cause| format!("{start} 'x': {cause}\n")).concat();
            let output =
                Output { status: 1, stdout: b"0\x000\x000\0\0\n".into(), stderr: stderr.into() };
            let answers = parse_stat(&["/a", "/b", "/c"].map(HostPath::new), &output);
            assert!(
                matches!(&answers[..], [Some(Answer::Absent), Some(Answer::Failed(why)), Some(Answer::Absent)] if why == "Permission denied"),
                "{start} {answers:?}"
            );
        }
    }
}
