//! `firewall.firewalld_entry`: one thing of a zone, which firewalld itself compares.

use plan_sdk::resource::{Change, Check, Command, Refusal};
use plan_sdk::{Function, Value, map};

use super::{NOT_RUNNING, Store};

const KINDS: &str = "one of service, port, protocol, source, interface, rich-rule, forward-port, icmp-block, icmp-block-inversion, masquerade, forward, target, zone";

pub fn function() -> Function {
    Function::resource("firewalld_entry", converge)
        .doc("Adds one service, port or the like to a zone of firewalld, or removes it.\n\nIt neither starts nor reloads firewalld. Nothing checks while planning that the result lets `plan` in.")
        .required("kind", KINDS, "As in `firewall-cmd --add-KIND`. A `zone` is made, and a `target` is set, and both only permanently.")
        .required("value", "text", "Such as `https` or `8080/tcp`. It is empty for a switch, such as `masquerade`.")
        .optional("zone", "text", (), "The zone, if not the default one.")
        .optional("present", "boolean", true, "Whether it should be there.")
        .optional("permanent", "boolean", true, "Change the saved configuration.")
        .optional("runtime", "boolean", true, "Change the running firewall. A stopped one is an error without `permanent`.")
}

struct Entry {
    kind: String,
    value: String,
    zone: Option<String>,
    present: bool,
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let entry = Entry {
        kind: args["kind"].to(),
        value: args["value"].to(),
        zone: args["zone"].to(),
        present: args["present"].to(),
    };
    let is_saved_only = ["zone", "target"].contains(&entry.kind.as_str());
    let (permanent, runtime) =
        (args["permanent"].to::<bool>(), args["runtime"].to::<bool>() && !is_saved_only);
    check.wait_for_commands();
    let is_running = check.probe(Store::Runtime.command().arg("--state")).status != NOT_RUNNING;
    if !is_running {
        // An earlier step may start it.
        check.wait_for_changes();
    }
    let saved_in = if is_running { Store::Permanent } else { Store::Offline };
    let stores = Vec::from_iter(
        [permanent.then_some(saved_in), (runtime && is_running).then_some(Store::Runtime)]
            .into_iter()
            .flatten(),
    );
    if stores.is_empty() {
        return Err(
            "without `permanent`, it needs `runtime` and a firewalld that is running".into()
        );
    }
    if check.expected("firewalld zones").is_some() {
        check.wait_for_changes();
    }
    stores.iter().for_each(|store| check.probe_ahead(entry.query(*store)));
    stores.into_iter().try_for_each(|store| entry.converge(check, store))
}

impl Entry {
    fn command(&self, store: Store, option: &str) -> Command {
        let zone =
            self.zone.iter().filter(|_| self.kind != "zone").map(|zone| format!("--zone={zone}"));
        store.command().args(zone).arg(option)
    }

    fn option(&self, verb: &str) -> String {
        if self.value.is_empty() { format!("--{verb}") } else { format!("--{verb}={}", self.value) }
    }

    fn query(&self, store: Store) -> Command {
        match self.kind.as_str() {
            "zone" => self.command(store, "--get-zones"),
            "target" => self.command(store, "--get-target"),
            kind => self.command(store, &self.option(&format!("query-{kind}"))),
        }
    }

    fn converge(&self, check: &mut Check, store: Store) -> Result<(), Refusal> {
        let place = if store == Store::Runtime { "runtime" } else { "permanent" };
        let key = format!("firewalld {place} {:?} {} {}", self.zone, self.kind, self.value);
        let is_there = match check.expected(&key) {
            Some(expected) => expected.to(),
            None => match check.probe(self.query(store)) {
                found if found.stdout.trim() == "no" => false,
                found => {
                    found.succeeded()?.split_whitespace().any(|it| it == "yes" || it == self.value)
                }
            },
        };
        if is_there == self.present {
            return Ok(());
        }
        let option = match (self.kind.as_str(), self.present) {
            ("zone", true) => self.option("new-zone"),
            ("zone", false) => self.option("delete-zone"),
            ("target", true) => self.option("set-target"),
            ("target", false) => "--set-target=default".to_owned(),
            // It may belong to another zone.
            (kind @ ("interface" | "source"), true) => self.option(&format!("change-{kind}")),
            // To firewall-offline-cmd, `--remove-service` means the default zone.
            ("service", false) if store == Store::Offline => {
                self.option("remove-service-from-zone")
            }
            (kind, true) => self.option(&format!("add-{kind}")),
            (kind, false) => self.option(&format!("remove-{kind}")),
        };
        check.change(
            Change::new(if self.present { "add" } else { "remove" })
                .what(&format!("{place} {}", self.kind)),
        );
        check.run(self.command(store, &option).contained().touches(["/etc/firewalld/zones"]));
        check.expect(&key, self.present);
        match self.kind.as_str() {
            "zone" => check.expect("firewalld zones", true),
            "target" => {}
            _ => check.undo(map! { "present" => !self.present }),
        }
        Ok(())
    }
}
