//! What becomes of the things that a deploy no longer declares.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::{Call, Diagnostic, Map, Privilege, Step, Value};

use super::change::{After, Entry, Shape};
use super::declared::{Declared, step_key};
use super::keeper::{Keeper, running_as};
use super::ledger::{Ledger, Owned};
use super::paths;
use super::proposal::{Admitted, Proposal};
use super::remark::{Fate, Obstacle};
use super::step::standalone;
use super::tracks::{Track, Tracks};
use crate::HostPath;
use crate::model::{Context, Follow, Host, Prefetch, Stop, Thing, Together, call};
use crate::operations::files::restore::Restored;
use crate::probe::{Questions, add_questions};

/// Where a file makes a unit of the system's manager.
pub(super) const UNIT_FOLDER: &str = "/etc/systemd/system";
const STARTABLE: [&str; 6] = [".service", ".timer", ".socket", ".path", ".mount", ".automount"];

#[derive(Default)]
pub struct Leftovers {
    /// What is not here is gone from the host already.
    pub fates: BTreeMap<Thing, Fate>,
    /// They remove those that are removable.
    pub proposals: Vec<Proposal>,
    /// What each of those removes, by its index.
    removed: BTreeMap<usize, Vec<Thing>>,
    /// How the deploy left the account that each removes.
    accounts: BTreeMap<usize, Call>,
}

pub struct Dropped<'a> {
    pub ledger: &'a Ledger,
    pub things: &'a [&'a Owned],
    /// What the deploy has made inside trees.
    pub in_trees: &'a BTreeMap<HostPath, Entry>,
    /// What other deploys look after.
    pub shared: &'a Declared,
    pub declared: &'a Declared,
    pub steps: &'a [Step],
}

pub fn leftovers(
    context: Context<'_>,
    keeper: &Keeper,
    dropped: &Dropped<'_>,
) -> Result<Result<Leftovers, Diagnostic>, Questions> {
    let mut found = keeper.look(context, |host| {
        let mut pruner =
            Pruner { usual: context.privilege, keeper, dropped, found: Leftovers::default() };
        pruner.add_all(host)?;
        Ok(pruner.found)
    })?;
    if let Ok(found) = &mut found {
        found.leave_others_accounts(context)?;
    }
    Ok(found)
}

impl Leftovers {
    /// Somebody may have made another of the same name since.
    fn leave_others_accounts(&mut self, context: Context<'_>) -> Result<(), Questions> {
        let mut questions = Questions::new();
        for (index, as_left) in &self.accounts {
            let removal = &mut self.proposals[*index];
            let check = Call { options: removal.call.options.clone(), ..as_left.clone() };
            let idle = [&Proposal::new(String::new(), check), removal]
                .map(|it| it.has_nothing_to_do(context));
            if matches!(idle, [Ok(false), Ok(false)]) {
                removal.obstacle = Some(Obstacle::Drift);
            }
            idle.into_iter()
                .filter_map(Result::err)
                .for_each(|it| add_questions(&mut questions, it));
        }
        if questions.is_empty() { Ok(()) } else { Err(questions) }
    }

    /// Takes in how the proposals have fared in their check.
    pub fn settle(&mut self, Admitted { positions, refused, predictions, .. }: &Admitted) {
        for (index, things) in &self.removed {
            let is_gone = positions
                .get(index)
                .and_then(|at| predictions.get(*at))
                .is_some_and(|it| !it.may_act());
            for thing in things {
                match refused.get(index) {
                    Some(why) => drop(self.fates.insert(thing.clone(), Fate::Kept(why.clone()))),
                    None if is_gone => drop(self.fates.remove(thing)),
                    None => {}
                }
            }
        }
    }
}

struct Pruner<'a> {
    usual: &'a Privilege,
    keeper: &'a Keeper,
    dropped: &'a Dropped<'a>,
    found: Leftovers,
}

impl Pruner<'_> {
    fn add_all(&mut self, host: &mut Host<'_>) -> Result<(), Stop> {
        let Dropped { things, shared, .. } = self.dropped;
        let (ways, present) = together!(
            things.iter().map(|it| self.keeper.allows(host, &it.runs_as)).together(),
            things.iter().map(|it| is_there(host, &it.thing)).together()
        )?;
        let mut own = Vec::new();
        for ((&owned, way), _) in things.iter().zip(ways).zip(present).filter(|it| it.1) {
            let fate = match way {
                _ if shared.covers_thing(&owned.thing) => Fate::Kept(Obstacle::Shared),
                _ if !owned.made && !owned.is_tree => Fate::Unmanaged,
                None => Fate::Kept(Obstacle::NeedsRoot),
                Some(way) => {
                    own.push((owned, way));
                    continue;
                }
            };
            self.found.fates.insert(owned.thing.clone(), fate);
        }
        let (of_paths, mut named): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|it| it.0.thing.path().is_some());
        // What may use another goes before it.
        let rank = |owned: &Owned| {
            ["user", "group", "package"].iter().position(|noun| owned.thing.noun() == *noun)
        };
        named.sort_by_key(|it| rank(it.0));
        let (early, late) = named.split_at(named.partition_point(|it| rank(it.0).is_none()));
        early.iter().for_each(|(owned, way)| self.add_named(owned, way));
        self.add_paths(host, &of_paths)?;
        self.add_handlers(&[&of_paths, early].concat());
        late.iter().for_each(|(owned, way)| self.add_named(owned, way));
        Ok(())
    }

    fn add(&mut self, name: String, call: Call, way: &Privilege, things: Vec<Thing>) -> usize {
        let index = self.found.proposals.len();
        self.found.proposals.push(Proposal::new(name, running_as(call, way, self.usual)));
        self.found.fates.extend(things.iter().map(|thing| (thing.clone(), Fate::Removable)));
        self.found.removed.insert(index, things);
        index
    }

    fn add_named(&mut self, Owned { thing, removal, as_left, .. }: &Owned, way: &Privilege) {
        match removal {
            Some(removal) => {
                let index =
                    self.add(format!("prune {thing}"), removal.clone(), way, vec![thing.clone()]);
                self.found.accounts.extend(as_left.clone().map(|it| (index, it)));
            }
            None => drop(self.found.fates.insert(thing.clone(), Fate::Unmanaged)),
        }
    }

    /// Each that the deploy made is taken back to nothing, as an undo would take it.
    fn add_paths(&mut self, host: &mut Host<'_>, own: &[(&Owned, Privilege)]) -> Result<(), Stop> {
        let Dropped { in_trees, declared, shared, .. } = self.dropped;
        let mut tracks = Tracks::new();
        for (row, (owned, _)) in own.iter().enumerate() {
            let Some(path) = owned.thing.path() else { continue };
            let is_free = |path: &HostPath| {
                let thing = Thing::Path(path.clone());
                !declared.covers_thing(&thing) && !shared.covers_thing(&thing)
            };
            let inside =
                crate::model::below(in_trees, path).filter(|it| owned.is_tree && is_free(it.0));
            let itself = owned.state.as_ref().filter(|_| owned.made).map(|state| (path, state));
            for (path, state) in itself.into_iter().chain(inside) {
                let afters = vec![After::Present(state.clone())];
                tracks.insert(
                    path.clone(),
                    Track { afters, steps: vec![row], secret: owned.secret, ..Track::new(None) },
                );
            }
            self.found.fates.insert(owned.thing.clone(), Fate::Unmanaged);
        }
        let review = paths::review(host, &tracks)?;
        let units = Vec::from_iter(review.rows.iter().flat_map(|(row, paths)| {
            paths.iter().filter_map(|it| Some((unit_of(&it.path, &tracks)?, &own[*row].1)))
        }));
        for (unit, way) in &units {
            let off =
                Map::new().with("service", &**unit).with("running", false).with("enabled", false);
            self.add(
                format!("prune the unit {unit}"),
                call("systemd.service", off),
                way,
                Vec::new(),
            );
        }
        let mut rows = Vec::new();
        for (row, paths) in review.rows.into_iter().rev() {
            let (owned, way) = &own[row];
            let is_listed = |it: &Thing| self.found.fates.contains_key(it);
            let things = paths
                .iter()
                .map(|Restored { path, .. }| Thing::Path(path.clone()))
                .filter(is_listed);
            let mut things = BTreeSet::from_iter(things);
            things.extend(owned.is_tree.then(|| owned.thing.clone()));
            let way = self.keeper.for_paths(way.clone());
            rows.push(self.add(
                format!("prune {}", owned.thing),
                paths::step(paths, None),
                &way,
                things.into_iter().collect(),
            ));
        }
        if let Some((_, way)) = units.first() {
            let at = self.add(
                "reload systemd".into(),
                call("systemd.daemon_reload", Map::new()),
                way,
                Vec::new(),
            );
            self.found.proposals[at].after = Some(rows);
        }
        for (Owned { thing, made, .. }, _) in own.iter().filter(|it| it.0.is_tree) {
            let stays = !made || review.left.iter().any(|it| Some(&it.0) == thing.path());
            let fate =
                self.found.fates.get_mut(thing).filter(|it| **it == Fate::Removable && stays);
            fate.into_iter().for_each(|fate| *fate = Fate::PartlyRemovable);
        }
        for (path, why) in review.left {
            let fate = self.found.fates.get_mut(&Thing::Path(path));
            let fate = fate.filter(|it| !matches!(it, Fate::Removable | Fate::PartlyRemovable));
            fate.into_iter().for_each(|fate| *fate = Fate::Kept(why.clone()));
        }
        Ok(())
    }

    /// Those that the deploy still has fire as they are now. Of the others, only a service's do.
    fn add_handlers(&mut self, own: &[(&Owned, Privilege)]) {
        let Dropped { ledger, steps, .. } = self.dropped;
        let mut triggers: BTreeMap<&String, (Vec<usize>, &Privilege)> = BTreeMap::new();
        for (index, things) in &self.found.removed {
            for (owned, way) in
                own.iter().filter(|it| !it.0.handlers.is_empty() && things.contains(&it.0.thing))
            {
                owned.handlers.iter().for_each(|key| {
                    triggers.entry(key).or_insert((Vec::new(), way)).0.push(*index)
                });
            }
        }
        let mut fired = Vec::new();
        for step in steps.iter().filter(|step| step.when.is_some() && step.record.on().is_none()) {
            if let Some((after, _)) = triggers.remove(&step_key(&step.record)) {
                fired.extend(
                    standalone(&step.record)
                        .map(|call| (step.record.label().to_owned(), call, after)),
                );
            }
        }
        for (key, (after, _)) in triggers {
            let acts = |call: &&Call| {
                ["restarted", "reloaded"]
                    .iter()
                    .any(|it| call.args.get(it) == Some(&Value::Bool(true)))
            };
            if let Some(call) =
                ledger.handlers.get(key).filter(|it| it.kind.ends_with(".service")).filter(acts)
            {
                let name = call.args.get("service").and_then(Value::as_text).unwrap_or_default();
                let name = call.name.clone().unwrap_or_else(|| format!("{} {name}", call.kind));
                fired.push((
                    name,
                    Call { args: call.args.clone().with("if_running", true), ..call.clone() },
                    after,
                ));
            }
        }
        for (name, call, after) in fired {
            self.found.proposals.push(Proposal {
                after: Some(after),
                ..Proposal::new(format!("again: {name}"), call)
            });
        }
    }
}

/// Only its removal's check can tell that of what is no path.
fn is_there(host: &mut Host<'_>, thing: &Thing) -> Result<bool, Stop> {
    let Some(path) = thing.path() else { return Ok(true) };
    match host.paths().locate(path, Follow::No, Prefetch::Digest) {
        Err(Stop::Error(_)) => Ok(true),
        place => place.map(|place| place.node.is_some() && place.path == *path),
    }
}

/// A unit would run on after its file was gone.
fn unit_of(path: &HostPath, tracks: &Tracks) -> Option<String> {
    let name = str::from_utf8(path.below(&HostPath::new(UNIT_FOLDER))?).ok()?;
    let is_file = tracks[path].afters[0].entry()?.is == Shape::File;
    let can_run = !name.contains(['/', '@']) && STARTABLE.iter().any(|end| name.ends_with(end));
    (is_file && can_run).then(|| name.to_owned())
}
