//! What one deploy looks after on one host, and which of that it made. It outlives the runs' entries.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::{Call, Digest, Note, Privacy, Step, Value};
use serde::{Deserialize, Serialize};

use super::change::{After, Entry, PathChange, Shape};
use super::declared::step_key;
use super::keeper::RunsAs;
use super::removals::Removal;
use super::step::standalone;
use crate::HostPath;
use crate::model::{Inverse, Thing};
use crate::operations::server::AuthorizedKey;
use crate::simulate::Prediction;

/// These leave nothing of what a file held.
const WRITE_WHOLE: [&str; 3] = ["files.put", "files.template", "files.download"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ledger {
    pub format: u32,
    #[serde(with = "by_thing")]
    pub things: BTreeMap<Thing, Owned>,
    pub bases: BTreeMap<String, Basis>,
    pub handlers: BTreeMap<String, Call>,
    /// How many [`TreeLine`]s there are, and how many there were when they were last written anew.
    pub tree_lines: (usize, usize),
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removals: Vec<Removal>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Owned {
    pub thing: Thing,
    /// The [`step_key`] of the last step to declare it.
    pub step: String,
    pub runs_as: RunsAs,
    /// What the deploy had been told by then. `None` for a step of a `later` block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<String>,
    /// Those that its steps fire.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub handlers: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub made: bool,
    /// How the deploy last left a path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Entry>,
    /// For what it made, and is no path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removal: Option<Call>,
    /// For an account that it made: a step that has nothing to do for as long as it is that one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_left: Option<Call>,
    /// Its step looks after what is below it, of which [`TreeLine`]s tell.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tree: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

/// The answers that a run of the deploy got, by a digest of each question.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Basis {
    pub answers: BTreeMap<String, Answer>,
    /// A digest of where the project is, if it has no name of its own to tell it from others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// Two bytes notice a change, and are too few to confirm a guess.
    pub sum: u16,
    /// `None` if it is long, or may hold a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

/// A path that a step changed inside its tree. These are kept apart, so that no plan has to read them.
#[derive(Serialize, Deserialize)]
pub struct TreeLine(pub HostPath, pub bool, pub Option<Entry>);

/// A step, as the ledger knows it.
pub struct Declarer<'a> {
    pub step: &'a Step,
    pub runs_as: RunsAs,
    pub basis: Option<&'a str>,
    pub handlers: Vec<&'a Step>,
}

/// What a step is there to keep in being.
fn claims(prediction: &Prediction) -> impl Iterator<Item = Thing> {
    let trace = &prediction.trace;
    let managed = trace.reversal.iter().flat_map(|it| &it.managed).filter(|it| it.1);
    managed.map(|it| it.0.clone()).chain(trace.subjects.iter().cloned().map(Thing::Path))
}

impl Owned {
    /// A key is known to people by its comment.
    pub fn shown(&self) -> String {
        let comment = self.removal.as_ref().and_then(AuthorizedKey::comment_in);
        comment.iter().fold(self.thing.to_string(), |thing, it| format!("{thing} ({it})"))
    }
}

impl Basis {
    /// Whether a deploy that got these answers has learnt nothing that it had not `then`.
    pub fn agrees_with(&self, then: &Basis) -> bool {
        let is_same = |now: &Answer, then: &Answer| {
            now.value
                .as_ref()
                .zip(then.value.as_ref())
                .map_or(now.sum == then.sum, |(now, then)| now == then)
        };
        self.answers.iter().all(|(question, now)| {
            then.answers.get(question).is_some_and(|then| is_same(now, then))
        })
    }
}

impl Ledger {
    pub const FORMAT: u32 = 1;

    /// Gives its key.
    pub fn add_basis(&mut self, basis: &Basis) -> String {
        let key = Digest::of(&serde_json::to_vec(basis).expect("every key is text")).short();
        self.bases.insert(key.clone(), basis.clone());
        key
    }

    /// Whether an apply has something to add to it, though it changes nothing on the host.
    pub fn lacks(&self, predictions: &[Prediction], now: &Basis) -> bool {
        let has_new_question =
            |then: &Basis| now.answers.keys().any(|it| !then.answers.contains_key(it));
        let outdated = BTreeSet::from_iter(
            self.bases.iter().filter(|it| has_new_question(it.1)).map(|it| it.0),
        );
        let is_missing = |thing: Thing| {
            self.things
                .get(&thing)
                .is_none_or(|it| it.basis.as_ref().is_some_and(|it| outdated.contains(it)))
        };
        predictions.iter().flat_map(claims).any(is_missing)
    }

    pub fn secret_paths(&self) -> BTreeSet<HostPath> {
        self.things
            .values()
            .filter(|it| it.secret)
            .filter_map(|it| it.thing.path().cloned())
            .collect()
    }

    /// Notes what a step looks after, whether or not it acts.
    pub fn declare(&mut self, declarer: &Declarer<'_>, prediction: &Prediction) {
        let folders = prediction
            .trace
            .subjects
            .iter()
            .flat_map(|path| path.ancestors().skip(1))
            .map(Thing::Path);
        // A folder that an earlier step made on its way is now this one's too.
        let implied = folders.filter(|it| self.things.get(it).is_some_and(|it| it.made));
        let implied = Vec::from_iter(implied);
        self.claim(declarer, claims(prediction).collect());
        let (trace, is_secret) =
            (&prediction.trace, prediction.forecast.privacy == Privacy::Secret);
        for path in &trace.subjects {
            self.things.entry(Thing::Path(path.clone())).and_modify(|it| {
                it.secret |= is_secret;
                it.is_tree |= trace.is_tree && trace.subjects.last() == Some(path);
            });
        }
        for thing in implied {
            self.things.entry(thing).and_modify(|it| it.basis = declarer.basis.map(String::from));
        }
    }

    fn claim(
        &mut self,
        Declarer { step, runs_as, basis, handlers }: &Declarer<'_>,
        things: Vec<Thing>,
    ) {
        if things.is_empty() {
            return;
        }
        let mut keys = BTreeSet::new();
        for (handler, call) in handlers.iter().filter_map(|it| Some((it, standalone(&it.record)?)))
        {
            keys.insert(step_key(&handler.record));
            self.handlers.insert(step_key(&handler.record), call);
        }
        let (step, basis) = (step_key(&step.record), basis.map(String::from));
        for thing in things {
            let found = Owned {
                thing: thing.clone(),
                step: step.clone(),
                runs_as: runs_as.clone(),
                basis: basis.clone(),
                handlers: keys.clone(),
                made: false,
                state: None,
                removal: None,
                as_left: None,
                is_tree: false,
                secret: false,
            };
            let owned = match self.things.remove(&thing) {
                Some(Owned { made, state, removal, as_left, is_tree, secret, .. }) => {
                    Owned { made, state, removal, as_left, is_tree, secret, ..found }
                }
                None => found,
            };
            self.things.insert(thing, owned);
        }
    }

    /// Notes what a step has changed. Without a `declarer` it is `plan`'s own, and makes nothing the deploy's.
    pub fn book(
        &mut self,
        declarer: Option<&Declarer<'_>>,
        prediction: &Prediction,
        changes: &[PathChange],
    ) -> Vec<TreeLine> {
        let (trace, reversal) = (&prediction.trace, prediction.trace.reversal.as_deref());
        let managed = reversal.map_or(&[][..], |it| &it.managed);
        let homes = Vec::from_iter(
            managed.iter().filter(|it| it.0.noun() == "home").map(|it| HostPath::new(it.0.name())),
        );
        let tree = trace.subjects.last().filter(|_| trace.is_tree);
        let is_in_home =
            |path: &HostPath| homes.iter().any(|home| home == path || path.below(home).is_some());
        let (inner, outer): (Vec<&PathChange>, Vec<_>) =
            (changes.iter().filter(|it| !is_in_home(&it.path)))
                .partition(|it| tree.is_some_and(|tree| it.path.below(tree).is_some()));
        let made = reversal.map_or(&[][..], |it| &it.made);
        if let Some(declarer) = declarer {
            let paths = outer.iter().map(|it| Thing::Path(it.path.clone()));
            self.claim(
                declarer,
                claims(prediction).chain(paths).chain(made.iter().map(|it| it.0.clone())).collect(),
            );
            for (thing, removal) in made {
                self.things
                    .entry(thing.clone())
                    .and_modify(|it| (it.made, it.removal) = (true, Some(removal.clone())));
            }
        }
        reversal.iter().flat_map(|it| &it.inverses).for_each(|it| self.book_account(it));
        // A unit that is stopped, or only restarted, is still there.
        for (thing, _) in
            managed.iter().filter(|(thing, is_present)| !is_present && !is_service(thing))
        {
            self.things.remove(thing);
        }
        // What takes the place of something that was found is no more the deploy's than that was.
        let replaced =
            BTreeSet::from_iter(changes.iter().filter(|it| it.before.is_some()).map(|it| &it.path));
        let is_new = |change: &PathChange| declarer.is_some() && !replaced.contains(&change.path);
        let keeps_content =
            declarer.is_some_and(|it| !WRITE_WHOLE.contains(&it.step.record.kind()));
        outer.iter().for_each(|change| self.book_path(change, is_new(change), keeps_content));
        let ends = BTreeMap::from_iter(outer.iter().map(|it| (&it.path, &it.after)));
        for (path, _) in ends.into_iter().filter(|it| *it.1 == After::Absent) {
            self.disown(path);
        }
        if let Some(owned) = tree
            .filter(|_| !inner.is_empty())
            .and_then(|it| self.things.get_mut(&Thing::Path(it.clone())))
        {
            owned.is_tree = true;
        }
        let line =
            |it: &PathChange| TreeLine(it.path.clone(), is_new(it), it.after.entry().cloned());
        // An undo or a pruning names each path, and no tree.
        let trees = if declarer.is_none() { self.trees() } else { BTreeSet::new() };
        let is_in_tree =
            |it: &&PathChange| it.path.ancestors().skip(1).any(|it| trees.contains(&it));
        let unnamed = outer.into_iter().filter(|it| !trees.is_empty() && is_in_tree(it));
        inner.into_iter().chain(unnamed).map(line).collect()
    }

    /// With those that an undo may bring back.
    fn all(&self) -> impl Iterator<Item = &Owned> {
        self.things.values().chain(self.removals.iter().flat_map(|it| it.things.values()))
    }

    fn trees(&self) -> BTreeSet<&HostPath> {
        self.all().filter(|it| it.is_tree).filter_map(|it| it.thing.path()).collect()
    }

    fn book_account(&mut self, Inverse { thing, as_left, was_absent, .. }: &Inverse) {
        let Some(new) = as_left.clone().filter(|it| it.kind == "server.user") else { return };
        match self.things.get_mut(thing).map(|it| &mut it.as_left) {
            Some(own) if *was_absent => {
                // A user who was given another shell or group since must still lose their access.
                let args = new.args.into_iter().filter(|it| !["shell", "groups"].contains(&&*it.0));
                *own = Some(Call { args: args.collect(), ..new });
            }
            Some(Some(own)) => {
                let known = new.args.into_iter().filter(|(name, _)| own.args.get(name).is_some());
                Vec::from_iter(known).into_iter().for_each(|(name, it)| own.args.insert(name, it));
            }
            _ => {}
        }
    }

    fn book_path(&mut self, change: &PathChange, is_new: bool, keeps_content: bool) {
        let thing = Thing::Path(change.path.clone());
        let Some(owned) = self.things.get_mut(&thing) else { return };
        let [found, left] = [&change.before, &owned.state].map(|it| it.as_ref()?.sha256.as_ref());
        // From now on its digest would vouch for what somebody else has written into it.
        owned.made &= !keeps_content || found.zip(left).is_none_or(|(found, left)| found == left);
        owned.made |= is_new;
        owned.secret |= change.secret;
        owned.state =
            change.after.entry().map(|entry| following(owned.state.take(), entry.clone()));
    }

    /// Whatever comes to be at or below `path` from now on is somebody else's, until a step makes it.
    fn disown(&mut self, path: &HostPath) {
        let below = self.things.range_mut(Thing::Path(path.join(""))..);
        let below =
            below.take_while(|(it, _)| it.path().is_some_and(|it| it.below(path).is_some()));
        below.for_each(|(_, it)| (it.made, it.state) = (false, None));
        self.things.entry(Thing::Path(path.clone())).and_modify(|it| it.made = false);
    }

    /// Forgets what nothing refers to any more.
    pub fn tidy(&mut self) {
        let bases = BTreeSet::from_iter(self.all().filter_map(|it| it.basis.clone()));
        self.bases.retain(|key, _| bases.contains(key));
        let handlers = BTreeSet::from_iter(self.all().flat_map(|it| it.handlers.clone()));
        self.handlers.retain(|key, _| handlers.contains(key));
        self.format = Ledger::FORMAT;
    }

    /// Says of a pending step whether the host has changed, or the deploy. `seen` has the earlier steps' paths.
    pub fn origin(&self, prediction: &Prediction, seen: &mut BTreeSet<HostPath>) -> Vec<Note> {
        let (mut notes, mut is_deploys) = (Vec::new(), false);
        for PathChange { path, before, discards, .. } in PathChange::all_of(prediction) {
            let left = self.things.get(&Thing::Path(path.clone())).and_then(|it| it.state.as_ref());
            let Some(left) = left.filter(|_| seen.insert(path.clone())) else { continue };
            let digests =
                before.as_ref().and_then(|it| it.sha256.as_ref()).zip(left.sha256.as_ref());
            if before.as_ref().is_some_and(|now| now.is_like(left))
                && digests.is_none_or(|(now, left)| now == left)
            {
                is_deploys |= digests.is_some() || !discards;
            } else {
                notes.push(Note::ChangedOnHost {
                    path: (prediction.subject() != Some(&path)).then(|| path.to_string()),
                });
            }
        }
        notes.extend((notes.is_empty() && is_deploys).then_some(Note::ChangedInDeploy));
        notes
    }
}

pub(super) fn is_service(thing: &Thing) -> bool {
    ["unit", "user unit", "service"].contains(&thing.noun())
}

/// A file whose content a step leaves alone keeps its digest.
fn following(old: Option<Entry>, mut new: Entry) -> Entry {
    if new.is == Shape::File && new.sha256.is_none() {
        new.sha256 = old.and_then(|old| old.sha256);
    }
    new
}

impl TreeLine {
    /// The paths that the deploy made, as it last left them.
    pub fn fold(lines: impl IntoIterator<Item = TreeLine>) -> BTreeMap<HostPath, Entry> {
        let (mut made, mut gone) = (BTreeMap::new(), BTreeMap::<HostPath, Entry>::new());
        for TreeLine(path, is_new, entry) in lines {
            let (old, removed) = (made.remove(&path), gone.remove(&path));
            let Some(entry) = entry else {
                gone.extend(old.or(removed).map(|it| (path, it)));
                continue;
            };
            // An undo has brought back the very thing that was removed.
            let is_back = removed.is_some_and(|it| it.is_like(&entry) && it.sha256 == entry.sha256);
            if is_new || is_back || old.is_some() {
                made.insert(path, following(old, entry));
            }
        }
        made
    }
}

/// A list in the file, since a thing is no text.
pub(super) mod by_thing {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(
        things: &BTreeMap<Thing, Owned>,
        output: S,
    ) -> Result<S::Ok, S::Error> {
        output.collect_seq(things.values())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<BTreeMap<Thing, Owned>, D::Error> {
        Ok(Vec::<Owned>::deserialize(input)?.into_iter().map(|it| (it.thing.clone(), it)).collect())
    }
}
