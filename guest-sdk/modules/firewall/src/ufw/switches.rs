//! `firewall.ufw_settings`: what ufw has beside its rules.

use plan_sdk::resource::{Change, Check, Command, Refusal};
use plan_sdk::{Function, Value};

use super::settings::{self, Settings};
use super::{CONFIG, DEFAULTS, RULES};

/// Each argument, and its part of a key in [`DEFAULTS`].
const DIRECTIONS: [(&str, &str); 3] =
    [("incoming", "INPUT"), ("outgoing", "OUTPUT"), ("routed", "FORWARD")];

pub fn function() -> Function {
    let function = Function::resource("ufw_settings", converge)
        .doc("Turns ufw on or off, and sets its default policies and its logging.\n\nWhat is left out stays as it is. Nothing checks while planning that the result lets `plan` in.")
        .optional("enabled", "boolean", (), "Whether ufw is on, now and at boot.")
        .optional("logging", "one of on, off, low, medium, high, full", (), "`on` is any level, and `low` if it was off.");
    DIRECTIONS.iter().fold(function, |function, (direction, _)| {
        function.optional(
            direction,
            "one of allow, deny, reject",
            (),
            &format!("The policy for {direction} traffic."),
        )
    })
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let status = Command::new(["ufw", "status"]);
    check.read_ahead(CONFIG);
    check.probe_ahead(status.clone());
    check.wait_for_commands();
    let defaults = Settings(settings::read(check, DEFAULTS)?);
    let config = Settings(settings::read(check, CONFIG)?);
    let run = |check: &mut Check, words: &[&str], file: &str| {
        check.run(
            Command::new(["ufw"]).args(words).contained().touches(RULES.into_iter().chain([file])),
        );
    };
    let mut back = Vec::new();
    for (direction, key) in DIRECTIONS {
        let found = defaults
            .get(&format!("DEFAULT_{key}_POLICY"))
            .replace("accept", "allow")
            .replace("drop", "deny");
        if let Some(wanted) = args[direction].to::<Option<String>>().filter(|it| *it != found) {
            check.change(Change::set(&format!("{direction} policy"), &found, &wanted));
            run(check, &["default", &wanted, direction], DEFAULTS);
            back.push((direction.to_owned(), found.into()));
        }
    }
    let level = config.get("LOGLEVEL");
    let differs = |wanted: &String| if wanted == "on" { level == "off" } else { *wanted != level };
    if let Some(wanted) = args["logging"].to::<Option<String>>().filter(differs) {
        check.change(Change::set("logging", &level, &wanted));
        run(check, &["logging", &wanted], CONFIG);
        back.push(("logging".to_owned(), level.into()));
    }
    if let Some(wanted) = args["enabled"].to::<Option<bool>>() {
        let is_active = check.probe(status).succeeded()?.starts_with("Status: active");
        if is_active != wanted || (config.get("ENABLED") == "yes") != wanted {
            let verb = if wanted { "enable" } else { "disable" };
            check.change(Change::new(verb).what("firewall"));
            run(check, &["--force", verb], CONFIG);
            back.push(("enabled".to_owned(), is_active.into()));
        }
    }
    if !back.is_empty() {
        check.undo(Value::Map(back));
    }
    Ok(())
}
