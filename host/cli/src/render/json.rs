//! `--json`. Its fields are part of the public contract: add, but never rename or remove.

use std::fmt::Write;

use plan_core::{Diagnostic, DiffBody, Member, Step, Value, Verdict, text};
use plan_engine::{Applied, Failure, Message, Plan, StepResult};
use plan_ops::catalogue;
use plan_sandbox::Level;
use serde::{Serialize, Serializer};

use super::results::{Column, column, result, unplanned};
use super::{group, rollout};
use crate::args::Output;

/// Bytes that are not text become `{"hex": …}`, and a tagged value `{TAG: …}`.
pub struct Json<'a>(pub &'a Value);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => output.serialize_unit(),
            Value::Bool(value) => output.serialize_bool(*value),
            Value::Int(value) => output.serialize_i64(*value),
            Value::Float(value) => output.serialize_f64(*value),
            Value::Text(text) => output.serialize_str(text),
            Value::Bytes(bytes) => output.collect_map([("hex", hex::encode(bytes))]),
            Value::List(items) => output.collect_seq(items.iter().map(Json)),
            Value::Map(map) => {
                output.collect_map(map.iter().map(|(key, value)| (key, Json(value))))
            }
            Value::Tagged(tag, inner) => output.collect_map([(tag, Json(inner))]),
        }
    }
}

fn as_json<S: Serializer>(value: &Value, output: S) -> Result<S::Ok, S::Error> {
    Json(value).serialize(output)
}

pub fn pretty(value: &impl Serialize) -> String {
    for_terminal(serde_json::to_string_pretty(value).expect("every key is text")) + "\n"
}

pub fn compact(value: &Value) -> String {
    for_terminal(serde_json::to_string(&Json(value)).expect("every key is text"))
}

/// JSON escapes only the controls below a space. The others can occur only inside its strings.
fn for_terminal(json: String) -> String {
    let is_unsafe = |c: char| c > '~' && text::is_unsafe(c);
    if !json.contains(is_unsafe) {
        return json;
    }
    json.chars().fold(String::new(), |mut safe, c| {
        let _ = if is_unsafe(c) { write!(safe, "\\u{:04x}", c as u32) } else { safe.write_char(c) };
        safe
    })
}

type Names<'a> = Vec<&'a str>;

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    offline: bool,
    hosts: Names<'a>,
    steps: Vec<StepReport<'a>>,
    failures: Vec<Problem<'a>>,
    warnings: Vec<Problem<'a>>,
    batches: Vec<Names<'a>>,
    max_failures: Option<usize>,
    #[serde(flatten)]
    ending: Option<Ending<'a>>,
}

#[derive(Serialize)]
struct Ending<'a> {
    interrupted: bool,
    halted: bool,
    unfinished: Names<'a>,
}

#[derive(Serialize)]
struct StepReport<'a> {
    id: String,
    occurrence: u32,
    row: usize,
    section: Option<&'a str>,
    kind: &'a str,
    name: &'a str,
    #[serde(serialize_with = "as_json")]
    args: Value,
    #[serde(serialize_with = "as_json")]
    options: Value,
    secrets: &'a [String],
    change: Names<'a>,
    conditional: Names<'a>,
    unchanged: Names<'a>,
    reasons: Vec<Reason<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    modules: Vec<ModuleReport<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diffs: Option<Vec<DiffReport<'a>>>,
    #[serde(flatten)]
    results: Option<Results<'a>>,
}

#[derive(Serialize)]
struct Results<'a> {
    changed: Names<'a>,
    failed: Names<'a>,
    not_run: Names<'a>,
    skipped: Names<'a>,
    ignored: Names<'a>,
    unplanned: Names<'a>,
}

#[derive(Serialize)]
struct Reason<'a> {
    reason: &'a str,
    hosts: Names<'a>,
}

/// `via` has the modules that led to `module`, the one that the deploy called first.
#[derive(Serialize)]
struct ModuleReport<'a> {
    module: Option<&'a str>,
    via: Names<'a>,
    hosts: Names<'a>,
}

#[derive(Serialize)]
struct DiffReport<'a> {
    path: &'a str,
    hosts: Names<'a>,
    diff: Option<&'a str>,
    withheld: Option<&'static str>,
}

#[derive(Serialize)]
struct Problem<'a> {
    host: &'a str,
    step: Option<&'a str>,
    place: Option<&'a str>,
    message: String,
}

pub fn plan(plan: &Plan, applied: Option<&Applied>, output: Output) -> String {
    let (mut steps, mut section, mut rows) = (Vec::new(), None, 0..);
    for row in &plan.rows {
        if row.record().is_section() {
            section = Some(row.record().label());
        } else if let Some(number) = rows.next() {
            steps.extend(row.steps.iter().map(|step| StepReport {
                row: number,
                section,
                ..report(plan, applied, step, output)
            }));
        }
    }
    let (mut failures, mut warnings) = (Vec::new(), Vec::new());
    for (index, host) in plan.hosts.iter().enumerate() {
        let result = applied.map(|applied| &applied.hosts[index]);
        let failure = host.failure.as_deref().or(result.and_then(|result| result.failure.as_ref()));
        failures.extend(
            failure.map(|Failure { step, error }| problem(&host.name, step.as_deref(), error)),
        );
        let messages =
            host.messages.iter().chain(result.iter().flat_map(|result| &result.messages));
        let is_warning = |message: &&Message| message.level == Level::Warning;
        warnings.extend(
            messages.filter(is_warning).map(|message| problem(&host.name, None, &message.text)),
        );
    }
    let (hosts, ending) = (
        plan.hosts.iter().map(|host| host.name.as_str()).collect(),
        applied.map(|applied| Ending {
            interrupted: applied.interrupted,
            halted: applied.halted,
            unfinished: applied.unfinished(plan),
        }),
    );
    pretty(&Document {
        format: 1,
        offline: plan.offline,
        hosts,
        steps,
        failures,
        warnings,
        batches: rollout::batches(plan),
        max_failures: plan.rollout.max_failures,
        ending,
    })
}

fn problem<'a>(host: &'a str, step: Option<&'a str>, error: &'a Diagnostic) -> Problem<'a> {
    let message = step.iter().fold(error.clone(), Diagnostic::context).to_string();
    Problem { host, step, place: error.place.as_deref(), message }
}

fn report<'a>(
    plan: &'a Plan,
    applied: Option<&Applied>,
    step: &'a Step,
    output: Output,
) -> StepReport<'a> {
    let members = || step.members.iter().copied();
    let hosts = |has: &dyn Fn(Member) -> bool| {
        members().filter(|&member| has(member)).map(|member| plan.host_name(member)).collect()
    };
    let planned = |verdict: Verdict| hosts(&|member| plan.forecast(member).verdict == verdict);
    let ended =
        |applied: &Applied, wanted: Column| hosts(&|member| column(applied, member) == wanted);
    let reasons = members().flat_map(|member| {
        plan.forecast(member).reasons().iter().map(move |reason| (reason, plan.host_name(member)))
    });
    let diffs = members().flat_map(|member| {
        plan.forecast(member).diffs().iter().map(move |diff| (diff, plan.host_name(member)))
    });
    let diff = |(diff, hosts): (&'a plan_core::Diff, Names<'a>)| {
        let (text, withheld) = match &diff.body {
            DiffBody::Hunks(hunks) => (Some(hunks.as_str()), None),
            DiffBody::Binary => (None, Some("binary")),
            DiffBody::TooLarge => (None, Some("large")),
            DiffBody::Withheld => (None, Some("private")),
            DiffBody::Secret => (None, Some("secret")),
        };
        DiffReport { path: &diff.path, hosts, diff: text, withheld }
    };
    let origins = members().filter_map(|member| {
        let chain = plan.entry(member).origin.as_ref()?.0.iter().map(|module| module.name.as_str());
        Some((chain.collect::<Names<'a>>(), plan.host_name(member)))
    });
    let module =
        |(mut via, hosts): (Names<'a>, Names<'a>)| ModuleReport { module: via.pop(), via, hosts };
    let call = catalogue::shown(&step.record);
    StepReport {
        id: step.record.id().to_string(),
        occurrence: step.occurrence,
        row: 0,
        section: None,
        kind: step.record.kind(),
        name: step.record.label(),
        args: Value::Map(call.args),
        options: Value::Map(call.options),
        secrets: step.record.secrets(),
        change: planned(Verdict::Change),
        conditional: planned(Verdict::Conditional),
        unchanged: applied.map_or_else(
            || planned(Verdict::Unchanged),
            |applied| ended(applied, Column::Unchanged),
        ),
        reasons: group(reasons)
            .into_iter()
            .map(|(reason, hosts)| Reason { reason, hosts })
            .collect(),
        modules: group(origins).into_iter().map(module).collect(),
        diffs: output.shows_diffs().then(|| group(diffs).into_iter().map(diff).collect()),
        results: applied.map(|applied| Results {
            changed: ended(applied, Column::Changed),
            failed: ended(applied, Column::Failed),
            not_run: ended(applied, Column::NotRun),
            skipped: hosts(&|member| result(applied, member) == StepResult::Skipped),
            ignored: hosts(&|member| result(applied, member) == StepResult::Ignored),
            unplanned: hosts(&|member| unplanned(applied, member).is_some()),
        }),
    }
}
