use plan_test_hosts::System;

use super::wall::Wall;
use crate::server::Checks;
use crate::support::*;

/// As fail2ban bans: at runtime only.
const BAN: &str = "'rule family=ipv4 source address=203.0.113.7 reject'";

#[test]
#[ignore = "needs full test hosts"]
fn firewalld_keeps_its_rich_rules() {
    let wall = Wall::new(System::named("debian-12"), "firewalld");
    // It needs /etc/protocols, and its package does not say so.
    wall.sh("apt-get install -y netbase nftables");
    wall.install("firewalld");
    wall.sh(&format!("firewall-cmd --add-rich-rule {BAN}"));
    wall.assert_unchanged();
    wall.changes_rules_and_policy(&["port=8005"]);
    let added =
        "firewall-cmd --add-rich-rule 'rule priority=7526 port port=8005 protocol=tcp accept'";
    let removed = "firewall-cmd --permanent --remove-rich-rule 'rule priority=7527 drop'";
    wall.finds(&format!("{added}; {removed}"), &["runtime rule", "permanent rule"]);
    wall.sh(&format!("firewall-cmd --query-rich-rule {BAN}"));

    wall.finds("nft flush ruleset", &["restart", "discard"]);
    wall.assert_usual();
    wall.wants(wall.usual(json!({ "exclusive": true })));
    wall.finds("systemctl disable --now firewalld", &["start", "enable", "service ssh"]);
    wall.reboot();
    wall.sh("firewall-cmd --list-all");
    wall.assert_usual();
    wall.assert_unchanged();

    wall.refuses(json!({ "allow": [22], "zone": "a; b" }), "has no zone");
    wall.refuses(json!({ "allow": [22, { "interface": "eth1" }] }), "no rule for one interface");
    wall.refuses(json!({ "present": false }), "cannot tell");
    wall.sh("firewall-cmd --add-service ssh && firewall-cmd --permanent --add-service ssh");
    wall.mends(&["port=22"]);
    assert_eq!(
        wall.sh("firewall-cmd --list-rich-rules; firewall-cmd --permanent --list-rich-rules"),
        ""
    );

    wall.steps(json!([
        { "op": "firewall.firewalld_entry", "kind": "port", "value": "8001/tcp" },
        { "op": "firewall.firewalld_entry", "kind": "masquerade", "value": "", "runtime": false },
    ]));
    wall.mends(&["runtime port", "permanent masquerade"]);
    wall.sh("firewall-cmd --query-port 8001/tcp && ! firewall-cmd --query-masquerade");
}
