//! Holds a case's runs against what it expects.

use serde_json::{Value, json};

use crate::deploy::Report;
use crate::format::Case;
use crate::support::Run;

/// `run` plans, and also applies if it is given `true`. Gives all that the runs printed.
pub fn case(case: &Case, mut run: impl FnMut(bool) -> Report) -> String {
    let mut printed = format!("=== {}\n", case.about);
    let mut run = |title: &str, applies: bool| {
        let Report { json, plan, results, round_trips } = run(applies);
        printed += &match title {
            "apply" => format!("--- apply\n{results}"),
            _ => format!(
                "--- {title} ({})\n{plan}",
                plan_core::text::count(round_trips, "round trip")
            ),
        };
        without_words(json)
    };
    let planned = case.says.iter().fold(run("plan", false), |run, text| run.says(text));
    let reasons = json!(planned.reasons());
    for wanted in &case.reasons {
        let mut typed =
            reasons.as_array().unwrap().iter().flat_map(|it| it.as_object().unwrap().values());
        assert!(typed.any(|reason| fits(reason, wanted)), "{wanted} is missing from {reasons:#}");
    }
    if let Some(message) = &case.refused {
        planned.says(message).exits(1);
        return printed;
    }
    let planned = planned.ok();
    let verdicts = planned.verdicts();
    assert_eq!(Some(&verdicts), case.plan.as_ref(), "{planned}");
    let foreseen: Vec<_> = verdicts
        .split(' ')
        .map(|word| if word == "unchanged" { word } else { "changed" })
        .collect();
    if let Some(message) = &case.fails {
        run("apply", true).exits(1).says(message);
    } else if !verdicts.is_empty() && foreseen.contains(&"changed") {
        let applied = run("apply", true).ok();
        let results = applied.results().replace("skipped", "unchanged");
        assert_eq!(results, case.applied.clone().unwrap_or(foreseen.join(" ")), "{applied}");
        let again = run("again", true).ok();
        let settled = vec!["unchanged"; foreseen.len()].join(" ");
        assert_eq!(again.verdicts(), case.again.clone().unwrap_or(settled), "{again}");
    }
    printed
}

/// Only the snapshots may depend on the words of a reason.
fn without_words(run: Run) -> Run {
    let lines = run.stdout.split_inclusive('\n');
    Run {
        stdout: lines.filter(|line| !line.trim_start().starts_with("\"reason\": ")).collect(),
        ..run
    }
}

fn fits(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, wanted)| fits(&found[key], wanted))
        }
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| fits(found, wanted))
        }
        (Value::String(found), Value::String(wanted)) => {
            wanted.strip_suffix('*').map_or(found == wanted, |start| found.starts_with(start))
        }
        (Value::Null, _) => wanted == false,
        _ => found == wanted,
    }
}
