//! Writes the ledger of a host on which there is nothing else to do. Without that, another deploy
//! would not know that this one counts on what it found there.

use plan_core::Diagnostic;
use plan_ops::model::Diffs;

use super::shared::Shared;
use crate::check::Checker;
use crate::journal::Bookkeeper;
use crate::{HostPlan, Session};

pub async fn refresh(
    shared: &Shared<'_>,
    host: &HostPlan,
    mut session: Session,
) -> Result<(), Diagnostic> {
    let written = write(shared, host, &mut session).await;
    session.close().await;
    written.map_err(|error| error.context("cannot note what this deploy looks after"))
}

async fn write(
    shared: &Shared<'_>,
    host: &HostPlan,
    session: &mut Session,
) -> Result<(), Diagnostic> {
    let lock = shared.lock(host);
    let held = lock.take(session).await?;
    let questions = session.answers.questions();
    session.answers.forget();
    session.fetch_secrets(&host.steps).await?;
    session.ask_all(questions).await?;
    let checker =
        Checker { site: &shared.plan.site, store: &shared.plan.store, host, diffs: Diffs::None };
    let checked = checker.run(session).await?;
    if let Some(journal) = &checked.state.journal
        && let Some(bookkeeper) =
            Bookkeeper::new(journal, &shared.plan.site, host, &checked.simulation.predictions)?
        && let script = bookkeeper.finish(shared.run.name(), journal, session).await?
        && !script.is_empty()
    {
        journal.prepare(session).await?;
        journal.write(session, &script).await?;
    }
    lock.prepare_release(session, &held).await;
    Ok(())
}
