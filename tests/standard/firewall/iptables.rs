use plan_test_hosts::System;

use super::wall::Wall;
use crate::server::Checks;
use crate::support::*;

const FOREIGN: &str =
    "iptables -N f2b && iptables -A f2b -s 203.0.113.7 -j DROP && iptables -I INPUT -j f2b";

#[test]
#[ignore = "needs full test hosts"]
fn iptables_keeps_its_own_chains() {
    let wall = Wall::new(System::usual(), "iptables");
    wall.install("iptables");
    wall.sh(FOREIGN);
    wall.assert_unchanged();
    wall.changes_rules_and_policy(&["--dport 8005 -j ACCEPT"]);

    wall.finds("ip6tables -I plan-input -p tcp --dport 8005 -j ACCEPT", &["IPv6 rule", "8005"]);
    let rule = "plan-input -p tcp --dport 8004 -j DROP";
    wall.finds(&format!("iptables -D {rule} && iptables -A {rule}"), &["order"]);
    wall.finds("iptables -D INPUT -j plan-input; ip6tables -F; ip6tables -X", &["-j plan-input"]);
    wall.assert_usual();
    wall.sh("systemctl start plan-iptables");
    wall.assert_unchanged();
    assert!(wall.sh("iptables -S f2b").contains("203.0.113.7"));

    // The legacy backend starts empty, and lists rules by code of its own.
    for tool in ["iptables", "ip6tables"] {
        wall.sh(&format!("update-alternatives --set {tool} /usr/sbin/{tool}-legacy"));
    }
    wall.reboot();
    wall.assert_usual();
    wall.assert_unchanged();

    wall.sh(&format!("{FOREIGN} && iptables -P INPUT DROP"));
    wall.refuses(json!({ "present": false }), "the policy of INPUT is DROP");
    wall.sh("iptables -P INPUT ACCEPT");
    wall.mends(&["plan-input"]);
    let left = wall.sh("iptables -S; ip6tables -S; find /etc -name '*plan-iptables*'");
    assert!(!left.contains("plan") && left.contains("-A INPUT -j f2b"), "{left}");
    wall.assert_open();
    rule_by_rule(&wall);
}

fn rule_by_rule(wall: &Wall) {
    let steps = |present: bool| {
        let rule = |chain: &str, rule: &str| json!({ "op": "firewall.iptables_rule", "chain": chain, "rule": Vec::from_iter(rule.split(' ')), "position": 1, "present": present });
        vec![
            json!({ "op": "firewall.iptables_chain", "chain": "app", "present": present }),
            rule("app", "-p tcp --dport 8001 -j DROP"),
            rule("INPUT", "-j app"),
        ]
    };
    wall.steps(steps(true).into()).mends(&["create the chain"]);
    assert_eq!(
        wall.sh("iptables -S INPUT 1; iptables -S app | grep -c 8001"),
        "-A INPUT -j app\n1"
    );
    wall.steps(steps(false).into_iter().rev().collect()).mends(&["remove the chain"]);
    assert!(!wall.sh("iptables -S").contains("app"));
}
