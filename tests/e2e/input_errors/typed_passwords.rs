use std::sync::Arc;

use plan_test_hosts::{ASKER_PASSWORD, FullHost, Lab, ROOT_PASSWORD};

use crate::prompts::on_terminal;
use crate::support::*;

fn refusals(hosts: &[FullHost]) -> usize {
    let log = |host: &FullHost| String::from_utf8(host.run("journalctl").stdout).unwrap();
    hosts.iter().map(|host| log(host).matches(":auth): authentication failure").count()).sum()
}

#[test]
#[ignore = "needs full test hosts"]
fn a_typed_password_names_its_hosts_and_stops_at_its_first_refusal() {
    let lab = Arc::new(Lab::start());
    let (hosts, world) = (["a", "b", "c"].map(|name| lab.host(name)), World::in_lab(lab.clone()));
    let step = json!([{ "op": "files.file", "path": "/tmp/f" }]);
    for (tool, mut data, password) in [
        ("sudo", json!({ "ssh_user": "asker", "_sudo": true }), ASKER_PASSWORD),
        ("su", json!({ "ssh_user": "plain", "_su_user": "root" }), ROOT_PASSWORD),
        (
            "SSH",
            json!({ "ssh_user": "asker", "ansible_ssh_args": "-o PubkeyAuthentication=no -o NumberOfPasswordPrompts=1" }),
            ASKER_PASSWORD,
        ),
    ] {
        data["steps"] = step.clone();
        world.hosts(json!({ "a": data, "b": data, "c": data }));
        let (prompt, before) = (format!("{tool} password: "), refusals(&hosts));
        let typing = |typed: &str| {
            on_terminal(&world.deploy_command(&[], &[]), &[(&prompt, &format!("{typed}\n"))])
        };
        let (exit, screen) = typing(password);
        assert_eq!((exit, screen.matches(&prompt).count()), (Some(0), 1), "{screen}");
        assert!(screen.split(&prompt).next().unwrap().contains("a, b, c"), "{screen}");

        let (exit, screen) = typing("wrong");
        assert!(exit == Some(1) && screen.contains("was not sent, since"), "{screen}");
        eventually("the refusal is logged", || refusals(&hosts) > before);
        assert_eq!(refusals(&hosts), before + 1, "{tool}");
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn one_users_password_is_not_sent_as_anothers() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let step = |user: &str| json!({ "op": "files.file", "path": format!("/tmp/{user}"), "_su_user": user });
    world.hosts(json!({ "host": { "ssh_user": "plain", "steps": [step("root"), step("asker")] } }));
    let [asker, root] = [ASKER_PASSWORD, ROOT_PASSWORD].map(|password| format!("{password}\n"));
    let dialogue = [("of asker.\r\nsu password: ", &*asker), ("of root.\r\nsu password: ", &root)];
    let (exit, screen) = on_terminal(&world.deploy_command(&[], &[]), &dialogue);
    assert_eq!((exit, refusals(&[host])), (Some(0), 0), "{screen}");
}
