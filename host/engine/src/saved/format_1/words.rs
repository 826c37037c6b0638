//! Format 1 holds reasons and states as the words of `plan` 0.1.0. They are part of it, and never change.

use plan_core::text::{count, list};
use plan_core::{Change, Forecast, Reason, Verb, Why};

use crate::saved::wire::{Permissions, State};

pub fn reason(words: String) -> Reason {
    match words.strip_prefix("unpack ") {
        Some(archive) => Verb::Unpack.named(archive).into(),
        None => Reason::Text {
            is_removal: words.starts_with("remove") || words.starts_with("discard"),
            words,
        },
    }
}

/// "absent", "a link to /a", "a file", or "a file with mode 644, owned by 0:0".
pub fn state(words: &str) -> Option<State> {
    if let Some(target) = words.strip_prefix("a link to ") {
        return Some(State::Link(target.into()));
    }
    let (kind, rest) = words.split_once(" with mode ").unwrap_or((words, ""));
    let permissions = rest.split_once(", owned by ").and_then(|(mode, owner)| {
        let (mode, (user, group)) = (u32::from_str_radix(mode, 8).ok()?, owner.split_once(':')?);
        Some(Permissions { mode, user: user.into(), group: group.into() })
    });
    Some(match kind {
        "absent" => State::Absent,
        "a file" => State::File(permissions),
        "a directory" => State::Directory(permissions),
        "a special file" => State::Special(permissions),
        _ => return None,
    })
}

/// Empty unless the plan was of format 1. That gave all changes to a user's keys in one reason.
pub fn words_in(forecast: &Forecast) -> impl Iterator<Item = &str> {
    let texts = forecast.reasons().iter().filter_map(|reason| match reason {
        Reason::Text { words, .. } => Some(words),
        _ => None,
    });
    texts.flat_map(|words| words.split(", ").filter(|part| part.contains(" key")).chain([&**words]))
}

/// What 0.1.0 would have said. For a change that it never showed, it is words that no plan has.
pub fn words_for(change: &Change) -> String {
    let Change { action, from, to, .. } = change;
    let (what, names) = (change.what.as_deref().unwrap_or_default(), list(&change.names, 20));
    let mut verb = format!("{action:?}").to_lowercase();
    // Only a user's attributes had a word for an empty value.
    let none = |text: &String| {
        if text.is_empty() && !what.is_empty() { "none".to_owned() } else { text.clone() }
    };
    let values = match (from, to) {
        (Some(from), Some(to)) => format!("{} → {}", none(from), none(to)),
        _ => from.clone().or(to.clone()).unwrap_or_default(),
    };
    let mut why = match change.why.as_deref() {
        None => String::new(),
        Some(Why::Contents { first, count, is_complete }) => {
            let more = if *count > 3 { format!(" and {} more", count - 3) } else { String::new() };
            format!(
                ", with {}{more}{}",
                first.join(", "),
                if *is_complete { "" } else { " at least" }
            )
        }
        Some(Why::ContentDiffers) => " again: content differs".into(),
        Some(Why::SourcesChange) => ": the sources change".into(),
        Some(Why::SourcesNewer) => ": the sources are newer".into(),
        Some(Why::NoLists) => ": there are none".into(),
        Some(Why::AgeUnknown) => ": their age is not known".into(),
        Some(Why::OlderThan { seconds }) => format!(": they are older than {seconds} s"),
        Some(Why::OtherVersion { version }) => format!(", where {version} is installed"),
        Some(Why::InstalledElsewhere { package }) => {
            format!(", where {} is installed", package.split_once(' ').unwrap_or_default().1)
        }
        Some(other) => format!("{other:?}"),
    };
    match action {
        Verb::MoveAside => verb = "move aside".into(),
        Verb::Purge => (verb, why) = ("remove".into(), ", with its configuration".into()),
        _ => {}
    }
    let words = match (action, what, change.count) {
        (Verb::Update, "content", _) => "content differs".into(),
        (Verb::Update, "command", _) => "the command differs".into(),
        (Verb::Update, "submodules", _) => "update submodules".into(),
        (Verb::Create, "user", _) => format!("create in the group {values}"),
        (Verb::Add, "name", _) => "name the job".into(),
        (Verb::Add, "value", _) => "add a value".into(),
        (Verb::Add, "job", _) => format!("add a job at {names}"),
        (Verb::Remove, "job", _) => format!("remove the job at {names}"),
        (Verb::Discard, "changes", _) => "discard local changes".into(),
        (Verb::Upgrade, ..) if names.is_empty() => {
            "upgrade whatever has a newer version by then".into()
        }
        (Verb::Wait, _, Some(seconds)) => format!("wait up to {seconds} s for it to {values}"),
        (Verb::Set, "include-system-site-packages", _) => format!("set {what} to {values}"),
        (Verb::Set, ..) if from.is_some() => spaced(&[what, &values]),
        (Verb::Set, ..) if to.is_some() => format!("{what} → {values}"),
        (_, _, Some(number)) => format!("{verb} {}", count(number, what)),
        (_, "", _) => spaced(&[&verb, &names, &values]),
        _ => spaced(&[&verb, "the", what, &names]),
    };
    let within = change.within.iter().map(|path| format!("{path}: "));
    String::from_iter(within) + &words + &why
}

/// A name or a value may itself start or end with a space.
fn spaced(parts: &[&str]) -> String {
    Vec::from_iter(parts.iter().copied().filter(|part| !part.is_empty())).join(" ")
}

#[cfg(test)]
mod tests {
    use plan_core::Verb::*;

    use super::*;

    #[test]
#[rustfmt::skip]
    fn each_change_has_the_words_that_the_release_gave_it() {
        let from = |old: &str, change: Change| Change { from: Some(old.into()), ..change };
        let bare = |old, new: &str| from(old, Change::from(Set).to(new));
        let holding = |first: &[&str], count, is_complete| {
            Why::Contents { first: first.iter().map(|&name| name.into()).collect(), count, is_complete }
        };
        let refresh = |why| Refresh.the("package lists").because(why);
        let install = |why| Install.named("a[b]").because(why);
        let alone = [
            (Create, "create"), (Remove, "remove"), (MoveAside, "move aside"), (Touch, "touch"),
            (Fetch, "fetch"), (Set, "set"), (Start, "start"), (Stop, "stop"), (Restart, "restart"),
            (Reload, "reload"), (Enable, "enable"), (Disable, "disable"), (Reboot, "reboot"),
            (Upgrade, "upgrade whatever has a newer version by then"),
        ];
        let others = [
            (Create.named("/a "), "create /a "),
            (Change::from(Remove).because(holding(&["a"], 1, true)), "remove, with a"),
            (MoveAside.named("/d").because(holding(&["a", "b", "c"], 5, false)), "move aside /d, with a, b, c and 2 more at least"),
            (Update.the("content").within(Some("/a")), "/a: content differs"),
            (Change::set("mode", 600, 644).within(Some("/a")), "/a: mode 600 → 644"),
            (Change::set("user", "ann", 0), "user ann → 0"),
            (Change::set("target", "v1", "v2"), "target v1 → v2"),
            (Add.counted(1, "line"), "add 1 line"),
            (Remove.counted(2, "line"), "remove 2 lines"),
            (Replace.counted(2, "occurrence"), "replace 2 occurrences"),
            (Update.the("block"), "update the block"),
            (Change::from(Fetch).because(Why::ContentDiffers), "fetch again: content differs"),
            (Unpack.named("/a.tar"), "unpack /a.tar"),

            (Add.the("job").named(["@daily"]), "add a job at @daily"),
            (Remove.the("job").named(["0 3 * * *"]), "remove the job at 0 3 * * *"),
            (Change::set("schedule", "@daily", "@hourly"), "schedule @daily → @hourly"),
            (Update.the("command"), "the command differs"),
            (Add.the("name"), "name the job"),

            (bare("old", "new"), "old → new"),
            (bare("", "80"), " → 80"),
            (bare("80", ""), "80 → "),
            (Set.the("name").within(Some("/etc/hostname")), "/etc/hostname: set the name"),
            (Set.the("zone"), "set the zone"),
            (Remove.the("key"), "remove the key"),
            (Wait.counted(30, "second").to("open"), "wait up to 30 s for it to open"),
            (Reload.the("unit files"), "reload the unit files"),

            (Create.the("user").to("svc"), "create in the group svc"),
            (Change::set("comment", "", "Ann "), "comment none → Ann "),
            (Change::from(Join).named(["adm", "sudo"]), "join adm, sudo"),
            (Leave.named("sudo"), "leave sudo"),
            (Set.the("password"), "set the password"),
            (Remove.the("group").named(["ann"]), "remove the group ann"),
            (Update.counted(2, "key"), "update 2 keys"),
            (Change::set("gid", 1, 2), "gid 1 → 2"),
            (Set.the("gid").to(2), "gid → 2"),

            (Install.named("a"), "install a"),
            (Install.named("a").to(1), "install a 1"),
            (from("1", Upgrade.named("a").to(2)), "upgrade a 1 → 2"),
            (from("2", Downgrade.named("a").to(1)), "downgrade a 2 → 1"),
            (Configure.named("a").to(1), "configure a 1"),
            (from("1", Remove.named("a")), "remove a 1"),
            (from("1", Purge.named("a")), "remove a 1, with its configuration"),
            (Hold.named("a"), "hold a"),
            (Unhold.named("a"), "unhold a"),
            (Refresh.the("package lists"), "refresh the package lists"),
            (refresh(Why::SourcesChange), "refresh the package lists: the sources change"),
            (refresh(Why::SourcesNewer), "refresh the package lists: the sources are newer"),
            (refresh(Why::NoLists), "refresh the package lists: there are none"),
            (refresh(Why::AgeUnknown), "refresh the package lists: their age is not known"),
            (refresh(Why::OlderThan { seconds: 60 }), "refresh the package lists: they are older than 60 s"),
            (Replace.the("source"), "replace the source"),
            (Remove.counted(1, "source"), "remove 1 source"),
            (Create.the("virtual environment").named(["/v"]), "create the virtual environment /v"),
            (Set.the("include-system-site-packages").to(true), "set include-system-site-packages to true"),
            (install(Why::OtherVersion { version: "1".into() }), "install a[b], where 1 is installed"),
            (install(Why::InstalledElsewhere { package: "a 1".into() }), "install a[b], where 1 is installed"),

            (Clone.the("default branch"), "clone the default branch"),
            (Clone.named("v1 at 0a1b"), "clone v1 at 0a1b"),
            (bare("main at 0a1b", "2c3d"), "main at 0a1b → 2c3d"),
            (Set.the("origin").to("/srv/git"), "origin → /srv/git"),
            (Discard.the("changes"), "discard local changes"),
            (Update.the("submodules"), "update submodules"),
            (Add.counted(1, "value"), "add a value"),
            (Replace.counted(2, "value"), "replace 2 values"),
        ];
        for (change, words) in alone.map(|(verb, words)| (verb.into(), words)).into_iter().chain(others) {
            assert_eq!(words_for(&change), words, "{change:?}");
        }
    }
}
