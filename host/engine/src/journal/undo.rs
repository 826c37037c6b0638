//! Makes the plan that takes a run back. From there on it is a plan like any other.

use std::sync::Arc;
use std::time::SystemTime;

use futures::StreamExt;
use plan_core::grants::Grantee;
use plan_core::{Diagnostic, Forecast, Reason, text};
use plan_ops::journal::{self, Obstacle, Remark, Undo, admit};
use plan_ops::model::Diffs;

use super::format::Header;
use super::reader::{Run, Runs, Sites, complete, no_such_run};
use crate::check::{Checked, Checker};
use crate::plan::{Source, VERSION};
use crate::planning::arrange;
use crate::{
    Connector, Failure, HostPlan, Message, Plan, Planned, Session, Site, Store, Strategy, lockout,
};

pub struct UndoRequest {
    pub sites: Sites,
    /// The start of its id. By default it is the last run on any of the hosts.
    pub run: Option<String>,
    /// Only this project's runs count as the last.
    pub project: Option<String>,
    pub diffs: Diffs,
    pub strategy: Strategy,
    pub store: Arc<Store>,
    /// The project's, whose code the store has.
    pub modules: Vec<Arc<Grantee>>,
    pub connector: Arc<Connector>,
}

pub struct PlannedUndo {
    pub planned: Planned,
    /// The run that it takes back.
    pub undone: Header,
    /// If no run was named: the last before that one to change something.
    pub earlier: Option<Header>,
}

type Opened = Result<Runs, Diagnostic>;

impl UndoRequest {
    /// `None` if no host has the run.
    pub async fn plan(&self) -> Result<Option<PlannedUndo>, Diagnostic> {
        let parallel = self.connector.capacity.parallel;
        let open = async |index: usize| {
            let mut runs = self.sites.open(index, &self.connector).await?;
            self.rest(index, &mut runs.session).await;
            Ok(runs)
        };
        let opened: Vec<Opened> = futures::stream::iter(0..self.sites.hosts.len())
            .map(open)
            .buffered(parallel)
            .collect()
            .await;
        let Some(header) = self.choose(&opened)? else { return Ok(None) };
        let earlier = self.run.is_none().then(|| self.before(&opened, &header)).flatten();
        let source = Source {
            deploy: header.deploy.clone(),
            undoes: Some(header.id.clone()),
            ..Source::default()
        };
        let site = Site { name: header.project.clone(), source, ..Site::default() };
        let each = futures::stream::iter(opened.into_iter().enumerate())
            .map(|(index, runs)| self.plan_host(&site, index, runs));
        let planned: Vec<_> = each.buffered(parallel).collect().await;
        let (hosts, sessions) = planned.into_iter().flatten().unzip();
        let mut plan = Plan {
            version: VERSION.to_owned(),
            site,
            now: SystemTime::now(),
            offline: false,
            hosts,
            targets: Vec::new(),
            rows: Vec::new(),
            rollout: Default::default(),
            store: self.store.clone(),
            program: None,
            saved_as: None,
        };
        arrange(&mut plan, &self.strategy);
        Ok(Some(PlannedUndo { planned: Planned { plan, sessions }, undone: header, earlier }))
    }

    async fn rest(&self, index: usize, session: &mut Session) {
        if index >= self.connector.capacity.idle_shells() {
            session.close().await;
        }
    }

    fn choose(&self, opened: &[Opened]) -> Result<Option<Header>, Diagnostic> {
        let hosts = || opened.iter().flatten();
        let mut unread = self
            .sites
            .hosts
            .iter()
            .zip(opened)
            .filter_map(|((name, _), runs)| Some((name, runs.as_ref().err()?)));
        if let Some(given) = &self.run {
            let all = || hosts().flat_map(|runs| &runs.all).map(|run| &run.header);
            let id = complete(given, all().map(|header| &*header.id))?;
            let found = all().find(|header| Some(&header.id) == id.as_ref()).cloned();
            return unread
                .next()
                .filter(|_| found.is_none())
                .map_or(Ok(found), |(name, error)| Err(error.clone().context(name)));
        }
        // The last run may be one that only such a host has, and the one before it is not meant.
        if let Some((name, error)) = unread.next() {
            return Err(Diagnostic::new(format!(
                "cannot tell which run was the last, since {name} cannot be read"
            ))
            .note(text::shorten(&error.message, 500))
            .hint(
                "name the run, which `plan history` lists, or leave that host out with `--exclude`",
            ));
        }
        if hosts().any(|runs| runs.lacks_roots) {
            return Err(Diagnostic::new(
                "cannot tell which run was the last, since this login cannot read root's",
            )
            .hint("name the run, which `plan history` lists"));
        }
        let lasts = hosts().filter_map(|runs| runs.all.iter().rfind(|run| self.is_meant(run)));
        let Some(last) = lasts.max_by_key(|run| &run.header.began) else { return Ok(None) };
        // An undo that did not get to its end is taken up again, and not itself taken back.
        let all = || hosts().flat_map(|runs| &runs.all);
        let has_stopped = all().any(|run| run.header.id == last.header.id && !run.has_succeeded());
        let undone =
            all().find(|run| has_stopped && Some(&run.header.id) == last.header.undoes.as_ref());
        Ok(Some(undone.unwrap_or(last).header.clone()))
    }

    fn is_meant(&self, run: &Run) -> bool {
        self.project.as_ref().is_none_or(|it| *it == run.header.project)
    }

    fn before(&self, opened: &[Opened], last: &Header) -> Option<Header> {
        let counts = |run: &&Run| {
            let has_changed = run.end.as_ref().is_none_or(|end| end.changed > 0);
            has_changed && run.header.began < last.began && self.is_meant(run)
        };
        let all = opened.iter().flatten().flat_map(|runs| &runs.all);
        all.filter(counts).map(|run| &run.header).max_by_key(|it| &it.began).cloned()
    }

    /// Why [`UndoRequest::plan`] has found nothing.
    pub fn nothing_found(&self) -> Diagnostic {
        match (&self.run, &self.project) {
            (Some(given), _) => no_such_run(given),
            (_, Some(project)) => {
                Diagnostic::new(format!("none of these hosts has a run of the project `{project}`"))
                    .hint("`plan history` lists the runs of all projects")
            }
            _ => Diagnostic::new("none of these hosts has a run to undo"),
        }
    }

    /// `None` for a host that the run did not change.
    async fn plan_host(
        &self,
        site: &Site,
        index: usize,
        opened: Opened,
    ) -> Option<(HostPlan, Option<Box<Session>>)> {
        let name = self.sites.hosts[index].0.clone();
        let failed = |name, failure: Failure| HostPlan {
            name,
            failure: Some(failure.into()),
            ..HostPlan::default()
        };
        let mut runs = match opened {
            Ok(runs) => runs,
            Err(error) => return Some((failed(name, error.into()), None)),
        };
        let Some(run) = runs
            .all
            .iter()
            .find(|run| Some(&run.header.id) == site.source.undoes.as_ref())
            .cloned()
        else {
            runs.session.close().await;
            return None;
        };
        let mut host =
            HostPlan { name, access: Some(runs.session.access.clone()), ..HostPlan::default() };
        if let Err(error) = self.fill(site, &mut host, &mut runs, &run).await {
            host = failed(host.name, error.into());
        }
        host.messages.extend(runs.warnings.into_iter().map(Message::warning));
        runs.session.mask.report(host.failure.as_deref_mut(), &mut host.messages);
        self.rest(if host.needs_visit() { index } else { usize::MAX }, &mut runs.session).await;
        Some((host, Some(runs.session.into())))
    }

    async fn fill(
        &self,
        site: &Site,
        host: &mut HostPlan,
        runs: &mut Runs,
        run: &Run,
    ) -> Result<(), Diagnostic> {
        let entries = runs.steps(&[run]).await?.concat();
        let earlier_undo = runs.all.iter().rfind(|it| it.header.undoes == site.source.undoes);
        let resumes = earlier_undo.is_some_and(|it| !it.has_succeeded());
        let (session, store) = (&mut runs.session, &*self.store);
        let Undo { mut proposals, subjects, remarks } = session
            .settle_with(store, |context| {
                journal::undo(context, &run.journal.keeper, &entries, &self.modules, resumes)
            })
            .await??;
        for proposal in &mut proposals {
            if let Ok(step) = proposal.step()
                && let Err(error) = session.fetch_secrets(&[step]).await
            {
                proposal.obstacle = Some(Obstacle::Error(error.message));
            }
        }
        let admitted =
            session.settle_with(store, |context| admit(context, &[], &proposals)).await?;
        let refused = admitted.refused.into_iter().map(|(index, why)| {
            let (step, what) = subjects[index].clone();
            Remark::NotUndone { step, what, why }
        });
        (host.steps, host.remarks) = (admitted.steps, remarks.into_iter().chain(refused).collect());
        // A copy may hold a secret that no step is known to have put there.
        if self.diffs != Diffs::None {
            session.mask_project().await;
        }
        let Checked { mut simulation, state, .. } =
            Checker { site, store, host, diffs: self.diffs }.run(session).await?;
        if let Some(error) =
            simulation.failed.and_then(|at| simulation.predictions[at].error.clone())
        {
            return Err(*error);
        }
        (host.preconditions, host.notes) =
            (simulation.preconditions(), state.notes.into_keys().collect());
        lockout::mark_planned(&host.steps, &mut simulation.predictions, session);
        for (index, position) in admitted.positions {
            let forecast: &mut Forecast = &mut simulation.predictions[position].forecast;
            if forecast.is_pending() {
                forecast.add_reasons(proposals[index].notes.iter().cloned().map(Reason::from));
            }
            session.mask.diffs(forecast);
        }
        host.forecasts = simulation.predictions.into_iter().map(|it| it.forecast).collect();
        host.messages = simulation.warnings.into_iter().map(Message::warning).collect();
        Ok(())
    }
}
