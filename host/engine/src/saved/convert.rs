//! Between a plan and its saved form. What is read back is checked, so no file can cause a panic.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::hash::Hash;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;
use std::time::SystemTime;

use indexmap::IndexSet;
use plan_core::grants::{Grantee, Grants, Origin};
use plan_core::{
    Condition, Detail, Diagnostic, Diff, DiffBody, Forecast, Frame, Member, Privacy, Record, Row,
    Sequencer, Source, Step, Target, Test, Variant, Verdict,
};
use plan_ops::model::{FileType, Fingerprint, PathState, Permissions};
use plan_ops::{Blobs, HostPath, registry, stored_digests};
use plan_sandbox::Level;

use super::{access, wire};
use crate::plan::once;
use crate::sync::lock;
use crate::{Failure, HostPlan, Message, Plan, Rollout, Site, Store};

/// Numbers distinct values in the order in which they are first seen.
fn number<T: Eq + Hash>(table: &mut IndexSet<T>, value: T) -> u32 {
    table.insert_full(value).0 as u32
}

pub fn to_wire(plan: &Plan) -> Result<wire::Body, Diagnostic> {
    let (mut records, mut sources, mut details) =
        (IndexSet::new(), IndexSet::new(), IndexSet::new());
    let (mut origins, mut steps, mut hosts) = (IndexSet::new(), IndexSet::new(), Vec::new());
    for host in &plan.hosts {
        let own =
            host.entries.iter().zip(host.forecasts.iter()).map(|(entry, forecast)| wire::Step {
                record: number(&mut records, &*entry.record),
                source: number(&mut sources, &*entry.source),
                when: entry.when.as_deref().map(condition_to_wire),
                origin: entry.origin.as_deref().map(|origin| number(&mut origins, origin)),
                runs_elsewhere: !entry.runs_here(),
                verdict: match forecast.verdict {
                    Verdict::Unchanged => wire::Verdict::Unchanged,
                    Verdict::Change => wire::Verdict::Change,
                    Verdict::Conditional => wire::Verdict::Conditional,
                },
                privacy: match forecast.privacy {
                    Privacy::Public => wire::Privacy::Public,
                    Privacy::Private => wire::Privacy::Private,
                    Privacy::Secret => wire::Privacy::Secret,
                },
                runs_command: forecast.runs_command,
                volatile: forecast.volatile,
                cancelled: forecast.cancelled,
                detail: forecast.detail.as_deref().map(|detail| number(&mut details, detail)),
            });
        hosts.push(host_to_wire(host, own.map(|step| number(&mut steps, step)).collect()));
    }
    let mut digests = BTreeSet::new();
    for record in &records {
        digests.extend(stored_digests(record, &*plan.store)?);
    }
    let step = |step: &Variant| wire::Variant {
        occurrence: step.occurrence,
        hosts: step.members.iter().map(|member| member.host).collect(),
    };
    let frames = |source: &Source| {
        source
            .0
            .iter()
            .cloned()
            .map(|Frame { file, line, column }| wire::Frame { file, line, column })
            .collect()
    };
    let private = lock(&plan.store.private).clone().into_iter();
    Ok(wire::Body {
        version: plan.version.clone(),
        project: plan.site.name.clone(),
        root: plan.site.root.clone().into_os_string().into_vec().into(),
        downloads: plan.site.downloads.clone().into_os_string().into_vec().into(),
        now: plan.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
        offline: plan.offline,
        records: records.into_iter().map(|record| record.bytes().into()).collect(),
        sources: sources.into_iter().map(frames).collect(),
        details: details.into_iter().map(detail_to_wire).collect(),
        origins: origins.into_iter().map(origin_to_wire).collect(),
        steps: steps.into_iter().collect(),
        private_sources: private
            .map(|(sha256, subject)| wire::PrivateSource { sha256, subject })
            .collect(),
        hosts,
        rows: plan.rows.iter().map(|row| row.steps.iter().map(step).collect()).collect(),
        batch_sizes: plan.rollout.batch_sizes.clone(),
        max_failures: plan.rollout.max_failures,
        blobs: digests
            .into_iter()
            .map(|sha256| Ok(wire::Blob { sha256, length: plan.store.size(sha256)? }))
            .collect::<Result<_, Diagnostic>>()?,
    })
}

/// The deploy's plain log lines are left out: they may quote facts, and so a host's files.
fn host_to_wire(host: &HostPlan, steps: Vec<u32>) -> wire::Host {
    let warnings = host.messages.iter().filter(|message| message.level == Level::Warning);
    let problem =
        |Diagnostic { message, place, notes, hint }| wire::Problem { message, place, notes, hint };
    let precondition = |(path, found): (&HostPath, &Fingerprint)| wire::Precondition {
        path: path.bytes().into(),
        state: state_to_wire(found.state.clone()),
        content: found.content.clone(),
    };
    wire::Host {
        name: host.name.clone(),
        access: host.access.as_deref().map(access::to_wire),
        steps,
        failed_step: host.failure.as_ref().and_then(|failure| failure.step.clone()),
        error: host.failure.as_ref().map(|failure| problem(failure.error.clone())),
        warnings: warnings.map(|message| problem(message.text.clone())).collect(),
        guesses: (host.entries.iter().enumerate())
            .filter_map(|(at, entry)| Some((at, *host.guesses.get(&entry.id())?)))
            .collect(),
        preconditions: host.preconditions.iter().map(precondition).collect(),
        notes: host.notes.clone(),
        serial: host.serial.clone(),
    }
}

fn state_to_wire(state: PathState) -> wire::State {
    let (kind, permissions) = match state {
        PathState::Absent => return wire::State::Absent,
        PathState::Link(target) => return wire::State::Link(target.bytes().into()),
        PathState::Entry(FileType::File, it) => (wire::State::File as fn(_) -> _, it),
        PathState::Entry(FileType::Directory, it) => (wire::State::Directory as _, it),
        PathState::Entry(_, it) => (wire::State::Special as _, it),
    };
    kind(permissions.map(|Permissions { mode, user, group }| wire::Permissions {
        mode,
        user,
        group,
    }))
}

fn state_from_wire(state: wire::State) -> PathState {
    let (kind, permissions) = match state {
        wire::State::Absent => return PathState::Absent,
        wire::State::Link(target) => return PathState::Link(HostPath::new(target)),
        wire::State::File(it) => (FileType::File, it),
        wire::State::Directory(it) => (FileType::Directory, it),
        wire::State::Special(it) => (FileType::Special, it),
    };
    PathState::Entry(
        kind,
        permissions.map(|wire::Permissions { mode, user, group }| Permissions {
            mode,
            user,
            group,
        }),
    )
}

fn condition_to_wire(condition: &Condition) -> wire::Condition {
    match condition {
        Condition::Step(Test::Changed, step) => wire::Condition::Changed(*step),
        Condition::Step(Test::Succeeded, step) => wire::Condition::Succeeded(*step),
        Condition::Step(Test::Failed, step) => wire::Condition::Failed(*step),
        Condition::Any(parts) => {
            wire::Condition::Any(parts.iter().map(condition_to_wire).collect())
        }
        Condition::All(parts) => {
            wire::Condition::All(parts.iter().map(condition_to_wire).collect())
        }
        Condition::Not(inner) => wire::Condition::Not(condition_to_wire(inner).into()),
    }
}

fn condition_from_wire(condition: &wire::Condition) -> Condition {
    match condition {
        wire::Condition::Changed(step) => Condition::Step(Test::Changed, *step),
        wire::Condition::Succeeded(step) => Condition::Step(Test::Succeeded, *step),
        wire::Condition::Failed(step) => Condition::Step(Test::Failed, *step),
        wire::Condition::Any(parts) => {
            Condition::Any(parts.iter().map(condition_from_wire).collect())
        }
        wire::Condition::All(parts) => {
            Condition::All(parts.iter().map(condition_from_wire).collect())
        }
        wire::Condition::Not(inner) => Condition::Not(condition_from_wire(inner).into()),
    }
}

fn detail_to_wire(detail: &Detail) -> wire::Detail {
    let body = |diff: &Diff| match &diff.body {
        DiffBody::Secret => wire::DiffBody::Secret,
        _ if diff.private => wire::DiffBody::Private,
        DiffBody::Withheld => wire::DiffBody::Private,
        DiffBody::Hunks(hunks) => wire::DiffBody::Hunks(hunks.clone()),
        DiffBody::Binary => wire::DiffBody::Binary,
        DiffBody::TooLarge => wire::DiffBody::TooLarge,
    };
    wire::Detail {
        reasons: detail.reasons.clone(),
        diffs: detail
            .diffs
            .iter()
            .map(|diff| wire::Diff { path: diff.path.clone(), body: body(diff) })
            .collect(),
    }
}

fn origin_to_wire(origin: &Origin) -> Vec<wire::Module> {
    let module = |module: &Arc<Grantee>| wire::Module {
        name: module.name.clone(),
        place: module.place.clone(),
        requested: module.requested.to_map(),
        allowed: module.allowed.to_map(),
    };
    origin.0.iter().map(module).collect()
}

fn origin_from_wire(modules: Vec<wire::Module>) -> Result<Arc<Origin>, Diagnostic> {
    let module = |wire::Module { name, place, requested, allowed }| {
        let (requested, allowed) = (Grants::from_map(requested)?, Grants::from_map(allowed)?);
        Ok(Arc::new(Grantee { name, place, requested, allowed }))
    };
    modules.into_iter().map(module).collect::<Result<_, _>>().map(Origin).map(Arc::new)
}

struct Tables {
    origins: Vec<Arc<Origin>>,
    records: Vec<Arc<Record>>,
    sources: Vec<Arc<Source>>,
    details: Vec<Arc<Detail>>,
    steps: Vec<wire::Step>,
}

/// An error without a diagnostic means that the parts do not fit together.
pub fn from_wire(body: wire::Body, store: Store) -> Result<Plan, Option<Diagnostic>> {
    let source = |frames: Vec<wire::Frame>| {
        Source(
            frames
                .into_iter()
                .map(|wire::Frame { file, line, column }| Frame { file, line, column })
                .collect(),
        )
    };
    let tables = Tables {
        origins: body.origins.into_iter().map(origin_from_wire).collect::<Result<_, _>>()?,
        records: body
            .records
            .into_iter()
            .map(|bytes| {
                Ok(registry::restore(postcard::from_bytes(&bytes).map_err(|_| None)?)?.into())
            })
            .collect::<Result<_, Option<Diagnostic>>>()?,
        steps: body.steps,
        sources: body.sources.into_iter().map(source).map(Arc::new).collect(),
        details: body.details.into_iter().map(detail_from_wire).map(Arc::new).collect(),
    };
    let mut sequencer = Sequencer::default();
    let mut hosts: Vec<HostPlan> = body
        .hosts
        .into_iter()
        .map(|host| host_from_wire(host, &tables, &mut sequencer))
        .collect::<Result<_, _>>()?;
    name_targets(&mut hosts);
    let rows = rows_from_wire(body.rows, &hosts).ok_or(None)?;
    let rollout = Rollout { batch_sizes: body.batch_sizes, max_failures: body.max_failures };
    let changing = hosts.iter().filter(|host| host.has_pending()).count();
    // A host that failed while planning keeps its place in a batch, but did not in 0.1.0.
    let failed = hosts.iter().filter(|host| host.failure.is_some()).count();
    let sum = rollout.batch_sizes.iter().try_fold(0, |sum: usize, &size| sum.checked_add(size));
    if sum != Some(changing) && sum != Some(changing + failed) && !rollout.batch_sizes.is_empty() {
        return Err(None);
    }
    let now = SystemTime::UNIX_EPOCH.checked_add(body.now).ok_or(None)?;
    let site = Site {
        name: body.project,
        root: OsString::from_vec(body.root.into()).into(),
        downloads: OsString::from_vec(body.downloads.into()).into(),
    };
    lock(&store.private).extend(body.private_sources.into_iter().map(|it| (it.sha256, it.subject)));
    Ok(Plan {
        version: body.version,
        site,
        now,
        offline: body.offline,
        hosts,
        rows,
        rollout,
        store: Arc::new(store),
        saved_as: None,
    })
}

/// A step that runs elsewhere falls to the earlier host that has it, if there is one.
fn name_targets(hosts: &mut [HostPlan]) {
    let mut holders: HashMap<once::Key, Target> = HashMap::new();
    for host in hosts {
        for (position, key) in once::keys(&host.entries) {
            let entry = &mut host.entries[position];
            if let Some(target) = holders.get(&key).filter(|_| !entry.runs_here()) {
                entry.hand_over(target.clone());
            }
        }
        host.held_once().for_each(|(key, target)| _ = holders.entry(key).or_insert(target));
    }
}

fn host_from_wire(
    host: wire::Host,
    tables: &Tables,
    sequencer: &mut Sequencer,
) -> Result<HostPlan, Option<Diagnostic>> {
    sequencer.start_host();
    let step = |(position, &index): (usize, &u32)| {
        entry_from_wire(position, tables.steps.get(index as usize)?, tables, sequencer)
    };
    let steps = host.steps.iter().enumerate().map(step);
    let (entries, forecasts) = steps.collect::<Option<(Vec<Step>, Vec<Forecast>)>>().ok_or(None)?;
    let problem =
        |wire::Problem { message, place, notes, hint }| Diagnostic { message, place, notes, hint };
    let precondition = |wire::Precondition { path, state, content }| {
        (HostPath::new(path), Fingerprint { state: state_from_wire(state), content })
    };
    let guess = |(at, guess): (usize, bool)| Some((entries.get(at)?.id(), guess));
    Ok(HostPlan {
        guesses: host.guesses.into_iter().filter_map(guess).collect(),
        name: host.name,
        access: host.access.map(access::from_wire).transpose()?.map(Arc::new),
        entries,
        forecasts: forecasts.into(),
        failure: host
            .error
            .map(|error| Failure { step: host.failed_step, ..problem(error).into() }.into()),
        messages: host.warnings.into_iter().map(problem).map(Message::warning).collect(),
        preconditions: host.preconditions.into_iter().map(precondition).collect(),
        notes: host.notes,
        serial: host.serial,
    })
}

fn entry_from_wire(
    position: usize,
    step: &wire::Step,
    tables: &Tables,
    sequencer: &mut Sequencer,
) -> Option<(Step, Forecast)> {
    let &wire::Step { record, source, runs_command, volatile, cancelled, detail, origin, .. } =
        step;
    let privacy = match step.privacy {
        wire::Privacy::Public => Privacy::Public,
        wire::Privacy::Private => Privacy::Private,
        wire::Privacy::Secret => Privacy::Secret,
    };
    let verdict = match step.verdict {
        wire::Verdict::Unchanged => Verdict::Unchanged,
        wire::Verdict::Change => Verdict::Change,
        wire::Verdict::Conditional => Verdict::Conditional,
    };
    let detail =
        detail.map_or(Some(None), |index| tables.details.get(index as usize).cloned().map(Some))?;
    let origin =
        origin.map_or(Some(None), |index| tables.origins.get(index as usize).cloned().map(Some))?;
    let (record, source) = (
        tables.records.get(record as usize)?.clone(),
        tables.sources.get(source as usize)?.clone(),
    );
    let mut entry = sequencer.place(Step::new(record, source));
    (entry.when, entry.origin) =
        (step.when.as_ref().map(condition_from_wire).map(Box::new), origin);
    if step.runs_elsewhere {
        entry.hand_over(Target::AlreadyRun);
    }
    let reads_only_earlier = entry.inputs().all(|input| input.step < position);
    reads_only_earlier.then_some((
        entry,
        Forecast { verdict, runs_command, volatile, cancelled, detail, privacy },
    ))
}

fn detail_from_wire(detail: wire::Detail) -> Detail {
    let diff = |wire::Diff { path, body }| {
        let body = match body {
            wire::DiffBody::Hunks(hunks) => DiffBody::Hunks(hunks),
            wire::DiffBody::Binary => DiffBody::Binary,
            wire::DiffBody::TooLarge => DiffBody::TooLarge,
            wire::DiffBody::Private => DiffBody::Withheld,
            wire::DiffBody::Secret => DiffBody::Secret,
        };
        Diff { path, private: body == DiffBody::Withheld, body }
    };
    Detail { reasons: detail.reasons, diffs: detail.diffs.into_iter().map(diff).collect() }
}

/// Every entry must stand in exactly one step, with that step's record.
fn rows_from_wire(rows: Vec<Vec<wire::Variant>>, hosts: &[HostPlan]) -> Option<Vec<Row>> {
    let mut cursors = vec![0; hosts.len()];
    let mut step = |step: wire::Variant| {
        let (mut record, mut members) = (None, Vec::new());
        for host in step.hosts {
            let position: &mut u32 = cursors.get_mut(host as usize)?;
            let own = &hosts[host as usize].entries.get(*position as usize)?.record;
            (record.get_or_insert(own) == &own).then_some(())?;
            members.push(Member { host, position: std::mem::replace(position, *position + 1) });
        }
        Some(Variant { record: record?.clone(), occurrence: step.occurrence, members })
    };
    let row = |steps: Vec<wire::Variant>| {
        steps
            .into_iter()
            .map(&mut step)
            .collect::<Option<Vec<Variant>>>()
            .filter(|steps| !steps.is_empty())
    };
    let rows: Vec<Row> = rows
        .into_iter()
        .map(row)
        .map(|steps| Some(Row { steps: steps? }))
        .collect::<Option<_>>()?;
    hosts
        .iter()
        .zip(cursors)
        .all(|(host, cursor)| host.entries.len() == cursor as usize)
        .then_some(rows)
}
