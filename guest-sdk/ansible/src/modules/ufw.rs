use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const UFW: Module = Module {
    names: "ufw",
    arguments: "rule state default|policy direction logging insert insert_relative_to log from_ip|from|src from_port to_ip|dest|to to_port|port \
        proto|protocol name|app delete interface|if interface_in|if_in interface_out|if_out route comment",
    translate: ufw,
};

/// The rule comes before ufw is turned on, since it may be the one that lets `plan` in.
fn ufw(args: &Arguments) -> Result<Work> {
    let state = args.choice("state", &["enabled", "disabled", "reloaded", "reset"])?;
    let policy = args.choice("default", &["allow", "deny", "reject"])?;
    let logging = args.choice("logging", &["on", "off", "low", "medium", "high", "full"])?;
    let mut steps = Vec::new();
    if let Some(verb @ ("reloaded" | "reset")) = state {
        steps.push(
            Step::new("server.shell")
                .with("commands", format!("ufw --force {}", verb.trim_end_matches("ed")))
                .every_time(),
        );
    }
    if let Some(action) = args.choice("rule", &["allow", "deny", "limit", "reject"])? {
        args.only_as("insert_relative_to=zero")?;
        let step = Step::new("firewall.ufw_rule").with("rule", rule(args, action)?);
        steps.push(
            step.with("present", !args.is("delete", false)?)
                .with("position", args.integer("insert")?),
        );
    }
    let enabled = state.filter(|it| it.ends_with("abled")).map(|it| it == "enabled");
    if enabled.is_some() || policy.is_some() || logging.is_some() {
        let direction = policy
            .map_or(Ok(None), |_| args.choice("direction", &["incoming", "outgoing", "routed"]))?;
        let step =
            Step::new("firewall.ufw_settings").with("enabled", enabled).with("logging", logging);
        steps.push(step.with(direction.unwrap_or("incoming"), policy));
    }
    if steps.is_empty() { Err(args.missing("rule")) } else { Ok(Work::of(steps)) }
}

fn rule(args: &Arguments, action: &str) -> Result<Vec<String>> {
    let mut words = Vec::from_iter(args.is("route", false)?.then(|| "route".to_owned()));
    words.push(action.to_owned());
    words.extend(args.filled("direction")?);
    let add = |words: &mut Vec<String>, before: &str, value: Option<String>| {
        words.extend(
            value.into_iter().flat_map(|value| before.split(' ').map(str::to_owned).chain([value])),
        );
    };
    for (name, before) in
        [("interface", "on"), ("interface_in", "in on"), ("interface_out", "out on")]
    {
        add(&mut words, before, args.filled(name)?);
    }
    words.extend(args.is("log", false)?.then(|| "log".to_owned()));
    for end in ["from", "to"] {
        add(&mut words, end, args.filled(&format!("{end}_ip"))?.or(Some("any".into())));
        add(&mut words, "port", args.filled(&format!("{end}_port"))?);
    }
    for (name, before) in [("proto", "proto"), ("name", "app"), ("comment", "comment")] {
        add(&mut words, before, args.filled(name)?);
    }
    Ok(words)
}
