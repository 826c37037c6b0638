//! From a deploy and an inventory to a plan. Each host goes its own way, so a slow one delays no other.

mod caller;
mod election;
mod evaluate;
mod guesses;
mod interner;
mod misspelt;
mod module_calls;
mod recordings;
mod roster;
mod services;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plan_core::{Diagnostic, Step, merge};
use plan_inventory::{HostId, Inventory};
use plan_ops::model::Diffs;
use plan_sandbox::{Deploy, Inputs};
use plan_secrets::Secrets;
use tokio::task::JoinSet;

use self::election::Election;
use self::evaluate::Evaluation;
use self::interner::Interner;
pub use self::module_calls::DEEPEST_CALL;
pub use self::recordings::Recordings;
use crate::store::Library;
use crate::{Access, Connector, Event, HostPlan, Module, Observer, Plan, Session, Site, Strategy};

pub struct Request {
    pub deploy: Deploy,
    pub inputs: Inputs,
    pub modules: Vec<Module>,
    pub inventory: Inventory,
    pub selection: Vec<HostId>,
    pub site: Site,
    pub secrets: Arc<Secrets>,
    /// `None` to stay offline.
    pub connector: Option<Arc<Connector>>,
    pub recordings: Option<Recordings>,
    /// How many hosts to work on at once. The sandbox must have room for as many instances.
    pub parallel: usize,
    pub diffs: Diffs,
    /// Use sudo on every host, unless a step says otherwise.
    pub sudo: bool,
    /// An apply follows, so the shells of hosts that change stay open.
    pub keep_shells: bool,
    pub strategy: Strategy,
    pub observer: Arc<dyn Observer>,
}

pub struct Planned {
    pub plan: Plan,
    /// One place for each host.
    pub sessions: Vec<Option<Box<Session>>>,
}

struct Run {
    request: Request,
    library: Library,
    /// One for each module.
    module_libraries: Vec<Library>,
    next_host: AtomicUsize,
    election: Election,
    kept_shells: AtomicUsize,
}

type Finished = (usize, HostPlan, Option<Box<Session>>);

pub async fn make_plan(request: Request) -> Planned {
    let library = Library::new(&request.inputs, roster::Hosts(request.inventory.clone()));
    let module_libraries = request.modules.iter().map(|it| library.beside(it)).collect();
    let election = Election::new(&request.selection, request.strategy.done_once.clone());
    let (next_host, kept_shells) = Default::default();
    let run =
        Arc::new(Run { request, library, module_libraries, next_host, election, kept_shells });
    let Request { selection, parallel, site, inputs, connector, .. } = &run.request;
    let workers: JoinSet<Vec<Finished>> =
        (0..selection.len().min(*parallel)).map(|_| work(run.clone())).collect();
    let mut finished: Vec<Finished> = workers.join_all().await.into_iter().flatten().collect();
    finished.sort_unstable_by_key(|(index, ..)| *index);
    let (hosts, sessions): (Vec<HostPlan>, _) =
        finished.into_iter().map(|(_, host, session)| (host, session)).unzip();
    let rows = merge(&hosts.iter().map(|host| &host.steps[..]).collect::<Vec<&[Step]>>());
    let offline =
        connector.is_none() || matches!(run.request.recordings, Some(Recordings::Replay(_)));
    let (site, store) = (site.clone(), run.library.store.clone());
    let placed = hosts.iter().filter(|host| host.has_pending() || host.failure.is_some()).count();
    let rollout = run.request.strategy.rollout(hosts.len(), placed);
    let (version, now) = (crate::plan::VERSION.to_owned(), inputs.now);
    let plan = Plan { version, site, now, offline, hosts, rows, rollout, store, saved_as: None };
    Planned { plan, sessions }
}

async fn work(run: Arc<Run>) -> Vec<Finished> {
    let (mut finished, mut interner) = (Vec::new(), Interner::default());
    loop {
        let index = run.next_host.fetch_add(1, Ordering::Relaxed);
        let Some(&id) = run.request.selection.get(index) else { return finished };
        run.request.observer.event(Event::HostStarted);
        let (host, session) = plan_host(&run, id, &mut interner).await;
        run.election.finish(id, &host);
        let failed = host.failure.is_some();
        run.request.observer.event(Event::HostFinished { host: &host.name, failed });
        finished.push((index, host, session));
    }
}

/// `None` offline.
fn prepare_session(request: &Request, id: HostId) -> Result<Option<Box<Session>>, Diagnostic> {
    request.inventory.check(id)?;
    let Some(connector) = request.connector.clone() else { return Ok(None) };
    let (name, access) =
        (request.inventory.name(id), Access::of(&request.inventory, id, request.sudo)?);
    let mut session = Session::new(connector, name, Arc::new(access), &request.site.downloads);
    if let Some(Recordings::Replay(folder)) = &request.recordings {
        session.answers = recordings::read(folder, name)?;
    }
    Ok(Some(session.into()))
}

async fn plan_host(
    run: &Arc<Run>,
    id: HostId,
    interner: &mut Interner,
) -> (HostPlan, Option<Box<Session>>) {
    let request = &run.request;
    let mut host = HostPlan { name: request.inventory.name(id).to_owned(), ..HostPlan::default() };
    let session = match prepare_session(request, id) {
        Ok(session) => session,
        Err(error) => return (HostPlan { failure: Some(Box::new(error.into())), ..host }, None),
    };
    host.access = session.as_ref().map(|session| session.access.clone());
    interner.sequencer.start_host();
    let evaluation = Evaluation::new(run.clone(), id, host, session, std::mem::take(interner));
    let (mut evaluation, result) = request.deploy.run(&request.inputs, evaluation).await;
    let result = match result {
        Ok(()) => evaluation.detect().await,
        Err(error) => {
            // Only to mask them in what the deploy has said. Its own error is the one to report.
            let _ = evaluation.fetch_secrets().await;
            Err(evaluation.with_suggestion(error).into())
        }
    };
    let Evaluation { mut host, mut session, interner: used, .. } = evaluation;
    *interner = used;
    host.messages.extend(run.election.remarks(&host.steps));
    if let Err(failure) = result {
        let HostPlan { name, messages, .. } = host;
        host = HostPlan { name, messages, failure: Some(failure.into()), ..HostPlan::default() };
    }
    if let Some(Session { mask, .. }) = session.as_deref() {
        mask.report(host.failure.as_deref_mut(), &mut host.messages);
        Arc::make_mut(&mut host.forecasts).iter_mut().for_each(|forecast| mask.diffs(forecast));
    }
    host.forecasts = interner.forecasts(host.forecasts);
    if let Some(mut unneeded) = session.take_if(|_| !(request.keep_shells && host.needs_visit())) {
        unneeded.close().await;
    }
    if let Some((session, connector)) = session.as_mut().zip(request.connector.as_ref())
        && run.kept_shells.fetch_add(1, Ordering::Relaxed) >= connector.capacity.idle_shells()
    {
        session.close().await;
    }
    (host, session)
}
