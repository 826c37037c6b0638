//! Between a plan and its saved form. What is read back is checked, so no file can cause a panic.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::hash::Hash;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use plan_core::grants::{Grantee, Grants, Origin};
use plan_core::{
    Detail, Diagnostic, Diff, DiffBody, Entry, Forecast, Frame, Member, Record, Row, Source, Step,
    Verdict,
};
use plan_ops::model::Fingerprint;
use plan_ops::{Blobs, HostPath, catalogue, stored_digests};
use plan_sandbox::Level;

use super::{access, wire};
use crate::{Failure, HostPlan, Message, Plan, Rollout, Site, Store};

/// Numbers distinct values in the order in which they are first seen.
struct Table<'a, T> {
    numbers: HashMap<&'a T, u32>,
    values: Vec<&'a T>,
}

impl<'a, T: Eq + Hash> Table<'a, T> {
    fn new() -> Table<'a, T> {
        Table { numbers: HashMap::new(), values: Vec::new() }
    }

    fn number(&mut self, value: &'a T) -> u32 {
        *self.numbers.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }
}

pub fn to_wire(plan: &Plan) -> Result<wire::Body, Diagnostic> {
    let (mut records, mut sources, mut details) =
        (Table::<Record>::new(), Table::<Source>::new(), Table::<Detail>::new());
    let (mut hosts, mut origins) = (Vec::new(), Table::<Origin>::new());
    for host in &plan.hosts {
        let entries =
            host.entries.iter().zip(host.forecasts.iter()).map(|(entry, forecast)| wire::Entry {
                record: records.number(&entry.record),
                source: sources.number(&entry.source),
                when: entry.when.as_deref().cloned(),
                verdict: match forecast.verdict {
                    Verdict::Unchanged => wire::Verdict::Unchanged,
                    Verdict::Change => wire::Verdict::Change,
                    Verdict::Conditional => wire::Verdict::Conditional,
                },
                runs_command: forecast.runs_command,
                volatile: forecast.volatile,
                cancelled: forecast.cancelled,
                detail: forecast.detail.as_deref().map(|detail| details.number(detail)),
                origin: entry.origin.as_deref().map(|origin| origins.number(origin)),
            });
        hosts.push(host_to_wire(host, entries.collect()));
    }
    let mut digests = BTreeSet::new();
    for record in &records.values {
        digests.extend(stored_digests(record, &*plan.store)?);
    }
    let step = |step: &Step| wire::Step {
        occurrence: step.occurrence,
        hosts: step.members.iter().map(|member| member.host).collect(),
    };
    let frames = |source: &Source| {
        source.0.iter().map(|frame| (frame.file.clone(), frame.line, frame.column)).collect()
    };
    let now = plan.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Ok(wire::Body {
        version: plan.version.clone(),
        project: plan.site.name.clone(),
        root: plan.site.root.clone().into_os_string().into_vec(),
        downloads: plan.site.downloads.clone().into_os_string().into_vec(),
        now: (now.as_secs(), now.subsec_nanos()),
        offline: plan.offline,
        records: records.values.into_iter().map(Record::call).collect(),
        sources: sources.values.into_iter().map(frames).collect(),
        details: details.values.into_iter().map(detail_to_wire).collect(),
        origins: origins.values.into_iter().map(origin_to_wire).collect(),
        hosts,
        rows: plan.rows.iter().map(|row| row.steps.iter().map(step).collect()).collect(),
        batch_sizes: plan.rollout.batch_sizes.clone(),
        max_failures: plan.rollout.max_failures,
        blobs: digests
            .into_iter()
            .map(|digest| Ok((digest, plan.store.size(digest)?)))
            .collect::<Result<_, Diagnostic>>()?,
    })
}

/// The deploy's plain log lines are left out: they may quote facts, and so a host's files.
fn host_to_wire(host: &HostPlan, entries: Vec<wire::Entry>) -> wire::Host {
    let warnings = host.messages.iter().filter(|message| message.level == Level::Warning);
    wire::Host {
        name: host.name.clone(),
        access: host.access.as_deref().map(access::to_wire),
        entries,
        failure: host
            .failure
            .as_deref()
            .map(|failure| (failure.step.clone(), failure.error.clone())),
        warnings: warnings.map(|message| message.text.clone()).collect(),
        guesses: host.guesses.iter().map(|(&position, &guess)| (position as u32, guess)).collect(),
        basis: host
            .basis
            .iter()
            .map(|(path, print)| {
                (path.bytes().to_vec(), print.state.clone(), print.content.clone())
            })
            .collect(),
        notes: host.notes.clone(),
        serial: host.serial.clone(),
    }
}

fn detail_to_wire(detail: &Detail) -> wire::Detail {
    let body = |diff: &Diff| match &diff.body {
        DiffBody::Secret => wire::Diff::Secret,
        _ if diff.private => wire::Diff::Private,
        DiffBody::Withheld => wire::Diff::Private,
        DiffBody::Hunks(hunks) => wire::Diff::Hunks(hunks.clone()),
        DiffBody::Binary => wire::Diff::Binary,
        DiffBody::TooLarge => wire::Diff::TooLarge,
    };
    wire::Detail {
        reasons: detail.reasons.clone(),
        diffs: detail.diffs.iter().map(|diff| (diff.path.clone(), body(diff))).collect(),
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
}

/// An error without a diagnostic means that the parts do not fit together.
pub fn from_wire(body: wire::Body, store: Store) -> Result<Plan, Option<Diagnostic>> {
    let source = |frames: Vec<(String, u32, u32)>| {
        Source(
            frames.into_iter().map(|(file, line, column)| Frame { file, line, column }).collect(),
        )
    };
    let tables = Tables {
        origins: body.origins.into_iter().map(origin_from_wire).collect::<Result<_, _>>()?,
        records: body
            .records
            .into_iter()
            .map(|call| catalogue::restore(call).map(Arc::new))
            .collect::<Result<_, _>>()?,
        sources: body.sources.into_iter().map(source).map(Arc::new).collect(),
        details: body.details.into_iter().map(detail_from_wire).map(Arc::new).collect(),
    };
    let hosts: Vec<HostPlan> = body
        .hosts
        .into_iter()
        .map(|host| host_from_wire(host, &tables))
        .collect::<Result<_, _>>()?;
    let rows = rows_from_wire(body.rows, &hosts).ok_or(None)?;
    let rollout = Rollout { batch_sizes: body.batch_sizes, max_failures: body.max_failures };
    let changing = hosts.iter().filter(|host| host.has_pending()).count();
    // A host that failed while planning keeps its place in a batch, but did not in 0.1.0.
    let failed = hosts.iter().filter(|host| host.failure.is_some()).count();
    let sum = rollout.batch_sizes.iter().try_fold(0, |sum: usize, &size| sum.checked_add(size));
    if sum != Some(changing) && sum != Some(changing + failed) && !rollout.batch_sizes.is_empty() {
        return Err(None);
    }
    let now = SystemTime::UNIX_EPOCH
        .checked_add(Duration::new(body.now.0, body.now.1 % 1_000_000_000))
        .ok_or(None)?;
    let site = Site {
        name: body.project,
        root: OsString::from_vec(body.root).into(),
        downloads: OsString::from_vec(body.downloads).into(),
    };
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

fn host_from_wire(host: wire::Host, tables: &Tables) -> Result<HostPlan, Option<Diagnostic>> {
    let entries = host
        .entries
        .into_iter()
        .enumerate()
        .map(|(position, entry)| entry_from_wire(position, entry, tables));
    let (entries, forecasts) =
        entries.collect::<Option<(Vec<Entry>, Vec<Forecast>)>>().ok_or(None)?;
    Ok(HostPlan {
        name: host.name,
        access: host.access.map(access::from_wire).transpose()?.map(Arc::new),
        entries,
        forecasts: forecasts.into(),
        failure: host.failure.map(|(step, error)| Box::new(Failure { step, error })),
        messages: host.warnings.into_iter().map(Message::warning).collect(),
        guesses: host
            .guesses
            .into_iter()
            .map(|(position, guess)| (position as usize, guess))
            .collect(),
        basis: host
            .basis
            .into_iter()
            .map(|(path, state, content)| (HostPath::new(path), Fingerprint { state, content }))
            .collect(),
        notes: host.notes,
        serial: host.serial,
    })
}

fn entry_from_wire(
    position: usize,
    entry: wire::Entry,
    tables: &Tables,
) -> Option<(Entry, Forecast)> {
    let wire::Entry {
        record,
        source,
        when,
        verdict,
        runs_command,
        volatile,
        cancelled,
        detail,
        origin,
    } = entry;
    if when.iter().flat_map(plan_core::Condition::leaves).any(|leaf| leaf.step >= position) {
        return None;
    }
    let verdict = match verdict {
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
    Some((
        Entry { record, source, when: when.map(Box::new), origin },
        Forecast { verdict, runs_command, volatile, cancelled, detail, ..Forecast::default() },
    ))
}

fn detail_from_wire(detail: wire::Detail) -> Detail {
    let diff = |(path, diff): (String, wire::Diff)| {
        let body = match diff {
            wire::Diff::Hunks(hunks) => DiffBody::Hunks(hunks),
            wire::Diff::Binary => DiffBody::Binary,
            wire::Diff::TooLarge => DiffBody::TooLarge,
            wire::Diff::Private => DiffBody::Withheld,
            wire::Diff::Secret => DiffBody::Secret,
        };
        Diff { path, private: body == DiffBody::Withheld, body }
    };
    Detail { reasons: detail.reasons, diffs: detail.diffs.into_iter().map(diff).collect() }
}

/// Every entry must stand in exactly one step, with that step's record.
fn rows_from_wire(rows: Vec<Vec<wire::Step>>, hosts: &[HostPlan]) -> Option<Vec<Row>> {
    let mut cursors = vec![0; hosts.len()];
    let mut step = |step: wire::Step| {
        let (mut record, mut members) = (None, Vec::new());
        for host in step.hosts {
            let position: &mut u32 = cursors.get_mut(host as usize)?;
            let own = &hosts[host as usize].entries.get(*position as usize)?.record;
            (record.get_or_insert(own) == &own).then_some(())?;
            members.push(Member { host, position: std::mem::replace(position, *position + 1) });
        }
        Some(Step { record: record?.clone(), occurrence: step.occurrence, members })
    };
    let row = |steps: Vec<wire::Step>| {
        steps
            .into_iter()
            .map(&mut step)
            .collect::<Option<Vec<Step>>>()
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
