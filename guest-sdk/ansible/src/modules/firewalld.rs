use super::{Arguments, Module, Step, Work};
use crate::stop::Result;
use crate::vars;

/// A firewalld that is stopped gets its saved configuration changed, with `offline` or without.
pub const FIREWALLD: Module = Module {
    names: "firewalld",
    arguments: "service port protocol source interface rich_rule icmp_block target port_forward masquerade forward icmp_block_inversion \
        zone state permanent immediate offline timeout",
    translate: firewalld,
};

fn firewalld(args: &Arguments) -> Result<Work> {
    args.only_as("timeout=0")?;
    let state = args
        .choice("state", &["enabled", "disabled", "present", "absent"])?
        .ok_or_else(|| args.missing("state"))?;
    let (present, permanent, zone) = (
        ["enabled", "present"].contains(&state),
        args.is("permanent", false)?,
        args.filled("zone")?,
    );
    let mut entries = Vec::new();
    for name in
        ["service", "port", "protocol", "source", "interface", "rich_rule", "icmp_block", "target"]
    {
        entries.extend(args.filled(name)?.map(|value| (name, value.trim().to_owned(), present)));
    }
    for name in ["masquerade", "forward", "icmp_block_inversion"] {
        entries.extend(args.flag(name)?.map(|is_on| (name, String::new(), is_on == present)));
    }
    for forward in args.value("port_forward").into_iter().flat_map(vars::one_or_many) {
        let part = |key: &str| {
            vars::entries(&forward).find(|it| it.0 == key).map(|it| format!("{key}={}", it.1))
        };
        entries.push((
            "forward_port",
            Vec::from_iter(["port", "proto", "toport", "toaddr"].into_iter().filter_map(part))
                .join(":"),
            present,
        ));
    }
    if entries.is_empty() {
        entries.push(("zone", args.required("zone")?, present));
    }
    let runtime = args.is("immediate", false)? || !permanent;
    Ok(Work::of(entries.into_iter().map(|(kind, value, present)| {
        let step = Step::new("firewall.firewalld_entry")
            .with("value", value)
            .with("kind", kind.replace('_', "-"));
        step.with("zone", zone.clone())
            .with("present", present)
            .with("permanent", permanent)
            .with("runtime", runtime)
    })))
}
