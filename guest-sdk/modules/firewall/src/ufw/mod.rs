//! `firewall.ufw`: the rules that have a mark in their comment.
//!
//! The `ufw` command changes one rule at a time, and stops the firewall to reload it. So this writes
//! ufw's files as ufw would, and loads the difference in one transaction for each family.

mod file;
mod live;
pub mod rule;
mod settings;
pub mod switches;

use plan_sdk::resource::{Change, Check, Command, File, Refusal};
use plan_sdk::{Function, Value};

use self::file::{Entry, RulesFile};
use self::settings::Settings;
use crate::iptables::filter::{self, Filter};
use crate::lockout::Outcome;
use crate::network::Family;
use crate::report;
use crate::rule::Action;
use crate::set::RuleSet;

const DEFAULTS: &str = "/etc/default/ufw";
const CONFIG: &str = "/etc/ufw/ufw.conf";
const RULES: [&str; 2] = ["/etc/ufw/user.rules", "/etc/ufw/user6.rules"];
const POLICY: &str = "DEFAULT_INPUT_POLICY";
const UNIT: &str = "ufw.service";

pub fn function() -> Function {
    let doc = "Filters incoming traffic with ufw, and turns it on.\n\n\
        Its rules are those whose comment starts with `plan`. Others, such as fail2ban's, are left \
        alone. `incoming` is ufw's default policy.";
    let exclusive = "Also remove every other rule that allows incoming traffic.";
    let enabled = "Whether ufw is on. By default it is turned on, unless `present` is false.";
    RuleSet::parameters(Function::resource("ufw", converge).doc(doc))
        .optional("exclusive", "boolean", false, exclusive)
        .optional("enabled", "boolean", (), enabled)
}

/// The rules of one family.
struct Side {
    family: Family,
    saved: RulesFile,
    wanted: RulesFile,
    /// `None` where ufw does not filter this family.
    live: Option<Filter>,
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let set = RuleSet::from_arguments(args)?;
    let enabled = args["enabled"].to::<Option<bool>>().or(set.present.then_some(true));
    if enabled == Some(true) {
        set.guard_login(check)?;
    }
    [DEFAULTS, CONFIG].iter().chain(&RULES).for_each(|path| check.read_ahead(path));
    Filter::ask_ahead(check);
    check.has_program_ahead("systemctl");
    check.probe_ahead(Command::new(["systemctl", "is-enabled", UNIT]));
    if !check.has_program("ufw") {
        check.wait_for_commands();
        let missing = Refusal::new("ufw is not installed").hint("install it in an earlier step");
        return if set.present { Err(missing) } else { Ok(()) };
    }
    if check.expected("ufw").is_some() {
        check.wait_for_changes();
    }
    check.expect("ufw", true);
    let defaults = Settings(settings::read(check, DEFAULTS)?);
    let config = Settings(settings::read(check, CONFIG)?);
    let sides = sides(check, &set, args["exclusive"].to(), defaults.get("IPV6") == "yes")?;
    let saved_policy = match defaults.get(POLICY).as_str() {
        "accept" => Action::Accept,
        "reject" => Action::Reject,
        _ => Action::Drop,
    };
    let policy = if set.present { set.incoming } else { saved_policy };
    let is_started = sides[0].live.as_ref().is_some_and(|it| live::is_started(it, Family::V4));
    let is_enabled = config.get("ENABLED") == "yes";

    let edits_rules = sides.iter().any(|side| side.saved != side.wanted);
    let stays_on = enabled.unwrap_or(is_enabled || is_started);
    if stays_on && (enabled.is_some() || edits_rules) {
        guard_login(check, &set, &sides, policy)?;
    }
    if !stays_on && (is_enabled || is_started) {
        switch(check, &defaults, Change::new("disable").what("firewall"), &["disable"]);
    }
    sides.iter().for_each(|side| save(check, side));
    if policy != saved_policy {
        let text = defaults.with(POLICY, &policy.word().to_uppercase());
        let change = Change::set("incoming policy", saved_policy.word(), policy.word());
        check.write(File::new(DEFAULTS, text).edits([change]));
    }
    if enabled == Some(true) {
        start(check, &sides, &defaults, policy, is_enabled);
        enable_unit(check);
    } else if stays_on && is_started && edits_rules {
        sides.iter().for_each(|side| load(check, side, policy, policy));
    }
    if stays_on && (policy == Action::Accept) != (saved_policy == Action::Accept) {
        // Which packets ufw logs as blocked depends on the policy.
        let logging = Command::new(["ufw", "logging", &config.get("LOGLEVEL")]);
        check.change(Change::new("refresh").what("logging rules"));
        check.run(logging.contained().touches(RULES));
    }
    Ok(())
}

fn sides(
    check: &mut Check,
    set: &RuleSet,
    exclusive: bool,
    has_ipv6: bool,
) -> Result<Vec<Side>, Refusal> {
    let side = |family: Family| {
        let path = RULES[family as usize];
        let saved = RulesFile::parse(&settings::read(check, path)?)
            .ok_or_else(|| format!("{path} is not as ufw writes it"))?;
        let is_filtered = family == Family::V4 || has_ipv6;
        let own = set.rules.iter().filter(|it| set.present && is_filtered && it.applies_to(family));
        let own = Vec::from_iter(own.map(|rule| Entry::new(rule, family)));
        let wanted = saved.with_own(&own, exclusive && set.present);
        let live = if is_filtered { Filter::read(check, family)? } else { None };
        Ok(Side { family, saved, wanted, live })
    };
    Family::BOTH.into_iter().map(side).collect()
}

/// The rules of others may come first, and the policy stays when these are removed.
fn guard_login(
    check: &mut Check,
    set: &RuleSet,
    sides: &[Side],
    policy: Action,
) -> Result<(), Refusal> {
    let guarded = set.guard_login_by(check, |connection| {
        let side = &sides[Family::of(connection.client) as usize];
        if side.live.is_none() {
            return Outcome::Dropped(format!("IPV6 is off in {DEFAULTS}"));
        }
        let rules = side.wanted.entries.iter().map(|entry| entry.bearing(connection));
        Outcome::of_rules(rules, Outcome::of_policy(policy))
    });
    let hint =
        "set `enabled` to false to turn ufw off too, or `allow_lockout` if you have another way in";
    guarded.map_err(|refusal| if set.present { refusal } else { refusal.hint(hint) })
}

fn save(check: &mut Check, side: &Side) {
    if side.saved == side.wanted {
        return;
    }
    let summaries = |file: &RulesFile| Vec::from_iter(file.entries.iter().map(Entry::summary));
    let noun = format!("{} rule", side.family);
    let mut edits = report::changes(&noun, &summaries(&side.saved), &summaries(&side.wanted));
    if edits.is_empty() {
        edits.push(Change::new("update").what(&format!("saved {noun}s")));
    }
    // The file is private, and holds bans that come and go between the plan and the apply.
    let shown = |file: &RulesFile| {
        let entries = file.entries.iter().filter(|it| it.is_own() || it.lets_in());
        report::text(&Vec::from_iter(entries.map(Entry::summary)))
    };
    check.diff(&format!("{noun}s"), &shown(&side.saved), &shown(&side.wanted));
    check.write(File::new(RULES[side.family as usize], side.wanted.text()).edits(edits));
    let others = side.wanted.entries.iter().filter(|it| !it.is_own() && it.lets_in());
    let others = Vec::from_iter(others.map(Entry::summary)).join(", ");
    if !others.is_empty() && side.wanted.entries.iter().any(Entry::is_own) {
        check.warn(&format!("ufw has other {noun}s, which `exclusive` would remove: {others}"));
    }
}

fn start(check: &mut Check, sides: &[Side], defaults: &Settings, policy: Action, enabled: bool) {
    let filters = || sides.iter().filter_map(|side| Some((side.live.as_ref()?, side.family)));
    for (filter, family) in filters() {
        let jumps = live::missing_jumps(filter, family);
        if !jumps.is_empty() {
            check.change(Change::new("add").what(&format!("{family} jumps to ufw's chains")));
            filter::commit(check, family, &jumps);
        }
    }
    let is_started = filters().next().is_some_and(|(it, family)| live::is_started(it, family));
    if !enabled || !is_started {
        let change = match enabled {
            true => Change::new("start").what("firewall").since("its rules are not loaded"),
            false => Change::new("enable").what("firewall"),
        };
        switch(check, defaults, change, &["--force", "enable"]);
        for (what, key) in [("outgoing", "OUTPUT"), ("forwarded", "FORWARD")] {
            let policy = defaults.get(&format!("DEFAULT_{key}_POLICY"));
            if policy != "accept" {
                check.change(
                    Change::new("set").what(&format!("policy for {what} traffic")).to(policy),
                );
            }
        }
    }
    if !is_started {
        return;
    }
    if !filters().all(|(filter, family)| live::is_whole(filter, family)) {
        let change = Change::new("reload").what("firewall").since("its chains were flushed");
        return switch(check, defaults, change, &["reload"]);
    }
    for side in sides {
        if let Some(filter) = &side.live {
            load(check, side, live::policy(filter, side.family), policy);
        }
    }
}

fn load(check: &mut Check, side: &Side, live_policy: Action, policy: Action) {
    let (Some(filter), family) = (&side.live, side.family) else { return };
    let chain = file::chain(family, "user-input");
    let essences = |rules: &[String]| Vec::from_iter(rules.iter().map(|it| live::essence(it)));
    let wanted = live::saved_rules(&side.wanted, family);
    let (old, new) = (essences(&filter.rules(&chain)), essences(&wanted));
    let mut lines = Vec::new();
    if old != new {
        if old == essences(&live::saved_rules(&side.saved, family)) {
            check.change(Change::new("load").what(&format!("{family} rules")));
        } else {
            report::rules(check, &format!("live {family} rule"), &old, &new);
            check.diff(&chain, &report::text(&old), &report::text(&new));
        }
        lines = filter::refill(&chain, &wanted);
    }
    if live_policy != policy {
        let what = format!("live {family} policy");
        check.change(Change::set(&what, live_policy.word(), policy.word()));
        lines.extend(live::policy_lines(policy, family));
    }
    if !lines.is_empty() {
        filter::commit(check, family, &lines);
    }
}

/// Starts or stops the whole of ufw.
fn switch(check: &mut Check, defaults: &Settings, change: Change, arguments: &[&str]) {
    check.change(change);
    if defaults.get("MANAGE_BUILTINS") == "yes" {
        let since = format!("MANAGE_BUILTINS is on in {DEFAULTS}");
        check.change(Change::new("discard").what("iptables rules of other programs").since(since));
    }
    let ufw = Command::new(["ufw"]).args(arguments);
    check.run(ufw.contained().touches(RULES.iter().chain(&[CONFIG])));
}

fn enable_unit(check: &mut Check) {
    let systemctl = |verb: &str| Command::new(["systemctl", verb, UNIT]);
    if !check.has_program("systemctl") {
        return;
    }
    match check.probe(systemctl("is-enabled")).stdout.trim() {
        "disabled" => {
            check.change(Change::new("enable").what("unit").names([UNIT]));
            check.run(systemctl("enable").contained());
        }
        "masked" => check.warn(&format!("{UNIT} is masked, so ufw will not start at boot")),
        _ => {}
    }
}
