use plan_core::shell::quote_all;

use super::{Arguments, Module, Step, Work};
use crate::stop::Result;
use crate::vars;

pub const IPTABLES: Module = Module {
    names: "iptables",
    arguments: "chain table state action rule_num ip_version flush policy chain_management wait numeric protocol source destination match tcp_flags jump \
        gateway log_prefix log_level to_destination destination_ports to_source goto in_interface out_interface source_port destination_port to_ports \
        set_dscp_mark set_dscp_mark_class syn ctstate src_range dst_range match_set match_set_flags limit limit_burst uid_owner gid_owner reject_with \
        icmp_type comment",
    translate: iptables,
};

/// Each argument, its option, and the match that has it. A rule keeps its matches in this order.
const OPTIONS: &str = "protocol -p, source -s, destination -d, match -m, tcp_flags --tcp-flags, jump -j, gateway --gateway, log_prefix --log-prefix, \
    log_level --log-level, to_destination --to-destination, destination_ports --dports multiport, to_source --to-source, goto -g, in_interface -i, \
    out_interface -o, source_port --source-port, destination_port --destination-port, to_ports --to-ports, set_dscp_mark --set-dscp, \
    set_dscp_mark_class --set-dscp-class, syn --syn, ctstate --ctstate conntrack, src_range --src-range iprange, dst_range --dst-range iprange, \
    match_set --match-set set, limit --limit limit, limit_burst --limit-burst limit, uid_owner --uid-owner owner, gid_owner --gid-owner owner, \
    reject_with --reject-with, icmp_type --icmp-type, comment --comment comment";

fn iptables(args: &Arguments) -> Result<Work> {
    let families: &[bool] = match args.choice("ip_version", &["ipv4", "ipv6", "both"])? {
        Some("both") => &[false, true],
        version => &[version == Some("ipv6")],
    };
    Ok(Work::of(
        families.iter().map(|is_ipv6| step(args, *is_ipv6)).collect::<Result<Vec<_>>>()?.concat(),
    ))
}

fn step(args: &Arguments, is_ipv6: bool) -> Result<Vec<Step>> {
    let table = args.filled("table")?.unwrap_or("filter".into());
    if args.is("flush", false)? {
        let words = [if is_ipv6 { "ip6tables" } else { "iptables" }, "-w", "-t", &table, "-F"]
            .map(str::to_owned);
        return Ok(vec![
            Step::new("server.shell")
                .with("commands", quote_all(words.into_iter().chain(args.filled("chain")?)))
                .every_time(),
        ]);
    }
    let (chain, present, rule) =
        (args.required("chain")?, args.is_present()?, rule(args, is_ipv6)?);
    let on = |kind| {
        Step::new(kind)
            .with("chain", &*chain)
            .with("table", &*table)
            .with("ipv6", is_ipv6)
            .with("present", present)
    };
    if let Some(policy) = args.filled("policy")? {
        return Ok(vec![on("firewall.iptables_chain").with("policy", policy)]);
    }
    let manages_chain = args.is("chain_management", false)? && (present || rule.is_empty());
    let mut steps = Vec::from_iter(manages_chain.then(|| on("firewall.iptables_chain")));
    if !rule.is_empty() {
        let inserts = args.choice("action", &["append", "insert"])? == Some("insert");
        steps.push(
            on("firewall.iptables_rule")
                .with("rule", rule)
                .with("position", args.integer("rule_num")?.or(Some(1)).filter(|_| inserts)),
        );
    }
    Ok(steps)
}

fn rule(args: &Arguments, is_ipv6: bool) -> Result<Vec<String>> {
    let (mut words, mut matches) = (Vec::<String>::new(), args.names("match")?);
    for entry in OPTIONS.split(", ") {
        let mut parts = entry.split_whitespace();
        let (name, option, needed) =
            (parts.next().unwrap_or_default(), parts.next().unwrap_or_default(), parts.next());
        let Some(given) = args.value(name) else { continue };
        let (option, needed, mut values) = match name {
            "match" => {
                words.extend(matches.iter().flat_map(|it| [option.to_owned(), it.clone()]));
                continue;
            }
            "tcp_flags" => {
                let flags = |key: &str| {
                    given.get_attr(key).map(|it| {
                        Vec::from_iter(vars::one_or_many(&it).iter().map(ToString::to_string))
                            .join(",")
                    })
                };
                (option, None, Vec::from_iter(["flags", "flags_set"].into_iter().flat_map(flags)))
            }
            "syn" => {
                let wanted = args.choice(name, &["ignore", "match", "negate"])?;
                words.extend(
                    ["!", option]
                        .into_iter()
                        .skip(
                            ["negate", "match", "ignore"]
                                .iter()
                                .take_while(|it| Some(**it) != wanted)
                                .count(),
                        )
                        .map(str::to_owned),
                );
                continue;
            }
            "ctstate" if matches.iter().any(|it| it == "state") => {
                ("--state", None, vec![args.names(name)?.join(",")])
            }
            "ctstate" | "destination_ports" => (option, needed, vec![args.names(name)?.join(",")]),
            "match_set" => {
                (option, needed, vec![args.required(name)?, args.required("match_set_flags")?])
            }
            "icmp_type" if is_ipv6 => ("--icmpv6-type", None, vec![args.required(name)?]),
            _ => (option, needed, vec![args.required(name)?]),
        };
        if values.iter().any(String::is_empty) {
            continue;
        }
        let implied =
            [("reject_with", "REJECT"), ("set_dscp_mark", "DSCP"), ("set_dscp_mark_class", "DSCP")]
                .into_iter()
                .find(|it| it.0 == name);
        words.extend(
            implied
                .filter(|_| !args.has("jump"))
                .into_iter()
                .flat_map(|it| ["-j", it.1])
                .map(str::to_owned),
        );
        if let Some(needed) = needed.filter(|needed| !matches.iter().any(|it| it == needed)) {
            words.extend(["-m", needed].map(str::to_owned));
            matches.push(needed.to_owned());
        }
        if let Some(rest) = values[0].strip_prefix('!').filter(|_| name != "comment") {
            words.push("!".to_owned());
            values[0] = rest.trim_start().to_owned();
        }
        words.extend([option.to_owned()].into_iter().chain(values));
    }
    Ok(words)
}
