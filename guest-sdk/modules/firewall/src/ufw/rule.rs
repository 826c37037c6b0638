//! `firewall.ufw_rule`: one rule, which ufw itself compares and writes.

use plan_sdk::resource::{Change, Check, Command, Refusal};
use plan_sdk::{Function, Value, map};

use super::RULES;

pub fn function() -> Function {
    Function::resource("ufw_rule", converge)
        .doc("Adds or deletes one rule of ufw, and leaves the others alone.\n\nIt does not turn ufw on. Nothing checks while planning that the rule lets `plan` in.")
        .required("rule", "list of text", "As `ufw` takes it, word by word, such as `allow`, `22/tcp`. It may start with `route`.")
        .optional("present", "boolean", true, "Whether it should be there.")
        .optional("position", "integer", (), "Where a new rule goes, from 1. Without it, at the end.")
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let (words, present) = (args["rule"].to::<Vec<String>>(), args["present"].to::<bool>());
    let (route, rule) = words.split_at(usize::from(words.first().is_some_and(|it| it == "route")));
    if !rule.first().is_some_and(|it| ["allow", "deny", "reject", "limit"].contains(&it.as_str())) {
        return Err("`rule` must start with `allow`, `deny`, `reject` or `limit`".into());
    }
    let ufw = |options: &[&str], verb: &[&str]| {
        Command::new(["ufw"]).args(options).args(route).args(verb).args(rule)
    };
    let verb: &[&str] = if present { &[] } else { &["delete"] };
    // Rules for the same traffic take each other's place.
    let key = format!(
        "ufw rule {route:?} {:?}",
        Vec::from_iter(rule[1..].iter().take_while(|it| *it != "comment"))
    );
    let state = Value::from(present.then(|| words.join(" ")));
    let is_met = match check.expected(&key) {
        Some(expected) => expected == state,
        None => {
            // A command may reset ufw, and an earlier step may bring an application's profile.
            check.wait_for_commands();
            check.wait_for_path("/etc/ufw/applications.d/");
            check.probe_ahead(counting());
            let said = check.probe(ufw(&["--dry-run"], verb)).succeeded()?;
            match present {
                true => said.lines().all(|line| line.starts_with("Skipping")),
                false => !would_delete(&said, &check.probe(counting()).stdout),
            }
        }
    };
    if is_met {
        return Ok(());
    }
    let position =
        args["position"].to::<Option<i64>>().filter(|_| present).map(|it| it.to_string());
    let command =
        position.map_or_else(|| ufw(&[], verb), |position| ufw(&[], &["insert", &position]));
    check.change(Change::new(if present { "add" } else { "remove" }).what("rule"));
    check.run(command.contained().touches(RULES));
    check.undo(map! { "present" => !present });
    check.expect(&key, state);
    Ok(())
}

const MARK: &str = "### tuple ";

/// The files are in the script, since an earlier step's other rule must not make this one conditional.
fn counting() -> Command {
    Command::new(["sh", "-c", &format!("grep -hc '^{MARK}' {}", RULES.join(" "))])
}

/// A dry run prints each family's file as it would be, whether or not the rule was in it.
fn would_delete(dry_run: &str, counts: &str) -> bool {
    dry_run.split("*filter").skip(1).any(|file| {
        let saved = counts.lines().nth(usize::from(file.contains(":ufw6-")));
        saved.and_then(|it| it.parse().ok()).is_some_and(|saved| file.matches(MARK).count() < saved)
    })
}
