//! Holds a case's runs against what it expects.

use crate::deploy::Report;
use crate::format::Case;

/// `run` plans, and also applies if it is given `true`. Gives all that the runs printed.
pub fn case(case: &Case, mut run: impl FnMut(bool) -> Report) -> String {
    let mut printed = format!("=== {}\n", case.about);
    let mut run = |title: &str, applies: bool| {
        let Report { json, plan, results } = run(applies);
        printed += &format!("--- {title}\n{}", if title == "apply" { results } else { plan });
        json
    };
    let planned = case.says.iter().fold(run("plan", false), |run, text| run.says(text));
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
