//! Rules for nftables, ufw, firewalld and iptables.

mod boot;
mod firewalld;
mod iptables;
mod lockout;
mod network;
mod nftables;
mod report;
mod rule;
mod set;
mod ufw;

use plan_sdk::Module;

plan_sdk::module!(module);

fn module() -> Module {
    Module::new("firewall")
        .doc("Rules for nftables, ufw, firewalld and iptables.")
        .resource(nftables::function())
        .resource(ufw::function())
        .resource(firewalld::function())
        .resource(iptables::function())
        .resource(ufw::rule::function())
        .resource(ufw::switches::function())
        .resource(firewalld::entry::function())
        .resource(iptables::single::rule())
        .resource(iptables::single::chain())
}

#[test]
fn the_description_is_current() {
    snapshot::check(module(), env!("CARGO_MANIFEST_DIR"));
}
