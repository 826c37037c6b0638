use std::cell::RefCell;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use plan_test_hosts::Lab;
use rustix::process::Signal;

use crate::support::*;

pub const ENDPOINT: &str = "http://127.0.0.1:5000";

/// A cloud in a lab with no route out, and a project whose folder `cloud` leads to it.
pub struct Sky {
    pub lab: Arc<Lab>,
    pub world: World,
    server: RefCell<(Child, BufReader<ChildStdout>)>,
}

impl Sky {
    /// With the provider `aws` and the profile `web`.
    pub fn ec2() -> Sky {
        let sky = Sky::start("fake_ec2.py");
        sky.file("cloud.providers", &format!("aws:\n  driver: ec2\n  id: ID\n  key: the-key\n  endpoint: {ENDPOINT}\n  location: eu-west-1\n"));
        sky.file("cloud.profiles", "web:\n  provider: aws\n  image: ami-1\n  size: t3.micro\n  ssh_interface: private_ips\n");
        sky
    }

    /// With the provider `lab` and the profile `web`.
    pub fn proxmox() -> Sky {
        let sky = Sky::start("fake_proxmox.py");
        sky.file("cloud.providers", "lab:\n  driver: proxmox\n  url: 127.0.0.1\n  user: deploy@pve\n  password: example-password\n  ca_file: ../../proxmox.pem\n");
        sky.file("cloud.profiles", "web:\n  provider: lab\n  host: pve1\n  clone_from: 9000\n");
        sky
    }

    /// With the files of `tests/clouds/inputs` as they are, and defaults that lead to the stand-in.
    pub fn with_inputs(script: &str, defaults: &str) -> Sky {
        let sky = Sky::start(script);
        let inputs = repository().join("tests/clouds/inputs");
        assert!(
            Command::new("cp")
                .arg("-r")
                .arg(inputs)
                .arg(sky.world.project("cloud"))
                .status()
                .unwrap()
                .success()
        );
        sky.append("cloud", defaults);
        sky
    }

    fn start(script: &str) -> Sky {
        let lab = Arc::new(Lab::start());
        let routes = lab.command("ip").args(["route", "show", "default"]).output().unwrap();
        assert!(routes.status.success() && routes.stdout.is_empty(), "the lab has a route out");
        let world = World::in_lab(lab.clone());
        let mut python = lab.command(repository().join("target/tools/python/bin/python"));
        python.arg("-B").arg(repository().join("tests/clouds").join(script)).arg(world.scratch(""));
        let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let sky = Sky { lab, world, server: RefCell::new((child, replies)) };
        sky.get("calls");
        sky
    }

    /// Takes away the bridge that hosts would join.
    pub fn keep_only_loopback(&self) {
        Run::of(self.lab.command("ip").args(["link", "delete", "lab"])).ok();
        let links = Run::of(self.lab.command("ip").args(["-json", "link", "show", "up"])).ok();
        assert_eq!(columns(&links.json(), &["ifname"]), ["lo"]);
    }

    /// Calls a method of the stand-in.
    #[track_caller]
    pub fn ask(&self, method: &str, arguments: Value) -> Value {
        let (child, replies) = &mut *self.server.borrow_mut();
        writeln!(child.stdin.as_mut().unwrap(), "{}", json!([method, arguments])).unwrap();
        let line = replies.lines().next().expect("the stand-in ended: see `scripts/setup tests`");
        serde_json::from_str(&line.unwrap()).unwrap()
    }

    pub fn get(&self, name: &str) -> Value {
        self.ask("get", json!({ "name": name }))
    }

    pub fn set(&self, settings: Value) {
        self.ask("set", settings);
    }

    pub fn inject(&self, on: &str, fault: &str, times: u32) {
        self.ask("inject", json!({ "on": on, "do": fault, "times": times }));
    }

    pub fn calls(&self, action: &str) -> Vec<Value> {
        let calls = self.get("calls");
        calls.as_array().unwrap().iter().filter(|call| call["action"] == action).cloned().collect()
    }

    /// `NAME STATE` for every machine that the stand-in has, in order.
    pub fn machines(&self) -> Vec<String> {
        let mut machines = columns(&self.ask("machines", json!({})), &["name", "state"]);
        machines.sort();
        machines
    }

    pub fn file(&self, name: &str, text: &str) {
        self.world.add_to_project(format!("cloud/{name}"), text);
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.world.project("cloud").join(name)).unwrap()
    }

    pub fn append(&self, name: &str, text: &str) {
        self.file(name, &(self.read(name) + text));
    }

    pub fn replace(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} lacks {old}");
        self.file(name, &self.read(name).replace(old, new));
    }

    /// `plan`, in the project, with none of the user's own cloud settings, and all of AWS at the stand-in.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.world.command();
        let is_users = |name: &String| {
            name.starts_with("AWS_")
                || ["PLAN_STATE_DIR", "PLAN_CLOUD_CONFIG"].contains(&name.as_str())
        };
        for name in std::env::vars().map(|(name, _)| name).filter(is_users) {
            command.env_remove(name);
        }
        command.envs(
            ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT"].map(|it| (it, ENDPOINT)),
        );
        // Should a call still be meant for Amazon, it ends at a closed port here.
        command.env("HTTPS_PROXY", "http://127.0.0.1:5001").env("NO_PROXY", "localhost");
        command.current_dir(self.world.project("")).args(line.split(' '));
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Kills `plan` once the stand-in has acted on such a call, and before it has answered.
    pub fn kill_during(&self, action: &str, line: &str) {
        let held = self.get("held");
        self.inject(action, "hold", 1);
        let running = Running::start(&mut self.command(line));
        eventually("the call is held", || self.get("held") != held);
        running.signal(Signal::KILL);
        assert_eq!(running.wait().code, None);
    }

    pub fn journal(&self) -> Vec<std::path::PathBuf> {
        let files = fs::read_dir(self.world.scratch("home/.local/state/plan/cloud/journal"));
        let paths = files.into_iter().flatten().map(|file| file.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "json")).collect()
    }
}

impl Drop for Sky {
    fn drop(&mut self) {
        let (child, _) = self.server.get_mut();
        let _ = child.kill().and_then(|()| child.wait());
    }
}

/// Some fields of each item, with spaces between them.
pub fn columns(items: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row =
        |item: &Value| fields.iter().map(|field| text(&item[field])).collect::<Vec<_>>().join(" ");
    items.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
pub fn rows(run: &Run, fields: &[&str]) -> Vec<String> {
    columns(&run.json()["machines"], fields)
}
