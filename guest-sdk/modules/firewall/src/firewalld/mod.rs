//! `firewall.firewalld`: rich rules in a zone, at priorities of their own.
//!
//! A zone or a policy of its own would need a reload, which discards the runtime rules of others.

pub mod entry;
mod kernel;
mod zone;

use plan_sdk::resource::{Change, Check, Command, Refusal};
use plan_sdk::{Function, Value};

use self::zone::Zone;
use crate::lockout::Outcome;
use crate::report;
use crate::set::RuleSet;

const CONFIG: &str = "/etc/firewalld/firewalld.conf";
const UNIT: &str = "firewalld.service";
/// The exit status of firewall-cmd.
const NOT_RUNNING: i32 = 252;

pub fn function() -> Function {
    let doc = "Filters incoming traffic with firewalld, and starts it.\n\n\
        Its rules are a zone's rich rules with the priorities -7526, 7526 and 7527, both at runtime \
        and permanently. Others are left alone. A rule cannot have an `interface`.";
    let exclusive = "Also remove the zone's own services and ports, such as `ssh`.";
    RuleSet::parameters(Function::resource("firewalld", converge).doc(doc))
        .optional("zone", "text", (), "The zone, if not the default one.")
        .optional("exclusive", "boolean", false, exclusive)
}

/// One of the configurations that firewalld has.
#[derive(Clone, Copy, PartialEq)]
enum Store {
    Runtime,
    Permanent,
    /// The permanent one, while the daemon is stopped.
    Offline,
}

impl Store {
    fn command(self) -> Command {
        match self {
            Store::Runtime => Command::new(["firewall-cmd"]),
            Store::Permanent => Command::new(["firewall-cmd", "--permanent"]),
            Store::Offline => Command::new(["firewall-offline-cmd"]),
        }
    }

    fn list(self) -> Command {
        self.command().arg("--list-all-zones")
    }

    fn zones(self, check: &mut Check) -> Result<Vec<Zone>, Refusal> {
        Ok(Zone::parse_all(&check.probe(self.list()).succeeded()?))
    }
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let set = RuleSet::from_arguments(args)?;
    if let Some(rule) = set.rules.iter().find(|rule| rule.interface.is_some()) {
        let message = format!("firewalld has no rule for one interface, such as `{rule}`");
        return Err(Refusal::new(message).hint("give that interface's zone as `zone`"));
    }
    set.guard_login(check)?;
    check.read_ahead(CONFIG);
    for probe in [Store::Runtime.list(), Store::Permanent.list(), table(), systemctl("is-enabled")]
    {
        check.probe_ahead(probe);
    }
    check.has_program_ahead("nft");
    if !set.present && !check.has_program("firewall-cmd") {
        return Ok(());
    }
    let is_running = check.probe(Store::Runtime.list()).status != NOT_RUNNING;
    let config = check.read(CONFIG).map(|it| it.text()).unwrap_or_default();
    let setting = |key: &str| config.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    let default_zone = setting("DefaultZone=").unwrap_or("public");
    let name = args["zone"].to::<Option<String>>().unwrap_or(default_zone.to_owned());
    if check.expected("firewalld").is_some() {
        check.wait_for_changes();
    }
    check.expect("firewalld", true);

    let saved_in = if is_running { Store::Permanent } else { Store::Offline };
    let saved_zones = saved_in.zones(check)?;
    let saved = find(&saved_zones, &name)?;
    let live = is_running.then(|| find(&Store::Runtime.zones(check)?, &name)).transpose()?;
    for zone in live.iter().chain([&saved]) {
        if !set.present && !zone.own_rules().is_empty() {
            set.guard_login_by(check, |connection| zone.outcome(connection))?;
        }
    }
    let is_damaged = match &live {
        Some(zone) if set.present && setting("FirewallBackend=") != Some("iptables") => {
            check.has_program("nft") && !is_loaded(check, zone)
        }
        _ => false,
    };
    let starts = set.present && (!is_running || is_damaged);
    if starts {
        set.guard_login_by(check, |connection| {
            let cause =
                |it: &Zone| it.may_drop(connection, it.name == name, it.name == default_zone);
            saved_zones.iter().find_map(cause).map_or(Outcome::Accepted, Outcome::Unknown)
        })?;
    }
    let exclusive = set.present && args["exclusive"].to();
    if let Some(live) = live.filter(|_| !starts) {
        edit(check, Store::Runtime, &live, &set, exclusive);
    }
    edit(check, saved_in, &saved, &set, exclusive);
    if starts {
        start(check, is_running);
    }
    if set.present && check.probe(systemctl("is-enabled")).stdout.trim() == "disabled" {
        check.change(Change::new("enable").what("unit").names([UNIT]));
        check.run(systemctl("enable").contained());
    }
    Ok(())
}

fn find(zones: &[Zone], name: &str) -> Result<Zone, Refusal> {
    let zone = zones.iter().find(|zone| zone.name == name).cloned();
    zone.ok_or_else(|| format!("firewalld has no zone {name:?}").into())
}

fn systemctl(verb: &str) -> Command {
    Command::new(["systemctl", verb, UNIT])
}

fn table() -> Command {
    Command::new(["nft", "--stateless", "list", "table", "inet", "firewalld"])
}

fn is_loaded(check: &mut Check, zone: &Zone) -> bool {
    let listed = check.probe(table());
    listed.status == 0 && kernel::agrees(&listed.stdout, zone)
}

fn start(check: &mut Check, is_running: bool) {
    let verb = if is_running { "restart" } else { "start" };
    let change = Change::new(verb).what("unit").names([UNIT]);
    if is_running {
        // A reload fails once the table is gone.
        check.change(change.since("the kernel's rules are not those that it loaded"));
        check.change(Change::new("discard").what("runtime rules that are not permanent"));
    } else {
        check.change(change);
    }
    check.run(systemctl(verb).contained());
    // It is active before its rules are loaded, and answers this only after.
    check.run(Store::Runtime.list().contained());
}

/// New rules come before old ones go, so what both sets allow or deny stays so throughout.
fn edit(check: &mut Check, store: Store, zone: &Zone, set: &RuleSet, exclusive: bool) {
    let place = if store == Store::Runtime { "runtime" } else { "permanent" };
    let mut old = zone.own_rules();
    let new = if set.present { zone::rich_rules(set) } else { Vec::new() };
    // Backwards, so that the last rule goes first, and those that deny go last.
    old.sort_by(|a, b| b.cmp(a));
    let (added, removed) = (report::missing_from(&old, &new), report::missing_from(&new, &old));
    let run = |check: &mut Check, option: &str, values: &[&String]| {
        if !values.is_empty() {
            let command = store.command().arg(format!("--zone={}", zone.name));
            let command = command.args(values.iter().map(|it| format!("--{option}={it}")));
            check.run(command.contained().touches(["/etc/firewalld/zones"]));
        }
    };
    let changes = !added.is_empty() || !removed.is_empty();
    if changes {
        let summaries = |all: &[&String]| Vec::from_iter(all.iter().map(|it| zone::summary(it)));
        report::rules(check, &format!("{place} rule"), &summaries(&removed), &summaries(&added));
        let sorted = |mut rules: Vec<String>| {
            rules.sort();
            report::text(&rules)
        };
        let label = format!("{place} zone {}", zone.name);
        check.diff(&label, &sorted(old.clone()), &sorted(new.clone()));
    }
    run(check, "add-rich-rule", &added);
    run(check, "remove-rich-rule", &removed);

    // To firewall-offline-cmd, `--remove-service` means the default zone.
    let service =
        if store == Store::Offline { "remove-service-from-zone" } else { "remove-service" };
    for (noun, option, all) in
        [("service", service, &zone.services), ("port", "remove-port", &zone.ports)]
    {
        let open = Vec::from_iter(all.iter().filter(|it| *it != "dhcpv6-client"));
        if exclusive && !open.is_empty() {
            check.change(Change::new("remove").what(&format!("{place} {noun}")).names(&open));
            run(check, option, &open);
        } else if set.present && changes && store != Store::Runtime && !open.is_empty() {
            let open = Vec::from_iter(open.iter().map(|it| it.as_str())).join(", ");
            let name = &zone.name;
            check.warn(&format!(
                "the zone {name} also opens {open}, which `exclusive` would remove"
            ));
        }
    }
}
