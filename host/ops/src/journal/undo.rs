//! The steps that take a run back.
//!
//! They mirror the run, last step first. Then its handlers fire again. New accounts and packages go
//! only after that, once nothing runs as them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bstr::ByteSlice;
use plan_core::grants::Grantee;
use plan_core::{Call, Diagnostic, Note, Privilege, Value, text};

use super::keeper::{Keeper, options_for, running_as};
use super::paths::{self, Review};
use super::proposal::Proposal;
use super::remark::{Obstacle, Remark};
use super::step::{Ended, StepEntry};
use super::tracks::{self, Tracks};
use crate::model::{Context, Diffs, Host, Inverse, Stop, Thing, Together};
use crate::operations::files::restore::Restored;
use crate::probe::Questions;

/// They may hold what the other steps need, or have processes until those have run.
const GO_LAST: [&str; 4] = ["user", "group", "package", "packages"];

#[derive(Default)]
pub struct Undo {
    pub proposals: Vec<Proposal>,
    /// For each of those: the name of the step that it takes back, and what of that.
    pub subjects: Vec<(String, String)>,
    pub remarks: Vec<Remark>,
}

/// What the host has said of a run's steps.
struct Found {
    /// How each can be run again, if it may.
    ways: Vec<Option<Privilege>>,
    tracks: Tracks,
    review: Review,
    /// The rows that give back a key.
    keys: BTreeMap<usize, Vec<String>>,
}

/// It `resumes` an undo that stopped, maybe with the files back and their handlers still to fire.
pub fn undo(
    context: Context<'_>,
    keeper: &Keeper,
    steps: &[StepEntry],
    modules: &[Arc<Grantee>],
    resumes: bool,
) -> Result<Result<Undo, Diagnostic>, Questions> {
    let steps = Vec::from_iter(steps.iter().filter(|step| step.ended != Some(Ended::NotRun)));
    let found = match keeper.look(context, |host| find(host, keeper, &steps))? {
        Ok(found) => found,
        Err(error) => return Ok(Err(error)),
    };
    let drifted = drifted(context, &steps, &found.ways, modules)?;
    let mut builder = Builder {
        usual: context.privilege,
        keeper,
        modules,
        resumes,
        steps: &steps,
        undo: Undo::default(),
        rows: BTreeMap::new(),
        parts: BTreeMap::new(),
    };
    builder.add_all(found, &drifted);
    Ok(Ok(builder.undo))
}

fn find(host: &mut Host<'_>, keeper: &Keeper, steps: &[&StepEntry]) -> Result<Found, Stop> {
    let (ways, tracks) = together!(
        steps.iter().map(|step| keeper.allows(host, &step.runs_as)).together(),
        tracks::follow(host, steps)
    )?;
    let review = paths::review(host, &tracks)?;
    let mut keys: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    let all = review.rows.iter().flat_map(|(row, paths)| paths.iter().map(move |it| (*row, it)));
    for (row, path) in all
        .map(|(row, it)| Ok(gives_key(host, it)?.then_some((row, &it.path))))
        .readable()?
        .into_iter()
        .flatten()
    {
        keys.entry(row).or_default().push(format!("a key in {path}"));
    }
    Ok(Found { ways, tracks, review, keys })
}

fn gives_key(host: &mut Host<'_>, Restored { path, copy, .. }: &Restored) -> Result<bool, Stop> {
    let Some(copy) = copy.as_ref().filter(|_| path.bytes().contains_str("authorized_keys")) else {
        return Ok(false);
    };
    let mut read = |path: &crate::HostPath| {
        let place = host.paths().child(path.clone())?;
        host.paths().contents_or_empty(&place)
    };
    let (old, now) = together!(read(copy), read(path))?;
    let now = BTreeSet::from_iter(now.lines().map(<[u8]>::trim_ascii));
    Ok(old
        .lines()
        .map(<[u8]>::trim_ascii)
        .any(|key| !key.is_empty() && key[0] != b'#' && !now.contains(key)))
}

/// The inverses, by step and index, whose thing is neither as the run left it nor as it found it.
fn drifted(
    context: Context<'_>,
    steps: &[&StepEntry],
    ways: &[Option<Privilege>],
    modules: &[Arc<Grantee>],
) -> Result<BTreeSet<(usize, usize)>, Questions> {
    let (mut questions, mut drifted, mut vouched) =
        (Questions::new(), BTreeSet::new(), BTreeSet::new());
    for (index, (step, way)) in steps.iter().zip(ways).enumerate().rev() {
        let (Some(way), Ok(origin)) = (way, step.origin(modules)) else { continue };
        let mut is_idle = |call: &Call| {
            let proposal =
                Proposal { origin: origin.clone(), ..Proposal::new(String::new(), call.clone()) };
            proposal
                .has_nothing_to_do(Context { privilege: way, diffs: Diffs::None, ..context })
                .unwrap_or_else(|more| {
                    crate::probe::add_questions(&mut questions, more);
                    false
                })
        };
        for (at, inverse @ Inverse { thing, back, as_left, .. }) in
            step.inverses.iter().enumerate().rev()
        {
            // A later step of the run may have changed it further.
            let is_as_left = match as_left {
                Some(new) if inverse.was_absent && new.kind == "server.user" => {
                    states_of_user(thing, new, &steps[index + 1..]).iter().any(&mut is_idle)
                }
                _ => vouched.contains(thing) || as_left.as_ref().is_none_or(&mut is_idle),
            };
            if is_as_left {
                vouched.insert(thing);
            } else if !back.iter().all(&mut is_idle) {
                drifted.insert((index, at));
            }
        }
    }
    if questions.is_empty() { Ok(drifted) } else { Err(questions) }
}

/// A new account may have been given the id that an `earlier` step freed, and must go before that is taken back.
fn may_hold_freed_id(new: &Inverse, earlier: &[&StepEntry]) -> bool {
    let ids: &[&str] = match new.thing.noun() {
        "user" => &["uid", "gid"],
        "group" => &["gid"],
        _ => return false,
    };
    let mut calls = earlier.iter().flat_map(|it| &it.inverses).flat_map(|it| &it.back);
    calls.any(|call| ids.iter().any(|id| matches!(call.args.get(id), Some(Value::Int(_)))))
}

/// A new user after each of the `later` steps that changed it, since a run that failed may have left any. Newest first.
fn states_of_user(user: &Thing, new: &Call, later: &[&StepEntry]) -> Vec<Call> {
    let mut states = vec![new.clone()];
    for Inverse { thing, as_left, was_absent, .. } in later.iter().flat_map(|it| &it.inverses) {
        let (Some(change), mut state) = (as_left, states[0].clone()) else { continue };
        let removes = change.args.get("present") == Some(&Value::Bool(false));
        if thing == user && (removes || *was_absent) {
            state = change.clone();
        } else if thing == user {
            change.args.iter().for_each(|(name, value)| state.args.insert(name, value.clone()));
        } else if let Some(Value::List(mut groups)) = state.args.remove("groups")
            && removes
            && ["group", "user"].contains(&thing.noun())
        {
            // `userdel` takes the group of the user's name along.
            groups.retain(|it| it.as_text() != Some(&thing.name()));
            state.args.insert("groups", Value::List(groups));
        } else {
            continue;
        }
        states.insert(0, state);
    }
    states
}

struct Builder<'a> {
    usual: &'a Privilege,
    keeper: &'a Keeper,
    modules: &'a [Arc<Grantee>],
    resumes: bool,
    steps: &'a [&'a StepEntry],
    undo: Undo,
    /// The proposals that take back something of the step at each position, or run it again.
    rows: BTreeMap<usize, BTreeSet<usize>>,
    /// By the index of each step: its proposals but for handlers, and what each is about if that is no paths.
    parts: BTreeMap<usize, Vec<(usize, Option<String>)>>,
}

impl Builder<'_> {
    fn add_all(
        &mut self,
        Found { ways, tracks, mut review, mut keys }: Found,
        drifted: &BTreeSet<(usize, usize)>,
    ) {
        for (path, why) in std::mem::take(&mut review.left) {
            self.leave(tracks[&path].steps[0], path.to_string(), why);
        }
        // What the run has made goes, whatever later steps did to it.
        let mut firsts: BTreeMap<&Thing, (usize, usize, bool)> = BTreeMap::new();
        let steps = self.steps;
        for (index, step) in steps.iter().enumerate() {
            for (at, inverse) in step.inverses.iter().enumerate() {
                firsts.entry(&inverse.thing).or_insert((index, at, inverse.was_absent));
            }
        }
        let mut last = Vec::new();
        for (index, way) in ways.iter().enumerate().rev() {
            let Some(way) = way else {
                self.leave(index, String::new(), Obstacle::NeedsRoot);
                continue;
            };
            for (at, inverse) in steps[index].inverses.iter().enumerate().rev() {
                let (first, first_at, is_new) = firsts[&inverse.thing];
                if is_new && (first, first_at) != (index, at) {
                    continue;
                } else if drifted.contains(&(index, at)) {
                    self.leave(index, inverse.thing.to_string(), Obstacle::Drift);
                } else if is_new
                    && GO_LAST.contains(&inverse.thing.noun())
                    && !may_hold_freed_id(inverse, &steps[..index])
                {
                    last.push((index, way, inverse));
                } else {
                    self.add_inverse(index, way, inverse);
                }
            }
            // After those, which may edit the same files, so that each ends with its very bytes.
            if let Some(paths) = review.rows.remove(&index) {
                self.add_paths(index, way, paths, &tracks, keys.remove(&index).unwrap_or_default());
            }
        }
        self.add_handlers(&ways);
        last.into_iter().for_each(|(index, way, inverse)| self.add_inverse(index, way, inverse));
        // The rows of one step are told apart.
        for (at, what) in self.parts.values().filter(|it| it.len() > 1).flatten() {
            let name = self.undo.proposals[*at].call.name.as_mut();
            name.zip(what.as_ref()).into_iter().for_each(|(name, it)| *name += &format!(" ({it})"));
        }
    }

    fn leave(&mut self, index: usize, what: String, why: Obstacle) {
        let remark = Remark::NotUndone { step: self.steps[index].name.clone(), what, why };
        // A step that was tried again has several entries.
        if self.undo.remarks.last() != Some(&remark) {
            self.undo.remarks.push(remark);
        }
    }

    fn add(
        &mut self,
        index: usize,
        verb: &str,
        way: &Privilege,
        call: Call,
        what: String,
    ) -> &mut Proposal {
        let (StepEntry { name, position, .. }, at) = (self.steps[index], self.undo.proposals.len());
        let name = match verb {
            "undo" if let Some(undone) = name.strip_prefix("undo: ") => format!("redo: {undone}"),
            _ => format!(
                "{verb}: {}",
                name.trim_start_matches("redo: ").trim_start_matches("again: ")
            ),
        };
        self.rows.entry(*position).or_default().insert(at);
        self.undo.subjects.push((self.steps[index].name.clone(), what));
        self.undo.proposals.push(Proposal::new(name, running_as(call, way, self.usual)));
        &mut self.undo.proposals[at]
    }

    fn add_paths(
        &mut self,
        index: usize,
        way: &Privilege,
        paths: Vec<Restored>,
        tracks: &Tracks,
        keys: Vec<String>,
    ) {
        let (way, at) = (self.keeper.for_paths(way.clone()), self.undo.proposals.len());
        let own = Vec::from_iter(paths.iter().map(|it| &tracks[&it.path]));
        for step in own.iter().flat_map(|track| &track.steps) {
            self.rows.entry(self.steps[*step].position).or_default().insert(at);
        }
        let what = text::list(&Vec::from_iter(paths.iter().map(|it| it.path.to_string())), 3);
        let reader =
            (way != self.keeper.privilege).then(|| options_for(&self.keeper.privilege, self.usual));
        let mut call = paths::step(paths, reader);
        self.parts.entry(index).or_default().push((at, None));
        if own.iter().any(|track| track.shared) {
            call.options.insert("update_hard_links", true);
        }
        self.add(index, "undo", &way, call, what).notes =
            keys.into_iter().map(|what| Note::GivesAccessBack { what }).collect();
    }

    fn add_inverse(
        &mut self,
        index: usize,
        way: &Privilege,
        Inverse { thing, back, gives_access, .. }: &Inverse,
    ) {
        for (number, call) in (1..).zip(back) {
            let says_so = *gives_access && number == back.len();
            let origin = self.steps[index].origin(self.modules);
            let noun = call.kind.rsplit('.').next().unwrap_or_default();
            let part = match call.args.get(noun).and_then(Value::as_text) {
                _ if back.len() == 1 => thing.to_string(),
                Some(name) => Thing::named(noun, name).to_string(),
                None => format!("{thing}, {number} of {}", back.len()),
            };
            self.parts.entry(index).or_default().push((self.undo.proposals.len(), Some(part)));
            let proposal = self.add(index, "undo", way, call.clone(), thing.to_string());
            proposal
                .notes
                .extend(says_so.then(|| Note::GivesAccessBack { what: thing.to_string() }));
            (proposal.obstacle, proposal.origin) = (origin.clone().err(), origin.ok().flatten());
        }
    }

    /// Also lists what is neither taken back nor run again.
    fn add_handlers(&mut self, ways: &[Option<Privilege>]) {
        let steps = self.steps;
        // The undo stops or starts these, and so needs no restart.
        let is_switched = |it: &&Inverse| {
            it.back.iter().any(|call| call.args.get("boot_only") != Some(&Value::Bool(true)))
        };
        let switched = BTreeSet::from_iter(
            steps.iter().flat_map(|it| &it.inverses).filter(is_switched).map(|it| &it.thing),
        );
        let mut fired = BTreeSet::new();
        for (index, (step, way)) in steps.iter().zip(ways).enumerate() {
            let Some(way) = way else { continue };
            // A restart with no condition is for all that came before it.
            let of_triggers = |(position, _): &(&usize, _)| match step.triggers.is_empty() {
                true => **position < step.position,
                false => step.triggers.contains(position),
            };
            match &step.again {
                Some(again) if again.service.as_ref().is_some_and(|it| switched.contains(it)) => {}
                Some(again)
                    if let after = BTreeSet::from_iter(
                        self.rows.iter().filter(of_triggers).flat_map(|it| it.1).copied(),
                    ) && (self.resumes || !after.is_empty()) =>
                {
                    if !fired.insert(step.position) {
                        continue;
                    }
                    let after = (!self.resumes).then(|| after.into_iter().collect());
                    self.add(index, "again", way, again.call.clone(), String::new()).after = after;
                }
                _ if step.is_opaque && step.ended != Some(Ended::Unchanged) => {
                    self.leave(index, String::new(), Obstacle::Command);
                }
                _ => {}
            }
            step.lasting.iter().for_each(|what| self.leave(index, what.clone(), Obstacle::Lasting));
        }
    }
}
