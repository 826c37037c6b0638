//! Machines, and what is to be done with them, as tables and as JSON.

use indexmap::IndexMap;
use plan_cloud::{Action, Creation, Listed, Listing, Machine, Remark, Removal, Target};
use plan_core::text::{self, printable};
use plan_core::{Diagnostic, Result};
use plan_render::table::Table;
use plan_render::{diagnostics, json::pretty};
use serde::Serialize;
use serde_json::{Value, json};

/// Notes that say the same share one, with all their places.
pub fn remarks<'a>(remarks: impl IntoIterator<Item = &'a Remark>) -> String {
    let (mut warnings, mut notes) = (String::new(), IndexMap::<&str, Vec<&str>>::new());
    for remark in remarks {
        match remark {
            Remark::Warning(warning) => warnings += &diagnostics::warning(warning),
            Remark::Note(note) => {
                notes.entry(&note.message).or_default().extend(note.place.as_deref())
            }
        }
    }
    let note = |(message, places): (&str, Vec<&str>)| {
        diagnostics::note(&Diagnostic::new(message).at(places.join(", ")))
    };
    notes.into_iter().map(note).collect::<String>() + &warnings
}

#[derive(Default, Serialize)]
struct Row {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'static str>,
    provider: Option<String>,
    profile: Option<String>,
    account: Option<String>,
    id: Option<String>,
    state: Option<String>,
    location: Option<String>,
    private_ip: Option<String>,
    public_ip: Option<String>,
    /// Whether `plan` made it.
    managed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept_volumes: Vec<String>,
    #[serde(skip)]
    detail: String,
}

impl Row {
    fn of(listed: &Listed) -> Row {
        let Machine { name, id, state, location, private_ip, public_ip, mark, .. } =
            &listed.machine;
        let known = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        Row {
            name: name.clone(),
            provider: Some(listed.provider().to_owned()),
            profile: mark.as_ref().map(|mark| mark.profile.clone()),
            account: Some(listed.account().to_owned()),
            id: known(id),
            state: known(state),
            location: known(location),
            private_ip: private_ip.map(|ip| ip.to_string()),
            public_ip: public_ip.map(|ip| ip.to_string()),
            managed: mark.is_some(),
            kept_volumes: listed.machine.kept_volumes.clone(),
            ..Row::default()
        }
    }
}

fn cell(text: Option<&str>) -> String {
    printable(text.filter(|text| !text.is_empty()).unwrap_or("-")).into_owned()
}

pub fn listing(Listing { machines, failures, .. }: &Listing, as_json: bool) -> String {
    let rows: Vec<Row> = machines.iter().map(Row::of).collect();
    if as_json {
        let failures: Vec<Value> = failures.iter().map(|(_, error)| problem(None, error)).collect();
        return pretty(&document(&rows, failures));
    }
    let titles = ["Machine", "Provider", "Id", "State", "Location", "Address", "Made by plan as"];
    let mut table = Table::new(&titles);
    for row in rows {
        let address = row.public_ip.or(row.private_ip);
        let cells =
            [Some(row.name), row.provider, row.id, row.state, row.location, address, row.profile];
        table.row(cells.iter().map(|text| cell(text.as_deref())).collect());
    }
    match (table.has_rows(), failures.is_empty()) {
        (true, _) => table.render(),
        (false, true) => "No machines.\n".to_owned(),
        (false, false) => String::new(),
    }
}

/// A failure before there was any plan.
pub fn failure(error: &Diagnostic) -> String {
    pretty(&document(&[], vec![problem(None, error)]))
}

fn problem(machine: Option<&str>, error: &Diagnostic) -> Value {
    json!({ "machine": machine, "message": error.to_string() })
}

fn document(machines: &[Row], failures: Vec<Value>) -> Value {
    json!({ "format": 1, "machines": machines, "failures": failures })
}

fn removal_detail(machine: &Machine) -> String {
    let mut detail = machine.state.clone();
    if machine.is_protected {
        detail += "; protected, so this will fail";
    }
    if let Some(request) = &machine.spot_request {
        detail += &format!("; cancels {request}");
    }
    if !machine.kept_volumes.is_empty() {
        detail += &format!("; leaves {}", machine.kept_volumes.join(", "));
    }
    detail
}

/// A plan, with the results that it has so far.
#[derive(Default)]
pub struct Report {
    verb: &'static str,
    rows: Vec<Row>,
    failures: Vec<(Diagnostic, String)>,
}

impl Report {
    pub fn of_creation(plan: &[Creation], deploys: bool) -> Report {
        let mut report = Report { verb: "create", ..Report::default() };
        for step in plan {
            let (wanted, profile) = (&step.wanted, &step.wanted.profile);
            let mut row = step.listed().as_ref().map_or_else(Row::default, Row::of);
            let is_foreign = step.machine.is_some() && !row.managed;
            let (action, mut detail) = match step.action {
                Action::Create => ("create", profile.summary()),
                Action::Resume => ("resume", "begun by an earlier run".to_owned()),
                Action::Keep if is_foreign => {
                    ("keep", "exists, and was not made by plan".to_owned())
                }
                Action::Keep => ("keep", format!("exists, {}", cell(row.state.as_deref()))),
            };
            if step.action != Action::Keep && !wanted.requires.is_empty() {
                detail += &format!(", after {}", text::list(&wanted.requires, 3));
            }
            detail += match deploys {
                true if is_foreign => "; no deploy",
                true if profile.deploy => "; then deploy",
                true => "; no deploy (`deploy: false`)",
                false => "",
            };
            row.profile = row.profile.or_else(|| (!is_foreign).then(|| profile.name.clone()));
            (row.provider, row.account) =
                (Some(profile.provider.name.clone()), Some(step.account().to_owned()));
            let row = Row { name: wanted.name.clone(), action: Some(action), detail, ..row };
            report.add(row, "created", &step.result);
        }
        report
    }

    pub fn of_removal(plan: &[Removal]) -> Report {
        let mut report = Report { verb: "destroy", ..Report::default() };
        for Removal { name, target, result, .. } in plan {
            let (row, action, detail) = match target {
                Target::Own(listed) => {
                    (Row::of(listed), "destroy", removal_detail(&listed.machine))
                }
                Target::Foreign(listed) => {
                    let refusal = Diagnostic::new("plan destroys only the machines that it made");
                    report.fail(&listed.machine.name, refusal);
                    (Row::of(listed), "keep", "not made by plan".into())
                }
                Target::Absent => {
                    (Row { name: name.clone(), ..Row::default() }, "none", "no such machine".into())
                }
            };
            report.add(Row { action: Some(action), detail, ..row }, "destroyed", result);
        }
        report
    }

    fn add(&mut self, row: Row, done: &'static str, result: &Option<Result<()>>) {
        if let Some(Err(error)) = result {
            self.fail(&row.name, error.clone());
        }
        let result = result.as_ref().map(|result| if result.is_ok() { done } else { "failed" });
        self.rows.push(Row { result, ..row });
    }

    /// Notes a failure, and gives its text.
    pub fn fail(&mut self, name: &str, error: Diagnostic) -> String {
        self.failures.push((error, name.to_owned()));
        diagnostics::errors(&self.failures[self.failures.len() - 1..], false)
    }

    pub fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    pub fn has_failed(&self, name: &str) -> bool {
        self.failures.iter().any(|(_, failed)| failed == name)
    }

    pub fn table(&self) -> String {
        let mut table = Table::new(&["Machine", "Action", "Provider", "Account", "Id", "Detail"]);
        for Row { name, action, provider, account, id, detail, .. } in &self.rows {
            let [provider, account, id] = [provider, account, id].map(Option::as_deref);
            table.row(
                [Some(&**name), *action, provider, account, id, Some(detail)].map(cell).into(),
            );
        }
        if table.has_rows() { table.render() } else { String::new() }
    }

    pub fn footer(&self) -> String {
        let mut counts = IndexMap::<String, usize>::new();
        for row in self.rows.iter().filter(|row| !matches!(row.action, Some("keep" | "none"))) {
            let word = row.result.map_or_else(|| format!("to {}", cell(row.action)), str::to_owned);
            *counts.entry(word).or_default() += 1;
        }
        let counts: Vec<String> =
            counts.iter().map(|(word, count)| format!("{count} {word}")).collect();
        let summary = match counts.is_empty() {
            true => format!("Nothing to {}", self.verb),
            false => format!("Machines: {}", counts.join(", ")),
        };
        format!("{}{summary}.\n", diagnostics::errors(&self.failures, false))
    }

    pub fn json(&self, applies: Option<Vec<Value>>) -> String {
        let failures = self.failures.iter().map(|(error, name)| problem(Some(name), error));
        let mut document = document(&self.rows, failures.collect());
        if let Some(applies) = applies {
            document["applies"] = applies.into();
        }
        pretty(&document)
    }
}
