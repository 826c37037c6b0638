//! The words for why a step acts.

use plan_core::text::{count, list};
use plan_core::{Cause, Change, Forecast, Note, Reason, Unguarded, Verb, Verdict, Why};
use plan_engine::Drift;
use plan_ops::model::PathState;
use plan_ops::schema::Mode;

pub fn reason(reason: &Reason) -> String {
    match reason {
        Reason::Change(it) => change(it),
        Reason::Cause(it) => cause(it),
        Reason::Note(it) => note(it),
        Reason::Text { words, .. } => words.clone(),
    }
}

fn cause(cause: &Cause) -> String {
    match cause {
        Cause::Triggered { steps } => format!("after: {}", list(steps, 3)),
        Cause::Owed => "owed from an earlier run".into(),
        Cause::Unknown { step } => format!("after: {step}"),
        Cause::WouldFail { error } => format!("as things stand, {error}"),
        Cause::Later => "its steps are decided at its turn".into(),
        Cause::Rescue => "only if its block fails".into(),
        Cause::Always => "even if its block fails".into(),
        Cause::OwnHost => "after: changes on its own host".into(),
        Cause::BlockChanges => "for the changes in its block".into(),
        Cause::Offline => "not checked: offline".into(),
        Cause::NotRecorded => "not checked: not recorded".into(),
    }
}

fn at(path: &Option<String>, words: &str) -> String {
    path.as_ref().map_or_else(|| words.to_owned(), |path| format!("{path}: {words}"))
}

fn note(note: &Note) -> String {
    match note {
        Note::Missing { path } => format!("{path} does not exist"),
        Note::Guard { argument, holds: true } => format!("`{argument}` holds"),
        Note::Guard { argument, .. } => format!("`{argument}` does not hold"),
        Note::GuardExited { argument, status, stderr } => {
            let colon = if stderr.is_empty() { "" } else { ": " };
            format!("`{argument}` exited with {status}{colon}{stderr}")
        }
        Note::ContentNotRecorded { path } => format!("the old content of {path} is not recorded"),
        Note::Setid { bit, owner, path } => format!("{bit} {owner}: {path}"),
        Note::SetidLeftOff { bit, path } => {
            format!("{bit} left off, since it would be root's: {path}")
        }
        Note::HardLinksKeepContent { path } => {
            at(path, "other hard links keep the old content, unless `update_hard_links` is set")
        }
        Note::HardLinksChange { path } => at(path, "other hard links change too"),
        Note::ClosedForSecret { path } => {
            at(path, "closed to ordinary users, since it holds a secret")
        }
        Note::ClosedAsSource { mode } => format!("mode {mode}, as its source is private"),
        Note::OpenUnlikeSource => {
            "anyone can read it, though its source is private: `mode` would close it".into()
        }
        Note::MountsLeft { paths } => format!("leave what is mounted at {}", list(paths, 3)),
        Note::Withheld { paths } => format!("withhold {}", paths.join(", ")),
        Note::SshdWouldIgnoreKeys { path } => {
            format!("sshd would ignore the keys because of {path}")
        }
        Note::NotReadAtBoot { path } => format!("the boot does not read {path}"),
        Note::Routine => "routine: it runs at every apply, and counts as no change".to_owned(),
        Note::Drifted { path } => format!("{path} was no longer as the plan found it"),
        Note::ChangedOnHost { path } => at(path, "changed on the host since the last apply"),
        Note::ChangedInDeploy => "changed in the deploy since the last apply".into(),
        Note::TooLargeToKeep { path } => {
            at(path, "too large for the journal to keep, so this cannot be undone")
        }
        Note::GivesAccessBack { what } => format!("gives back access that was revoked: {what}"),
        Note::MayBeGenerated => "there is no such unit yet, but a generator may make it".into(),
        Note::PackagesMayDiffer { step: Some(step) } => {
            format!("this list may differ after: {step}")
        }
        Note::PackagesMayDiffer { .. } => "this list may differ after the refresh".into(),
        Note::RefusedBeforeRefresh { error } => format!("before the refresh, {error}"),
        Note::MarkedPackagesStay => {
            "what a package needs stays too, if an earlier step marks it as asked for".into()
        }
        Note::NoPackageIndex { tool } => {
            format!("{tool} has yet to fetch its package lists, so the plan lists no more")
        }
        Note::NoDryRun { tool } => {
            format!("{tool} has no dry run that writes nothing, so the plan lists no more")
        }
        Note::Unguarded { why } => format!("unguarded against lock-out: {}", unguarded(*why)),
        Note::NotDownloaded => {
            "what it depends on is known only once it has been downloaded".into()
        }
    }
}

fn unguarded(why: Unguarded) -> &'static str {
    match why {
        Unguarded::Local => "this machine is reached without a login",
        Unguarded::Container => "a container is reached without a login",
        Unguarded::Windows => "Windows has no guard",
        Unguarded::Delegated => "the step runs on another host",
        Unguarded::TurnedOff => "the deploy or the inventory says so",
        Unguarded::NoRoot => "no step runs as root, which restoring would need",
        Unguarded::TrialFailed => "a trial login failed",
    }
}

fn change(change: &Change) -> String {
    let words = idiom(change).filter(|_| !change.by_module).unwrap_or_else(|| plainly(change));
    at(&change.within, &(words + &change.why.as_deref().map(why).unwrap_or_default()))
}

/// Such as "remove 2 lines", "add the tag v1" or "upgrade curl 8.1 → 8.2". A new operation needs no more.
fn plainly(change: &Change) -> String {
    let Change { action, what, names, from, to, .. } = change;
    let what = what.as_deref().map(|what| match change.count {
        Some(number) => count(number, what),
        None if *action == Verb::Set && to.is_some() => what.to_owned(),
        None => format!("the {what}{}", if names.len() > 1 { "s" } else { "" }),
    });
    let verb = match action {
        Verb::Set if to.is_some() => String::new(),
        Verb::MoveAside => "move aside".into(),
        Verb::WriteInPlace => "in place".into(),
        other => format!("{other:?}").to_lowercase(),
    };
    let values = match (from, to) {
        (Some(from), Some(to)) => format!("{} → {}", or_none(from), or_none(to)),
        (None, Some(to)) if *action == Verb::Set => format!("→ {to}"),
        _ => from.clone().or(to.clone()).unwrap_or_default(),
    };
    let parts = [verb, what.unwrap_or_default(), list(names, 10), values];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<String>>().join(" ")
}

fn or_none(value: &str) -> &str {
    if value.is_empty() { "none" } else { value }
}

/// For the changes that would read badly in the plain form.
fn idiom(change: &Change) -> Option<String> {
    let (names, to) = (list(&change.names, 20), change.to.as_deref().unwrap_or_default());
    Some(match (change.action, change.what.as_deref().unwrap_or_default()) {
        (Verb::Update, "content") => "content differs".into(),
        (Verb::Update, "command") => "the command differs".into(),
        (Verb::Update, "submodules") => "update submodules".into(),
        (Verb::Add, "name") => "name the job".into(),
        (Verb::Remove, "tags") => "remove or move the tags".into(),
        (Verb::Replace, "copy") => "replace with a copy".into(),
        (Verb::Create, "user") => format!("create in the group {to}"),
        (Verb::Join, _) => format!("join {names}"),
        (Verb::Leave, _) => format!("leave {names}"),
        (Verb::Add, "job") => format!("add a job at {names}"),
        (Verb::Remove, "job") => format!("remove the job at {names}"),
        (Verb::Hide, _) => format!("hide {names}, which the boot will no longer read"),
        (Verb::Mark, _) => format!("mark {names} as asked for"),
        (Verb::Purge, _) => {
            plainly(&Change { action: Verb::Remove, ..change.clone() }) + ", with its configuration"
        }
        (Verb::Upgrade, _) if names.is_empty() => {
            "upgrade whatever has a newer version by then".into()
        }
        (Verb::Trust, "host keys") => "trust the keys that it shows".into(),
        (Verb::Wait, _) => format!("wait up to {} s for it to {to}", change.count?),
        (Verb::End, _) if names.is_empty() => "end all its processes".into(),
        (Verb::End, _) => format!("end what {names} runs as this user"),
        (Verb::Disable, "lingering") => "turn off its lingering".into(),
        (Verb::HandOver, "") => {
            "hand over all that it holds, untracked and ignored files too".into()
        }
        (Verb::HandOver, _) => format!("give tracked files and their folders the group {to}"),
        (Verb::Discard, what) => format!("discard local {what}"),
        (Verb::Add, "submodule") => format!("add {names} at {to}"),
        (Verb::Keep, "tags") => {
            "keep the tags of the history that is fetched, and no others".into()
        }
        (Verb::Keep, "commit") => format!("keep a moved tag's commit as {to}"),
        (Verb::Remove, "untracked files") => {
            "remove any untracked or ignored file, or submodule, that is in the way".into()
        }
        _ => return None,
    })
}

fn why(why: &Why) -> String {
    match why {
        Why::Contents { first, count, is_complete } => {
            let more = count.checked_sub(first.len()).filter(|more| *more > 0);
            let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
            let at_least = if *is_complete { "" } else { " at least" };
            format!(", with {}{more}{at_least}", first.join(", "))
        }
        Why::ContentDiffers => " again: content differs".into(),
        Why::MountPoint => ", since it is a mount point".into(),
        Why::FolderNotWritable => ", since its folder cannot be written".into(),
        Why::OwnerWouldChange => ", since a new file would have another owner".into(),
        Why::HardLinks => ", so other hard links get it too".into(),
        Why::Unreadable => ", since it cannot be read".into(),
        Why::InTheWay => ", whose name is in the way".into(),
        Why::DependsOn { unit } => {
            format!(", which depends on {}", unit.as_deref().unwrap_or("it"))
        }
        Why::DependsOnOthers => ", which depends on one of those".into(),
        Why::PulledIn => ", which it pulls in".into(),
        Why::Conflicts => ", which conflicts with it".into(),
        Why::Propagated => " with it".into(),
        Why::HoldsSocket => ", which must let go of the socket".into(),
        Why::WithSocket { unit } => format!(" it with {unit}, which holds its port"),
        Why::SourcesChange => ": the sources change".into(),
        Why::SourcesNewer => ": the sources are newer".into(),
        Why::NoLists => ": there are none".into(),
        Why::AgeUnknown => ": their age is not known".into(),
        Why::OlderThan { seconds } => format!(": they are older than {seconds} s"),
        Why::SourceChanged => " again, as it has changed".into(),
        Why::InstalledElsewhere { package } => {
            format!(", where {package} is installed from elsewhere")
        }
        Why::OtherVersion { version } => format!(", where {version} is installed"),
        Why::EveryFolder => " again, as pip does with every folder".into(),
        Why::Leftover => ", which an earlier build left".into(),
        Why::OnBranch { branch } => format!(" on {branch}"),
        Why::OnNoBranch => " that are on no branch".into(),
        Why::IfFetched => ", only where what is fetched leads to its commit".into(),
        Why::DiffersFromRemote { spares_unreached: false } => {
            " that differ from its remote's".into()
        }
        Why::DiffersFromRemote { .. } => {
            " that differ from its remote's, unless one alone leads to its commit".into()
        }
        Why::Since { words } => format!(", since {words}"),
        Why::Recursive => ", with its own submodules".into(),
        Why::NotFetched => " as that commit has them, which may add or remove some".into(),
    }
}

/// The evidence for an error about drift.
pub fn drift(drift: &Drift) -> Vec<String> {
    let summary = |forecast: &Forecast| match (forecast.verdict, forecast.reasons()) {
        (Verdict::Unchanged, _) => "no change".to_owned(),
        (_, []) => "a change".to_owned(),
        (_, reasons) => list(&Vec::from_iter(reasons.iter().map(reason)), 5),
    };
    match drift {
        Drift::Path { then, now } if then == now => vec!["it has been edited or touched".into()],
        Drift::Path { then, now } => {
            vec![format!("it was {}, and is now {}", state(then), state(now))]
        }
        Drift::Step { then, now } => vec![
            format!("planned: {}", summary(then)),
            format!("now: {}", now.as_ref().map_or_else(String::clone, summary)),
        ],
    }
}

fn state(state: &PathState) -> String {
    match state {
        PathState::Absent => "absent".into(),
        PathState::Link(target) => format!("a link to {target}"),
        PathState::Entry(kind, None) => format!("a {kind}"),
        PathState::Entry(kind, Some(it)) => {
            format!("a {kind} with mode {}, owned by {}:{}", Mode(it.mode), it.user, it.group)
        }
    }
}
