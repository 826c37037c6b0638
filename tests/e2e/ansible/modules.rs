//! Runs the playbooks of `tests/ansible/modules` through `ansible-playbook` and through `plan`, on twin hosts.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};
use std::sync::Arc;

use plan_test_hosts::{FullHost, Lab, System};

use crate::support::*;

struct Twin {
    world: World,
    host: FullHost,
    lab: Arc<Lab>,
    playbook: &'static str,
}

impl Twin {
    fn new(playbook: &'static str) -> Twin {
        let lab = Arc::new(Lab::start());
        let (host, world) =
            (lab.host_of(System::named("debian-12"), "target"), World::in_lab(lab.clone()));
        let inputs = repository().join("tests/ansible/modules/.");
        Run::of(Command::new("cp").arg("-r").arg(inputs).arg(world.project(""))).ok();
        let ssh = format!("ansible_ssh_common_args='-F {}'", lab.ssh_config().display());
        world.add_to_project(
            "hosts",
            format!("target ansible_user=root ansible_python_interpreter=python3 {ssh}\n"),
        );
        Twin { world, host, lab, playbook }
    }

    /// Calls a function of the playbook's script, on the host.
    fn call(&self, function: &str) -> String {
        let script =
            |name: &str| fs::read_to_string(self.world.project(format!("{name}.sh"))).unwrap();
        let output =
            self.host.run(&format!("{}{}{function}", script("common"), script(self.playbook)));
        assert!(output.status.success(), "{function}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn run(&self, mut command: Command, words: &[&str]) -> Run {
        command.args(words).args([&format!("{}.yml", self.playbook), "-i", "hosts"]);
        Run::of(command.current_dir(self.world.project("")).stdin(Stdio::null()))
    }

    fn plan(&self, words: &[&str]) -> Run {
        self.run(self.world.command(), words)
    }

    /// Gives the tasks that changed something.
    fn with_ansible(&self) -> BTreeSet<String> {
        let mut command =
            self.lab.command(repository().join("target/tools/python/bin/ansible-playbook"));
        command
            .env("HOME", self.world.scratch("home"))
            .env("LC_ALL", "C.UTF-8")
            .env("ANSIBLE_PIPELINING", "1");
        let said = self.run(command, &[]).ok().stdout;
        let tasks = said.split("\nTASK [").skip(1).filter(|task| task.contains("\nchanged: "));
        tasks.map(|task| task.split_once("] *").unwrap().0.to_owned()).collect()
    }

    fn with_plan(&self) -> BTreeSet<String> {
        let result = self.plan(&["apply", "--yes", "--json"]).ok().json();
        self.plan(&["--check", "--skip-tags", "again"]).ok();
        let steps = result["steps"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|step| step["kind"] != "later" && step["changed"][0].is_string());
        // In a loop, the item follows the name.
        steps
            .map(|step| step["name"].as_str().unwrap().split(" (").next().unwrap().to_owned())
            .collect()
    }
}

/// `expected` shows that the state has what the playbook is about.
#[track_caller]
fn compare(playbook: &'static str, expected: &[&str]) {
    let outcome = |apply: fn(&Twin) -> BTreeSet<String>| {
        let twin = Twin::new(playbook);
        twin.call("set -e; prepare");
        let changed = apply(&twin).into_iter().map(|task| format!("changed: {task}"));
        BTreeSet::from_iter(changed.chain(twin.call("state; true").lines().map(str::to_owned)))
    };
    let (theirs, ours) = std::thread::scope(|scope| {
        let theirs = scope.spawn(|| outcome(Twin::with_ansible));
        let ours = outcome(Twin::with_plan);
        (theirs.join().unwrap(), ours)
    });
    let only_theirs = theirs.difference(&ours).map(|line| format!("ansible: {line}\n"));
    let differences: String = only_theirs
        .chain(ours.difference(&theirs).map(|line| format!("plan:    {line}\n")))
        .collect();
    assert!(differences.is_empty(), "{differences}");
    for words in expected {
        assert!(
            ours.iter().any(|line| line.contains(words)),
            "`{words}` is missing from {ours:#?}"
        );
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn files() {
    compare(
        "files",
        &[
            "changed: backrefs",
            "date.timezone = UTC",
            "/srv/t/part/run",
            "directory plain 100 0750",
        ],
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn system() {
    compare(
        "system",
        &[
            "ann:!$6$c$d",
            "masked inactive masked",
            "#Ansible: backup",
            "/mnt/new tmpfs",
            "(512 bit)",
        ],
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn packages() {
    compare(
        "packages",
        &["manual listed", "X-Repolib-Name: My app_1", "one-1-1.noarch", "alpha==1.0"],
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn firewalls() {
    compare("firewalls", &["rebooted", "# the web", "--dports 80,443", "203.0.113.7"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn databases() {
    compare(
        "databases",
        &["ON `my_app`.* TO `app`@`%` WITH GRANT OPTION", "app=ar/postgres", "42"],
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn what_cannot_run_here_becomes_its_steps_or_is_listed() {
    let twin = Twin::new("elsewhere");
    let plan = twin.plan(&["--json"]).ok().json();
    let steps = plan["steps"].as_array().unwrap()[1..]
        .iter()
        .map(|step| json!([step["kind"], step["args"]]));
    assert_eq!(
        Value::from_iter(steps),
        json!([
            ["server.selinux_boolean", { "boolean": "httpd_can_network_connect" }],
            ["server.modprobe", { "module": "dummy", "parameters": ["numdummies=2"] }],
            ["files.put", { "dest": "/etc/modules-load.d/dummy.conf", "content": "dummy\n" }],
            ["files.put", { "dest": "/etc/modprobe.d/dummy.conf", "content": "options dummy numdummies=2\n" }],
            ["apk.update", {}],
            ["apk.packages", { "packages": ["a", "b"], "latest": true }],
            ["pacman.packages", { "packages": ["c"], "present": false }],
        ])
    );
    let refusal = Twin { playbook: "unsupported", ..twin }.plan(&[]).exits(1);
    ["look-around", "`modification_time`", "`bare`", "`php*`", "a PPA", "`seuser`"]
        .into_iter()
        .fold(refusal, Run::says);
}
