//! Bringing a checkout's tags to those that a fresh clone would have.

use std::collections::BTreeSet;

use plan_core::shell::quote_all;
use plan_core::{Change, Diagnostic, Verb, Why};

use super::remote::{References, Tip};

const TAGS: &str = "refs/tags/";
const KEPT: &str = "refs/kept/";

/// The commits that must not be lost with their tags.
#[derive(Default)]
pub struct Spared {
    /// The reflog tells that they were made here.
    pub own: BTreeSet<String>,
    /// Nothing on the remote is known to lead to them. A reflog expires, so they too may be local.
    pub unreached: BTreeSet<String>,
}

/// The commits whose tags a clone gets.
pub enum Reach<'a> {
    All,
    /// It has a depth.
    Only(&'a BTreeSet<String>),
    /// It has a depth, and the commits within that have yet to be fetched.
    Unknown(&'a str),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes<'a> {
    added: Vec<&'a str>,
    moved: Vec<&'a str>,
    removed: Vec<&'a str>,
    /// They go, and come back if the new history has their commits.
    unsure: Vec<&'a str>,
    /// The remote lacks them, and they may be all that leads to their commits.
    stranded: Vec<&'a str>,
    /// Such commits whose tags the remote has moved. They get a name below [`KEPT`].
    kept: BTreeSet<&'a str>,
}

impl<'a> Changes<'a> {
    /// A tag of one of the `spared` commits stays, since it may be all that leads there.
    pub fn between(
        here: &'a References,
        remote: &'a References,
        reach: &Reach<'_>,
        spared: &Spared,
    ) -> Result<Changes<'a>, Diagnostic> {
        let is_reached = |tip: &Tip| match reach {
            Reach::All => Some(true),
            Reach::Only(commits) => Some(commits.contains(&tip.commit)),
            Reach::Unknown(head) => (tip.commit == *head).then_some(true),
        };
        let mut changes = Changes::default();
        for (name, old) in here.below(TAGS) {
            let new = remote.tag(name);
            let is_own = spared.own.contains(&old.commit);
            if !is_own && spared.unreached.contains(&old.commit) {
                if new.is_none() {
                    changes.stranded.push(name);
                    continue;
                }
                changes.kept.insert(&old.commit);
            }
            match new.map_or(Some(false), is_reached) {
                Some(true) if new == Some(old) => {}
                Some(true) | None if is_own && new != Some(old) => {
                    return Err(Diagnostic::new(format!(
                        "the tag `{name}` is of a commit that was made here, and the remote has another of that name"
                    ))
                    .hint("rename it, or set `force` to replace it"));
                }
                _ if is_own => {}
                Some(true) => changes.moved.push(name),
                Some(false) => changes.removed.push(name),
                None => changes.unsure.push(name),
            }
        }
        let is_new =
            |(name, tip): &(&str, &Tip)| here.tag(name).is_none() && is_reached(tip) == Some(true);
        changes.added = remote.below(TAGS).filter(is_new).map(|(name, _)| name).collect();
        Ok(changes)
    }

    pub fn reasons(&self, reach: &Reach<'_>) -> Vec<Change> {
        let all =
            [(Verb::Add, &self.added), (Verb::Move, &self.moved), (Verb::Remove, &self.removed)];
        let describe = |(verb, names): (Verb, &Vec<&str>)| {
            (!names.is_empty()).then(|| verb.the("tag").named(names))
        };
        let rest = matches!(reach, Reach::Unknown(_)).then(|| Verb::Keep.the("tags"));
        let kept =
            self.kept.iter().map(|commit| Verb::Keep.the("commit").to(format!("{KEPT}{commit}")));
        all.into_iter().filter_map(describe).chain(kept).chain(rest).collect()
    }

    /// Input for `git update-ref --stdin`. There may be too many for a command line.
    pub fn edits(&self) -> String {
        let names = self.removed.iter().chain(&self.unsure);
        let kept = self.kept.iter().map(|commit| format!("update {KEPT}{commit} {commit}\n"));
        kept.chain(names.map(|name| format!("delete {TAGS}{name}\n"))).collect()
    }

    /// The reason and the command for the tags that go or stay by the commits that are fetched.
    pub fn once_fetched(&self) -> Option<(Change, String)> {
        let reason = Verb::Remove.the("tag").named(&self.stranded).because(Why::IfFetched);
        let words = quote_all(&self.stranded);
        let command =
            format!("listing=$(git ls-remote --tags origin); remove_reached_tags {words}");
        (!self.stranded.is_empty()).then_some((reason, command))
    }

    /// The command that gets the new and the moved ones, once HEAD is where it belongs.
    pub fn fetch(&self, reach: &Reach<'_>) -> Option<&'static str> {
        match reach {
            Reach::All | Reach::Only(_) if self.added.is_empty() && self.moved.is_empty() => None,
            Reach::All => Some("git fetch -q --no-prune origin '+refs/tags/*:refs/tags/*'"),
            _ => Some("fetch_tags_of_history"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(digit: char) -> String {
        digit.to_string().repeat(40)
    }

    fn tags(all: &[(&str, char)]) -> References {
        let line = |(name, digit): &(&str, char)| format!("{} refs/tags/{name}\n", id(*digit));
        References::parse(&all.iter().map(line).collect::<String>())
    }

    #[test]
    fn a_depth_limits_the_tags_to_its_history() {
        let here = tags(&[("gone", '1'), ("old", '1'), ("stable", '1')]);
        let remote = tags(&[("new", 'a'), ("new^{}", '2'), ("old", '1'), ("stable", '2')]);
        let reasons = |reach: Reach<'_>| {
            Changes::between(&here, &remote, &reach, &Spared::default()).unwrap().reasons(&reach)
        };
        let tag = |verb: Verb, name| verb.the("tag").named([name]);
        let all = [tag(Verb::Add, "new"), tag(Verb::Move, "stable"), tag(Verb::Remove, "gone")];
        assert_eq!(reasons(Reach::All), all);
        let only = reasons(Reach::Only(&[id('2')].into()));
        assert_eq!(only[..2], all[..2]);
        assert_eq!(only[2], Verb::Remove.the("tag").named(["gone", "old"]));
        assert_eq!(reasons(Reach::Unknown(&id('2')))[..3], all);
    }

    #[test]
    fn a_tag_of_a_local_commit_is_neither_removed_nor_replaced() {
        let here = tags(&[("fix", '1')]);
        let spared = Spared { own: [id('1')].into(), ..Spared::default() };
        let (none, other) = (tags(&[]), tags(&[("fix", '2')]));
        let kept = Changes::between(&here, &none, &Reach::All, &spared);
        assert_eq!(kept.unwrap(), Changes::default());
        assert!(Changes::between(&here, &other, &Reach::All, &spared).is_err());
    }
}
