//! `firewall.iptables_rule` and `firewall.iptables_chain`, which change the kernel's tables in place.

use plan_sdk::resource::{Change, Check, Command, Refusal};
use plan_sdk::{Function, Value, map};

pub fn rule() -> Function {
    let function = Function::resource("iptables_rule", converge_rule)
        .doc("Adds or deletes one rule of iptables, until the next boot.\n\nNothing checks while planning that the rule lets `plan` in.");
    with_chain(function)
        .required(
            "rule",
            "list of text",
            "As `iptables` takes it, word by word, such as `-p`, `tcp`, `-j`, `DROP`.",
        )
        .optional(
            "position",
            "integer",
            (),
            "Where a new rule goes, from 1. Without it, at the end.",
        )
}

pub fn chain() -> Function {
    let function = Function::resource("iptables_chain", converge_chain)
        .doc("Makes or deletes a chain of iptables, or sets a policy, until the next boot.\n\nOnly a chain that is empty and unused can be deleted.");
    with_chain(function).optional("policy", "one of ACCEPT, DROP", (), "For a built-in chain.")
}

fn with_chain(function: Function) -> Function {
    function
        .required("chain", "text", "Such as `INPUT`.")
        .optional(
            "table",
            "one of filter, nat, mangle, raw, security",
            "filter",
            "The chain's table.",
        )
        .optional("ipv6", "boolean", false, "Use `ip6tables`.")
        .optional("present", "boolean", true, "Whether it should be there.")
}

struct Chain {
    name: String,
    start: [String; 4],
}

impl Chain {
    fn of(check: &mut Check, args: &Value) -> Result<Chain, Refusal> {
        let name: String = args["chain"].to();
        if name.is_empty() || name.starts_with(['-', '!']) || name.contains(char::is_whitespace) {
            return Err(format!("{name:?} is not the name of a chain").into());
        }
        // A command may flush it.
        check.wait_for_commands();
        let program = if args["ipv6"].to() { "ip6tables" } else { "iptables" };
        Ok(Chain { name, start: [program.into(), "-w".into(), "-t".into(), args["table"].to()] })
    }

    fn command(&self, option: &str) -> Command {
        Command::new(&self.start).args([option, &self.name])
    }

    fn key(&self) -> String {
        format!("{} {}", self.start.join(" "), self.name)
    }

    /// `-` for a chain that has no policy, and `None` if it is not there.
    fn policy(&self, check: &mut Check) -> Result<Option<String>, Refusal> {
        if let Some(expected) = check.expected(&self.key()) {
            return Ok(expected.to());
        }
        let all = check.probe(Command::new(&self.start).arg("-S")).succeeded()?;
        Ok(all.lines().find_map(|line| match Vec::from_iter(line.split(' '))[..] {
            ["-P", name, policy] if name == self.name => Some(policy.to_owned()),
            ["-N", name] if name == self.name => Some("-".to_owned()),
            _ => None,
        }))
    }
}

fn converge_rule(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let (chain, present) = (Chain::of(check, args)?, args["present"].to::<bool>());
    let rule: Vec<String> = args["rule"].to();
    let (key, test) = (format!("{} {rule:?}", chain.key()), chain.command("-C").args(&rule));
    check.probe_ahead(test.clone());
    if chain.policy(check)?.is_none() && present {
        return Err(Refusal::new(format!("there is no chain {}", chain.name))
            .hint("`firewall.iptables_chain` makes one"));
    }
    let is_there = match check.expected(&key) {
        Some(expected) => expected.to(),
        None => {
            let found = check.probe(test);
            // A rule that jumps to a chain of an earlier step is refused until then.
            let names_new_chain =
                found.stderr.contains("does not exist") || found.stderr.contains("No such file");
            if found.status > 1 && !names_new_chain {
                return found.succeeded().map(drop);
            }
            found.status == 0
        }
    };
    if is_there == present {
        return Ok(());
    }
    let command = match args["position"].to::<Option<i64>>() {
        _ if !present => chain.command("-D"),
        Some(position) => chain.command("-I").arg(position.to_string()),
        None => chain.command("-A"),
    };
    check.change(Change::new(if present { "add" } else { "remove" }).what("rule"));
    check.run(command.args(&rule).contained());
    check.undo(map! { "present" => !present });
    check.expect(&key, present);
    Ok(())
}

fn converge_chain(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let (chain, present) = (Chain::of(check, args)?, args["present"].to::<bool>());
    let (change, command, back, left) =
        match (chain.policy(check)?, args["policy"].to::<Option<String>>()) {
            (Some(old), Some(new)) if present && old == new => return Ok(()),
            (Some(old), Some(new)) if present && old != "-" => (
                Change::set("policy", &old, &new),
                chain.command("-P").arg(&new),
                map! { "policy" => old },
                Some(new),
            ),
            (_, Some(_)) => {
                return Err("only a built-in chain has a `policy`, and it is always present".into());
            }
            (None, None) if present => (
                Change::new("create").what("chain"),
                chain.command("-N"),
                map! { "present" => false },
                Some("-".into()),
            ),
            (Some(_), None) if !present => (
                Change::new("remove").what("chain"),
                chain.command("-X"),
                map! { "present" => true },
                None,
            ),
            (_, None) => return Ok(()),
        };
    check.change(change);
    check.run(command.contained());
    check.undo(back);
    check.expect(&chain.key(), left);
    Ok(())
}
