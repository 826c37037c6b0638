//! Playbooks. `ansible-playbook` is the oracle.

mod errors;
mod language;
mod modules;
mod planning;
mod precedence;
mod vault;

use std::fs;
use std::process::{Command, Stdio};

use crate::support::*;

/// A project whose hosts are folders of this machine: `{{ out }}/one` and `{{ out }}/two`.
struct Site(World);

impl Site {
    fn new() -> Site {
        let world = World::local();
        let vars = json!({
            "ansible_connection": "local",
            "ansible_python_interpreter": repository().join("target/tools/python/bin/python"),
            "out": world.path(""),
            "plan_lock_dir": format!("{}/{{{{ inventory_hostname }}}}", world.scratch("lock").display()),
            "plan_state_dir": format!("{}/{{{{ inventory_hostname }}}}", world.scratch("state").display()),
        });
        world.add_to_project("inventory/group_vars/all/machine.json", vars.to_string());
        world
            .add_to_project("inventory/hosts", "one\n")
            .add_to_project("ansible.cfg", "[defaults]\ninventory = inventory\n");
        for host in ["one", "two"] {
            fs::create_dir(world.path(host)).unwrap();
            fs::create_dir(world.scratch("lock").join(host)).unwrap();
        }
        Site(world)
    }

    /// `site.yml` has one play, whose variable `dir` is the host's folder.
    fn of_tasks(tasks: &str) -> Site {
        let site = Site::new();
        site.set_tasks(tasks);
        site
    }

    fn set_tasks(&self, tasks: &str) {
        let start = "- hosts: all\n  gather_facts: false\n  vars: {dir: '{{ out }}/one'}\n  tasks:";
        self.0.add_to_project("site.yml", format!("{start}{}\n", tasks.replace('\n', "\n  ")));
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Site {
        self.0.add_to_project(name, content);
        self
    }

    fn run(&self, mut command: Command, arguments: &[&str]) -> Run {
        command.env("HOME", self.0.scratch("home")).env("LC_ALL", "C.UTF-8");
        Run::of(command.args(arguments).current_dir(self.0.project("")).stdin(Stdio::null()))
    }

    fn command(&self, arguments: &[&str]) -> Run {
        self.run(self.0.command(), arguments)
    }

    fn plan(&self, flags: &[&str]) -> Run {
        self.command(&[&["site.yml"], flags].concat())
    }

    fn apply(&self, flags: &[&str]) -> Run {
        self.command(&[&["apply", "site.yml", "--yes"], flags].concat())
    }

    fn ansible(&self, program: &str, arguments: &[&str]) -> Run {
        let mut command = Command::new(repository().join("target/tools/python/bin").join(program));
        command.env("ANSIBLE_PIPELINING", "1");
        self.run(command, arguments)
    }

    /// What is in the hosts' folders, and each `debug` whose text starts with `=`.
    fn outcome(&self, mut said: Vec<String>) -> Vec<String> {
        said.retain(|it| it.starts_with('='));
        said.iter_mut().for_each(|it| it.truncate(it.trim_end().len()));
        said.sort();
        said.dedup();
        let root = self.0.path("");
        let files =
            snapshot(&root).into_iter().map(|(path, state)| format!("{}: {state}", path.display()));
        said.into_iter().chain(files).map(|it| it.replace(root.to_str().unwrap(), "")).collect()
    }
}

/// Runs a playbook with each tool on a site of its own. Gives what both come to.
#[track_caller]
fn compare(make: impl Fn() -> Site, arguments: &[&str]) -> String {
    let (theirs, ours) = (make(), make());
    let printed = theirs.ansible("ansible-playbook", arguments).ok().stdout;
    let said = printed.lines().filter_map(|line| {
        serde_json::from_str(line.trim().strip_prefix("\"msg\": ")?.trim_end_matches(',')).ok()
    });
    let theirs = theirs.outcome(said.collect());
    let applied = ours.command(&[&["apply", "--yes"], arguments].concat()).ok().stderr;
    let said = applied.lines().filter_map(|line| Some(line.split_once(": ")?.1.to_owned()));
    let ours = ours.outcome(said.collect());
    let only = |tool, these: &[String], those: &[String]| {
        String::from_iter(
            these.iter().filter(|it| !those.contains(it)).map(|it| format!("{tool} {it}\n")),
        )
    };
    let differences = only("ansible:", &theirs, &ours) + &only("plan:   ", &ours, &theirs);
    assert!(differences.is_empty(), "{differences}");
    ours.join("\n")
}
