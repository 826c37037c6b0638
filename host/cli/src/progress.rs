//! Progress on stderr: a bar on a terminal, and plain lines elsewhere.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use plan_core::text;
use plan_engine::{Event, Observer, Plan, StepResult};

use crate::render::table::label;
use crate::terminal;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// While it lives, no bar is drawn over a prompt.
pub struct Hidden;

pub fn hide() -> Hidden {
    let _ = BARS.clear();
    BARS.set_draw_target(ProgressDrawTarget::hidden());
    Hidden
}

impl Drop for Hidden {
    fn drop(&mut self) {
        BARS.set_draw_target(ProgressDrawTarget::stderr());
    }
}

pub struct Progress {
    bar: ProgressBar,
    /// For each row of a plan that is being applied, its label if anything is pending in it.
    rows: Vec<Option<String>>,
}

impl Progress {
    pub fn planning(hosts: usize) -> Progress {
        Progress { bar: bar("planning", hosts, "hosts"), rows: Vec::new() }
    }

    pub fn executing(hosts: usize) -> Progress {
        Progress { bar: bar("running", hosts, "hosts"), rows: Vec::new() }
    }

    pub fn applying(plan: &Plan) -> Progress {
        let steps = plan
            .hosts
            .iter()
            .filter(|host| host.needs_visit())
            .map(|host| host.entries.len())
            .sum();
        let rows = plan.rows.iter().map(|row| {
            row.members()
                .any(|member| plan.forecast(member).is_pending())
                .then(|| label(row.record().label()))
        });
        Progress { bar: bar("applying", steps, "steps"), rows: rows.collect() }
    }

    pub fn say(&self, line: &str) {
        self.bar.suspend(|| terminal::stderr(&format!("{}\n", text::printable(line))));
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn rows_started(&self, rows: Range<usize>) {
        let mut pending = self.rows[rows].iter().flatten();
        let Some(first) = pending.next() else { return };
        let what = match pending.count() {
            0 => first.clone(),
            more => format!("{first}, and {}", text::count(more, "more row")),
        };
        if self.bar.is_hidden() {
            self.say(&format!("applying: {what}"))
        } else {
            self.bar.set_message(what)
        }
    }
}

fn bar(doing: &str, length: usize, unit: &str) -> ProgressBar {
    let template = format!("{{spinner}} {doing} {{pos}}/{{len}} {unit} {{wide_msg}}");
    let style = ProgressStyle::with_template(&template)
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = BARS.add(ProgressBar::new(length as u64).with_style(style));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}

impl Observer for Progress {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::HostFinished { host, failed } => {
                self.bar.inc(1);
                if failed {
                    self.bar.set_message(format!("{} failed", text::printable(host)));
                }
            }
            Event::WaitingForLock { host, holder } => {
                self.say(&format!("{host}: waiting for another apply: {holder}"))
            }
            Event::BatchStarted { number, of, hosts } => {
                self.say(&format!("batch {number} of {of}: {}", text::list(hosts, 3)))
            }
            Event::RowsStarted(rows) => self.rows_started(rows),
            Event::StepFinished { host, label, result } => {
                self.bar.inc(1);
                if result == StepResult::Failed {
                    self.say(&format!("{host}: failed: {}", text::shorten(label, 80)));
                }
            }
        }
    }
}
