use plan_test_hosts::System;

use super::wall::{COMMENT, Wall};
use crate::server::Checks;
use crate::support::*;

#[test]
#[ignore = "needs full test hosts"]
fn ufw_keeps_its_marked_rules() {
    let wall = Wall::new(System::usual(), "ufw");
    wall.install("ufw");
    assert!(wall.sh("ufw status").contains(COMMENT));

    // ufw now writes its files anew, and must come to the same lines.
    let bridges = json!({ "port": "53/udp", "interface": "br-*", "sources": "10.0.0.0/8" });
    wall.wants(json!({ "allow": [22, bridges, "1-2", { "interface": "wg_0" }] })).converge();
    wall.sh("ufw prepend reject from 203.0.113.7 && ufw limit log 2222 && iptables -N DOCKER");
    wall.assert_unchanged();
    wall.changes_rules_and_policy(&["allow 8005/tcp", "incoming policy"]);
    assert_eq!(wall.sh("iptables -S | grep -c -e 203.0.113.7 -e DOCKER"), "2");
    drift(&wall);

    wall.reboot();
    wall.assert_usual();
    wall.assert_unchanged();

    wall.sh("ufw allow 8005/tcp");
    wall.assert_unchanged();
    wall.wants(wall.usual(json!({ "exclusive": true }))).mends(&["allow 8005/tcp"]);
    wall.assert_usual();

    wall.sh("ufw disable && ufw prepend deny from 192.0.2.1");
    wall.plan(&[]).exits(1).says("`deny from 192.0.2.1` matches it");
    wall.sh("ufw delete deny from 192.0.2.1 && ufw --force enable");
    wall.refuses(json!({ "present": false }), "would lock out");
    wall.wants(json!({ "present": false, "enabled": false })).mends(&["allow 22/tcp"]);
    assert_eq!(wall.sh("ufw show added | tail -n +2"), "ufw reject from 203.0.113.7");
    wall.assert_open();
    rule_by_rule(&wall);
}

fn rule_by_rule(wall: &Wall) {
    wall.steps(json!([
        { "op": "firewall.ufw_rule", "rule": ["allow", "22/tcp"] },
        { "op": "firewall.ufw_rule", "rule": ["reject", "from", "203.0.113.7"], "present": false },
        { "op": "firewall.ufw_settings", "enabled": true, "incoming": "reject", "logging": "off" },
    ]));
    wall.mends(&["add the rule", "remove the rule", "enable the firewall"]);
    assert_eq!(wall.sh("ufw show added | tail -n +2"), "ufw allow 22/tcp");
    assert!(wall.sh("ufw status verbose").contains("Logging: off\nDefault: reject"));
}

fn drift(wall: &Wall) {
    wall.finds("ufw delete deny 8004/tcp", &["deny 8004/tcp"]);
    wall.finds("ufw allow 8005/tcp comment plan", &["allow 8005/tcp"]);
    wall.finds("ufw delete deny 8004/tcp && ufw deny 8004/tcp comment plan", &["order"]);
    let live =
        "iptables -I ufw-user-input -p tcp --dport 8005 -j ACCEPT; ip6tables -P INPUT ACCEPT";
    wall.finds(live, &["--dport 8005", "IPv6 policy"]);
    wall.assert_usual();
    wall.finds("ufw disable; systemctl disable ufw", &["enable the firewall", "ufw.service"]);
    wall.finds("iptables -P INPUT ACCEPT; iptables -F", &["flushed"]);
    wall.assert_usual();
    let flush = "for it in iptables ip6tables; do $it -P INPUT ACCEPT; $it -F; $it -X; done";
    wall.finds(flush, &["not loaded"]);
    wall.assert_usual();
}
