//! What an undo leaves as it is, and what a deploy has dropped.

use plan_core::text::{self, printable};
use plan_engine::{Header, Plan};
use plan_ops::journal::{Fate, Obstacle, Remark};
use serde::Serialize;

use super::table::host_list;
use super::{BOLD, Quote, group, history, paint, plain};

/// Of each list, without `--verbose`.
const MOST_LINES: usize = 50;
const HEADINGS: [&str; 2] = ["Not taken back", "No longer in the deploy"];

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    typed: &'a Remark,
    text: String,
    hosts: Vec<&'a str>,
}

fn obstacle(why: &Obstacle) -> String {
    match why {
        Obstacle::Command => "it ran a command".into(),
        Obstacle::Lasting => "no step can take that back".into(),
        Obstacle::NotKept => "the journal has no copy of what it was".into(),
        Obstacle::Drift => "it has changed since".into(),
        Obstacle::NotEmpty => "it holds something that stays".into(),
        Obstacle::Unverified => "nothing tells whether it has changed since".into(),
        Obstacle::OtherLinks => {
            "its former hard links keep the change, and their names are not known".into()
        }
        Obstacle::Tied => "what it was made from cannot be put back".into(),
        Obstacle::NeedsRoot => "that takes root, who acts only on root's own journal".into(),
        Obstacle::NeededBy(names) => format!("{} would go too", text::list(names, 5)),
        Obstacle::Shared => "another deploy has it too".into(),
        Obstacle::Error(error) => error.clone(),
    }
}

fn words(remark: &Remark, quote: Quote) -> String {
    let why = |why| match why {
        &Obstacle::Error(_) | &Obstacle::NeededBy(_) => quote(&obstacle(why)),
        _ => obstacle(why),
    };
    match remark {
        Remark::NotUndone { step, what, why: reason } if what.is_empty() => {
            format!("{}: {}", quote(step), why(reason))
        }
        Remark::NotUndone { step, what, why: reason } => {
            format!("{}, of {}: {}", quote(what), quote(step), why(reason))
        }
        Remark::Dropped { what, fate } => {
            let fate = match fate {
                Fate::Removable => "`--prune` would remove it".into(),
                Fate::Pruned => "this plan removes it".into(),
                Fate::PartlyRemovable => {
                    "`--prune` would remove what the deploy made in it, and leave the rest".into()
                }
                Fate::PartlyPruned => {
                    "this plan removes what the deploy made in it, and leaves the rest".into()
                }
                Fate::Unmanaged => "no longer managed, and never removed".into(),
                Fate::LetGo => "it stays, and is not listed again".into(),
                Fate::Kept(reason) => format!("it stays, since {}", why(reason)),
            };
            format!("{}: {fate}", quote(what))
        }
    }
}

/// Those of an undo, and then those of a deploy.
pub fn reports(plan: &Plan) -> [Vec<Report<'_>>; 2] {
    let all = plan.hosts.iter().flat_map(|host| host.remarks.iter().map(|it| (it, &*host.name)));
    let report = |(typed, hosts)| Report { typed, text: words(typed, str::to_owned), hosts };
    let (left, dropped) = group(all)
        .into_iter()
        .map(report)
        .partition(|it| matches!(it.typed, Remark::NotUndone { .. }));
    [left, dropped]
}

fn line(
    plan: &Plan,
    Report { typed, hosts, .. }: &Report<'_>,
    verbose: bool,
    quote: Quote,
) -> String {
    let place = (hosts.len() < plan.hosts.len())
        .then(|| format!(" (on {})", quote(&host_list(hosts, verbose))));
    words(typed, quote) + &place.unwrap_or_default()
}

/// For the formats for review.
pub(crate) fn sentences(plan: &Plan, quote: Quote) -> Vec<String> {
    let each = HEADINGS.into_iter().zip(reports(plan));
    each.flat_map(|(heading, all)| {
        all.into_iter().map(move |it| format!("{heading}: {}.", line(plan, &it, false, quote)))
    })
    .collect()
}

pub(crate) fn lists(plan: &Plan, verbose: bool) -> String {
    let mut text = String::new();
    for (heading, all) in HEADINGS.into_iter().zip(reports(plan)).filter(|it| !it.1.is_empty()) {
        text += &format!("{}\n", paint(BOLD, &format!("{heading}:")));
        let shown = if verbose { all.len() } else { all.len().min(MOST_LINES) };
        text.extend(
            all[..shown].iter().map(|it| format!("    {}\n", line(plan, it, verbose, plain))),
        );
        text.extend(
            (shown < all.len())
                .then(|| format!("    and {} more, which --verbose shows\n", all.len() - shown)),
        );
        let lingers = |it: &Report<'_>| matches!(it.typed, Remark::Dropped { fate, .. } if !matches!(fate, Fate::Pruned | Fate::LetGo));
        text.extend(all.iter().any(lingers).then_some(
            "    `plan apply --let-go` leaves these on the host, and ends this list.\n",
        ));
    }
    text
}

/// For an undo of the last run that finds nothing to do.
pub fn run_before(run: &Header) -> String {
    let (id, what, when) = (&run.id, history::what(run), history::when(run));
    let words =
        format!("The run before it is {what}, at {when}. `plan undo {id}` takes that back.");
    printable(&words).into_owned() + "\n"
}

/// Says which run an undo is about.
pub fn undoing(run: &Header) -> String {
    let Header { id, user, machine, .. } = run;
    printable(&format!(
        "Undoing the run {id}: {}, by {user}@{machine} at {}.",
        history::what(run),
        history::when(run)
    ))
    .into_owned()
        + "\n"
}
