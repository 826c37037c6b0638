//! Takes the hosts through the rows, one batch after another.

use std::collections::BTreeMap;
use std::ops::Range;

use futures::{StreamExt, stream};
use plan_core::{Diagnostic, Row, Source, text};
use tokio::sync::Mutex;

use super::driver::Driver;
use super::shared::Shared;
use crate::{Connector, Event, Plan};

/// To keep the order shown, apply holds a shell on every host of a batch at once.
pub fn check_capacity(plan: &Plan, connector: &Connector) -> Result<(), Diagnostic> {
    let (capacity, largest) = (&connector.capacity, batches(plan).iter().map(Vec::len).max());
    let Some(hosts) = largest.filter(|&hosts| hosts > capacity.shells) else { return Ok(()) };
    Err(Diagnostic::new(format!(
        "{} would change together, and this machine can stay connected to {}",
        text::count(hosts, "host"),
        capacity.shells
    ))
    .note(format!("that follows from {}", capacity.limit))
    .hint(format!(
        "plan with `--batch {}` or less, or let each host run ahead with `--no-wait`",
        capacity.shells
    )))
}

/// A host with nothing to change goes with the last.
fn batches(plan: &Plan) -> Vec<Vec<usize>> {
    let (mut batches, hosts) = (plan.batches(), &plan.hosts);
    if let Some(last) = batches.last_mut() {
        last.extend(
            (0..hosts.len()).filter(|&at| plan.visits(&hosts[at]) && !hosts[at].has_pending()),
        );
        last.sort_unstable();
    }
    batches
}

type Batch<'r, 'a> = BTreeMap<usize, &'r Mutex<Driver<'a>>>;

pub async fn run(shared: &Shared<'_>, drivers: &[Option<Mutex<Driver<'_>>>]) {
    let Shared { plan, settings, .. } = shared;
    let present = |batch: Vec<usize>| -> Batch<'_, '_> {
        batch.into_iter().filter_map(|host| Some((host, drivers[host].as_ref()?))).collect()
    };
    let batches: Vec<Batch<'_, '_>> = batches(plan).into_iter().map(present).collect();
    // A later batch's turn may be hours away, and its shells would take the room of this one's.
    each(batches.iter().skip(1).flat_map(Batch::values).copied(), None, Driver::hang_up).await;
    let phases: Vec<Range<usize>> = phases(plan).collect();
    for (number, batch) in (1..=plan.possible_batches()).zip(&batches) {
        if shared.is_stopping() || !plan.rollout.allows_next_batch(shared.failures()) {
            break;
        }
        if batches.len() > 1 && !batch.is_empty() {
            let hosts: Vec<&str> = batch.keys().map(|&host| &*plan.hosts[host].name).collect();
            let of = batches.len();
            settings.observer.event(Event::BatchStarted { number, of, hosts: &hosts });
        }
        if settings.no_wait {
            settings.observer.event(Event::RowsStarted(0..plan.rows.len()));
            each(batch.values().copied(), settings.connector.capacity.parallel, Driver::run_alone)
                .await;
        } else {
            run_in_step(shared, batch, &phases).await;
        }
    }
    each(drivers.iter().flatten(), None, Driver::finish).await;
}

/// Finishes each row on all hosts of the batch before the next.
async fn run_in_step(shared: &Shared<'_>, batch: &Batch<'_, '_>, phases: &[Range<usize>]) {
    let Shared { plan, settings, .. } = shared;
    let parallel = settings.connector.capacity.parallel;
    each(batch.values().copied(), parallel, Driver::start).await;
    for rows in phases.iter().take_while(|_| !shared.is_stopping()) {
        let members = plan.rows[rows.clone()].iter().flat_map(Row::members);
        let goals: BTreeMap<usize, usize> = members
            .map(|member| (member.host as usize, member.position as usize + 1))
            .filter(|(host, _)| batch.contains_key(host))
            .collect();
        let goals: Vec<_> = goals
            .into_iter()
            .map(|(host, end)| (batch[&host], end))
            .filter(|(driver, _)| driver.try_lock().is_ok_and(|driver| driver.is_going()))
            .collect();
        if !goals.is_empty() {
            settings.observer.event(Event::RowsStarted(rows.clone()));
        }
        let advance = async |(driver, end): (&Mutex<Driver<'_>>, usize)| {
            driver.lock().await.take_turn(end).await
        };
        stream::iter(goals).for_each_concurrent(parallel, advance).await;
    }
    each(batch.values().copied(), None, Driver::finish).await;
}

async fn each<'r, 'a: 'r>(
    drivers: impl Iterator<Item = &'r Mutex<Driver<'a>>>,
    limit: impl Into<Option<usize>>,
    work: impl AsyncFn(&mut Driver<'a>),
) {
    let work = async |driver: &Mutex<Driver<'a>>| work(&mut *driver.lock().await).await;
    stream::iter(drivers).for_each_concurrent(limit, work).await;
}

/// Adjacent rows from one call site run together, so that names which hold the host's own do not
/// make the hosts take turns. A row with no known site runs alone.
fn phases(plan: &Plan) -> impl Iterator<Item = Range<usize>> {
    let site = |row: &Row| -> Option<&Source> {
        let mut sources = row.members().map(|member| &*plan.step(member).source);
        let first =
            sources.next().filter(|source| !source.0.is_empty() && !row.record().is_section())?;
        sources.all(|source| source == first).then_some(first)
    };
    let sites: Vec<Option<&Source>> = plan.rows.iter().map(site).collect();
    let lengths: Vec<usize> =
        sites.chunk_by(|a, b| a.is_some() && a == b).map(<[_]>::len).collect();
    lengths
        .into_iter()
        .scan(0, |start, length| Some(std::mem::replace(start, *start + length)..*start))
}
