//! `firewall.iptables`: one chain for IPv4 and one for IPv6, and a jump to each.

mod chain;
pub mod filter;
pub mod single;

use plan_sdk::resource::{Change, Check, Refusal};
use plan_sdk::{Function, Value, map};

use self::filter::Filter;
use crate::boot::Boot;
use crate::lockout::Outcome;
use crate::network::Family;
use crate::report;
use crate::rule::Action;
use crate::set::RuleSet;

const CHAIN: &str = "plan-input";
const JUMP: &str = "INPUT -j plan-input";

pub fn function() -> Function {
    let doc = "Filters incoming traffic with iptables and ip6tables.\n\n\
        The rules are the chain `plan-input`, to which the end of `INPUT` jumps. Other rules are left \
        alone. Established connections, loopback, ping, DHCP and essential ICMP are accepted.";
    let persist = "Load the rules at boot, with a systemd unit.";
    RuleSet::parameters(Function::resource("iptables", converge).doc(doc))
        .optional("persist", "boolean", true, persist)
}

/// What this operation owns in one family.
#[derive(PartialEq)]
struct Owned {
    /// `None` without the chain.
    rules: Option<Vec<String>>,
    jumps: usize,
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let set = RuleSet::from_arguments(args)?;
    set.guard_login(check)?;
    boot(&set, &Family::BOTH).ask_ahead(check);
    Filter::ask_ahead(check);
    let mut families = Vec::new();
    if set.present || check.has_program("iptables") {
        for family in Family::BOTH {
            if let Some(filter) = Filter::read(check, family)? {
                converge_family(check, &set, family, &filter)?;
                families.push(family);
            }
        }
    }
    boot(&set, &families).set(check, set.present && args["persist"].to())
}

fn converge_family(
    check: &mut Check,
    set: &RuleSet,
    family: Family,
    filter: &Filter,
) -> Result<(), Refusal> {
    let key = filter::program(family);
    let live = match check.expected(key) {
        Some(it) => Owned { rules: it["rules"].to(), jumps: it["jumps"].to::<u32>() as usize },
        None => {
            let rules = filter.rules(CHAIN).into_iter().map(chain::respelled).collect();
            let rules = filter.has_chain(CHAIN).then_some(rules);
            Owned { rules, jumps: filter.jumps("INPUT", CHAIN) }
        }
    };
    let wanted =
        Owned { rules: set.present.then(|| chain::rules(set, family)), jumps: set.present.into() };
    if let Some(rule) = shadowing(filter).filter(|_| set.present) {
        check.warn(&format!("no {family} packet reaches {CHAIN}, since INPUT has `{rule}` first"));
    }
    if live != wanted {
        if live.jumps > 0 {
            guard_what_follows(check, set, family, filter)?;
        }
        describe(check, family, &live, &wanted);
        filter::commit(check, family, &edits(&live, &wanted));
    }
    check.expect(key, map! { "rules" => wanted.rules, "jumps" => wanted.jumps });
    Ok(())
}

/// A rule before the jump that ends every packet's way.
fn shadowing(filter: &Filter) -> Option<String> {
    let mut before = filter.rules("INPUT").into_iter().take_while(|it| !it.ends_with(CHAIN));
    before.find(|rule| ["-j ACCEPT", "-j DROP", "-j REJECT"].iter().any(|it| rule.starts_with(it)))
}

/// A login that the chain no longer accepts meets the rest of `INPUT`.
fn guard_what_follows(
    check: &mut Check,
    set: &RuleSet,
    family: Family,
    filter: &Filter,
) -> Result<(), Refusal> {
    let input = filter.rules("INPUT");
    let mut after = input.iter().skip_while(|rule| !rule.ends_with(CHAIN));
    let harmless = ["-j ACCEPT", CHAIN];
    let cause = match after.find(|rule| !harmless.iter().any(|it| rule.ends_with(it))) {
        _ if set.present && set.incoming != Action::Accept => return Ok(()),
        Some(rule) => format!("INPUT goes on with `{rule}`"),
        None if filter.input_policy() == "ACCEPT" => return Ok(()),
        None => format!("the policy of INPUT is {}", filter.input_policy()),
    };
    set.guard_login_by(check, |connection| match Family::of(connection.client) == family {
        false => Outcome::Accepted,
        true if set.present => set.outcome(connection, Outcome::Unknown(cause)),
        true => Outcome::Unknown(cause),
    })
}

fn describe(check: &mut Check, family: Family, live: &Owned, wanted: &Owned) {
    let text = |it: &Owned| {
        let rules = it.rules.as_ref().map(|rules| filter::refill(CHAIN, rules));
        report::text(&rules.unwrap_or_default()) + &format!("-A {JUMP}\n").repeat(it.jumps)
    };
    check.diff(filter::program(family), &text(live), &text(wanted));
    let whole = |verb: &str| Change::new(verb).what(&format!("{family} chain")).names([CHAIN]);
    let noun = format!("{family} rule");
    match (&live.rules, &wanted.rules) {
        (_, None) => check.change(whole("remove")),
        (None, Some(new)) => {
            check.change(whole("create"));
            let standard = chain::standard(family).into_iter().filter(|it| new.contains(it));
            report::rules(check, &noun, &Vec::from_iter(standard), new);
        }
        (Some(old), Some(new)) => {
            report::rules(check, &noun, old, new);
            let jumps = |it: &Owned| vec![format!("-A {JUMP}"); it.jumps];
            report::rules(check, &noun, &jumps(live), &jumps(wanted));
        }
    }
}

fn edits(live: &Owned, wanted: &Owned) -> Vec<String> {
    let mut lines = filter::refill(CHAIN, wanted.rules.as_deref().unwrap_or_default());
    lines.extend((live.jumps..wanted.jumps).map(|_| format!("-A {JUMP}")));
    lines.extend((wanted.jumps..live.jumps).map(|_| format!("-D {JUMP}")));
    lines.extend(wanted.rules.is_none().then(|| format!("-X {CHAIN}")));
    lines
}

fn boot(set: &RuleSet, families: &[Family]) -> Boot {
    let path = |family: Family| {
        family.pick("/etc/plan-firewall/iptables.rules", "/etc/plan-firewall/ip6tables.rules")
    };
    let saved = Family::BOTH.map(|family| {
        let rules = filter::transaction(&filter::refill(CHAIN, &chain::rules(set, family)));
        (path(family), format!("# Written by plan.\n{rules}"))
    });
    let load = families.iter().flat_map(|family| {
        let program = filter::program(*family);
        [
            format!("{program}-restore -w --noflush {}", path(*family)),
            format!("/bin/sh -c '{program} -w -C {JUMP} 2>/dev/null || {program} -w -A {JUMP}'"),
        ]
    });
    Boot {
        unit: "plan-iptables.service",
        saved: saved.into(),
        load: load.collect(),
        after: &["netfilter-persistent.service", "iptables.service", "ip6tables.service"],
    }
}
