//! Surrounds the commands of a step that writes members of an archive on the host.
//!
//! The members are first cut out into a private folder and checked. The usual commands then copy
//! them from there. It is all one script, so the folder goes however that ends.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::time::{Duration, UNIX_EPOCH};

use plan_core::shell::{quote, quote_all};

use super::confine::{ENTER, ENTER_OWN, groups};
use super::paths::sha256;
use super::stream::Sink;
use crate::action::{Action, Write};
use crate::archive::Member;
use crate::backend::command::{Command, DRIFTED, Payload, command_lines};
use crate::filesystem::Body;
use crate::{Blobs, HostPath};

/// The last second that `touch -t` can be given.
const LATEST_TIME: u64 = 253_402_300_799;
const NAMES_PER_LINE: usize = 1000;

/// Makes the folder `$1` in the first of the other arguments that takes it, and names it in
/// `$members`: by a descriptor where there is /proc, so that swapping it gains nothing.
const MAKE_STAGE: &str = r#"make_stage() {
name=$1; shift
for folder; do
  cd -P "$folder" 2>/dev/null && mkdir -m 700 "./$name" 2>/dev/null || continue
  stage=${PWD%/}/$name; trap 'cd /; rm -rf "$stage"' EXIT; trap 'exit 1' HUP INT PIPE TERM
  enter_own "$stage"
  exec 9<.; members=$__plan_self/fd/9; [ -d $members ] || members=$stage
  return 0
done
echo 'no folder has room for its members' >&2; exit 1
}
"#;

pub fn is_needed(actions: &[Action]) -> bool {
    !members(actions).is_empty()
}

fn members(actions: &[Action]) -> Vec<(&Write, &Member)> {
    let members = actions.iter().filter_map(|action| match action {
        Action::Write(write) if let Body::Member(member) = &write.body => {
            Some((&**write, &**member))
        }
        _ => None,
    });
    members.collect()
}

/// `commands` stand for `actions`, whose members are of one archive.
pub fn around(
    actions: &[Action],
    commands: Vec<Command>,
    unique: &str,
    blobs: &dyn Blobs,
) -> Command {
    let members = &members(actions);
    let archive = &members[0].1.stream.archive;
    let name = quote(format!(".plan-{unique}-members.tmp"));
    let mut script = format!(
        "{{ {ENTER}{ENTER_OWN}{MAKE_STAGE}start=$PWD; make_stage {name} {} \"${{TMPDIR:-/var/tmp}}\" /tmp\n",
        quote_all(nearby(actions, members)),
    );
    script += "ended() { s=$?; [ $s = 0 ] || { printf '\\n%s' \"$1\"; exit $s; }; }\n";
    let _ = writeln!(script, "(\n{}); ended 0\ncd \"$start\" 2>/dev/null", cut_out(members));
    let mut parts = vec![Command::on_path("unpack", archive, String::new())];
    for mut command in commands {
        let input = match command.payload.take() {
            Some(Payload::Files(files)) => files.script(blobs).unwrap_or_else(|_| "false".into()),
            _ => String::new(),
        };
        let feed = if input.is_empty() { input } else { format!("printf %s {} | ", quote(input)) };
        let own = std::mem::take(&mut command.script);
        let _ = writeln!(script, "{feed}(\n{own}\n); ended {}", parts.len());
        parts.push(command);
    }
    // It is one `{ …; }`, so a script that is cut short never starts.
    let script = format!("{script}{}}}\n", set_times(members));
    Command::of_parts(parts, script)
}

/// Folders on the way to the members, nearest first. Their disk is the one that must have room.
fn nearby(actions: &[Action], members: &[(&Write, &Member)]) -> Vec<HostPath> {
    // It may end up read-only.
    let changes = |folder: &HostPath| {
        actions
            .iter()
            .any(|it| matches!(it, Action::SetAttributes { paths, .. } if paths.contains(folder)))
    };
    let holds_all =
        |folder: &HostPath| members.iter().all(|(it, _)| it.path.below(folder).is_some());
    members[0].0.path.parent().ancestors().filter(|it| holds_all(it) && !changes(it)).collect()
}

/// Each gets its digest for a name. One with another content is of an archive that has changed.
fn cut_out(members: &[(&Write, &Member)]) -> String {
    let distinct: BTreeMap<_, _> = members.iter().map(|(_, it)| (it.digest, it.extent)).collect();
    let mut extents: Vec<_> =
        distinct.iter().map(|(name, extent)| (*extent, Some(*name))).collect();
    extents.sort();
    let names: Vec<String> = distinct.keys().map(ToString::to_string).collect();
    let sums = names
        .chunks(NAMES_PER_LINE)
        .map(|names| format!("set -- {}; sums \"$@\"\n", names.join(" ")));
    format!(
        r#"umask 077; export LC_ALL=C
{}s=$?; [ $s = 0 ] || {{ tool_blame $s .; [ $status = $s ] || exit $status; }}
sums() {{ {}; }}
{{
{}}} 2>/dev/null | awk '$1 == substr($0, 67) {{ same++ }} END {{ exit same != {} }}' || exit {DRIFTED}
"#,
        members[0].1.stream.cut(Sink::Save, &extents),
        sha256("\"$@\""),
        sums.collect::<String>(),
        names.len(),
    )
}

/// As tar does, since `make` goes by which of a source tree's files is newer.
fn set_times(members: &[(&Write, &Member)]) -> String {
    let mut by_time: BTreeMap<u64, Vec<HostPath>> = BTreeMap::new();
    for (write, member) in members {
        if let Some(time) = member.modified.filter(|time| *time <= LATEST_TIME) {
            by_time.entry(time).or_default().push(write.path.clone());
        }
    }
    let is_exposed = members.iter().any(|(write, _)| write.is_exposed);
    let mut script = String::from("( export TZ=UTC0\n");
    for (time, paths) in &by_time {
        let time = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(*time));
        let digits: String = time.to_string().chars().filter(char::is_ascii_digit).collect();
        let (minute, second) = digits.split_at(12);
        for group in command_lines(paths).flat_map(|paths| groups(paths, |path| path, is_exposed)) {
            let _ =
                writeln!(script, "{}touch -ch -t {minute}.{second} {}", group.start, group.words);
        }
    }
    script + ") 2>/dev/null || :\n"
}
