//! `examples/webserver`, from two bare hosts to a page. The second has uutils, and a sudo-rs that asks.

use std::process::Command;
use std::sync::Arc;

use plan_test_hosts::{ASKER_PASSWORD, Lab, System};

use crate::support::*;

const FIRST_PLAN: [(&str, &str); 13] = [
    ("User deploy", "change"),
    ("Sudo for deploy", "change"),
    ("No X11 forwarding", "change"),
    ("Reload sshd", "change"),
    ("Install packages", "change"),
    ("Pages", "conditional"),
    ("Site", "conditional"),
    ("Enable it", "conditional"),
    ("No default site", "conditional"),
    ("Run nginx", "conditional"),
    ("Reload nginx", "conditional"),
    ("Check out", "conditional"),
    ("Nightly job", "conditional"),
];

/// The hosts have no git yet, so their repository is made here.
fn repository_archive(world: &World) -> Vec<u8> {
    let script = "git init -q app; cd app; echo true > nightly; git add .
        git -c user.name=test -c user.email=test@localhost commit -qm First; tar c --owner=0 --group=0 .git";
    let output = Command::new("sh")
        .args(["-ec", script])
        .env("HOME", world.scratch("home"))
        .current_dir(world.scratch(""))
        .output()
        .unwrap();
    assert!(output.status.success());
    output.stdout
}

fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs full test hosts"]
fn two_bare_hosts_serve_a_page_after_one_apply() {
    let lab = Arc::new(Lab::start());
    let hosts = [lab.host("web-1"), lab.host_of(System::named("debian-13-rust"), "web-2")];
    let world = World::in_lab(lab.clone());
    let archive = repository_archive(&world);
    for host in &hosts {
        host.write("/root/app.tar", &archive);
        assert!(
            host.run("mkdir /srv/origin && tar xf /root/app.tar -C /srv/origin").status.success()
        );
    }
    let key = stdout(Command::new("ssh-keygen").arg("-yf").arg(lab.key()));
    let data = json!({ "ssh_user": "admin", "repository": "/srv/origin", "admins": [{ "name": "deploy", "key": key }] });
    let mut asked = data.clone();
    (asked["ssh_user"], asked["_sudo_password"]) = ("asker".into(), ASKER_PASSWORD.into());
    world.use_guest("examples/webserver").hosts(json!({ "web-1": data, "web-2": asked }));
    for name in ["site.conf.j2", "public/index.html", "public/css/site.css"] {
        world.add_to_project(
            name,
            std::fs::read(repository().join("examples/webserver").join(name)).unwrap(),
        );
    }

    let applied = world.apply(&["--sudo", "--json"]).ok().never_says("warning:").json();
    let steps = applied["steps"].as_array().unwrap();
    let verdict = |step: &Value| {
        ["change", "conditional"].into_iter().find(|field| step[field][0].is_string())
    };
    let mut planned: Vec<_> = steps
        .iter()
        .map(|step| (step["name"].as_str().unwrap(), verdict(step).unwrap_or("unchanged")))
        .collect();
    planned.dedup();
    assert_eq!(planned, FIRST_PLAN);
    assert!(steps.iter().all(|step| step["unplanned"] == json!([])));
    assert!(
        steps
            .iter()
            .all(|step| verdict(step) != Some("change") || step["change"] == step["changed"])
    );
    world.plan(&["--sudo", "--check"]).ok().says("No changes.");

    for host in &hosts {
        let page = stdout(lab.command("curl").args([
            "-si",
            "--noproxy",
            "*",
            &format!("http://{}/", host.address()),
        ]));
        assert!(
            page.contains("<h1>Deployed by plan</h1>")
                && page.contains(&format!("X-Served-By: {}", host.name())),
            "{page}"
        );
        let checks = "sudo sshd -T | grep x11forwarding; sudo crontab -l | grep -c '3 . . . /srv/app/nightly'; cat /srv/app/nightly";
        let seen = stdout(lab.command("ssh").arg("-F").arg(lab.ssh_config()).args([
            "-l",
            "deploy",
            host.name(),
            checks,
        ]));
        assert_eq!(seen, "x11forwarding no\n1\ntrue\n");
    }

    world
        .add_to_project("site.conf.j2", "server { lisen 80; }\n")
        .apply(&["--sudo"])
        .exits(1)
        .says("unknown directive \"lisen\"");
}
