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
    let none = |text: &String| if text.is_empty() { "none".to_owned() } else { text.clone() };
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
        (Verb::Set, ..) if from.is_some() => format!("{what} {values}"),
        (Verb::Set, ..) if to.is_some() => format!("{what} → {values}"),
        (_, _, Some(number)) => format!("{verb} {}", count(number, what)),
        (_, "", _) => format!("{verb} {names} {values}"),
        _ => format!("{verb} the {what} {names}"),
    };
    let within = change.within.iter().map(|path| format!("{path}: "));
    String::from_iter(within) + words.trim() + &why
}
