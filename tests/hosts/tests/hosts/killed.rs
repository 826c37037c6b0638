//! Each test runs itself again as a child that starts hosts, then kills that child.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use plan_test_hosts::{Flavour, Lab, Sshd};

use crate::support::{eventually, stdout};

const AS_CHILD: &str = "PLAN_TEST_AS_CHILD";

/// `start` returns what keeps the hosts alive, and paths that exist as long as they do.
fn assert_a_kill_removes<T>(start: impl FnOnce() -> (T, Vec<String>)) {
    if env::var_os(AS_CHILD).is_some() {
        let (_hosts, paths) = start();
        eprintln!("{}", paths.join("\t"));
        io::stdin().read_to_end(&mut Vec::new()).unwrap();
        return;
    }
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--include-ignored", "--nocapture"])
        .env(AS_CHILD, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let paths: Vec<_> = line.split('\t').map(Path::new).collect();
    assert!(paths.iter().all(|path| path.exists()), "{paths:?}");
    child.kill().unwrap();
    child.wait().unwrap();
    for path in paths {
        eventually(&format!("{path:?} went away"), || !path.exists());
    }
}

#[test]
fn a_killed_test_leaves_no_sshd() {
    assert_a_kill_removes(|| {
        let sshd = Sshd::start(Flavour::Dash);
        let pid = fs::read_to_string(sshd.home().with_file_name("pid")).unwrap();
        let paths = vec![format!("/proc/{}/cwd", pid.trim()), sshd.home().display().to_string()];
        (sshd, paths)
    });
}

#[test]
#[ignore = "needs full test hosts"]
fn a_killed_test_leaves_no_full_host() {
    assert_a_kill_removes(|| {
        let lab = Lab::start();
        let host = lab.host("host");
        let scratch = lab.ssh_config().parent().unwrap().display().to_string();
        assert!(!fs::read_to_string("/proc/mounts").unwrap().contains(&scratch));

        let pid = fs::read_to_string(format!("{scratch}/hosts/host/pid")).unwrap();
        let init = format!("/proc/{}", pid.trim());
        let mount = Command::new("findmnt").args(["-nft", "cgroup2", "-o", "TARGET"]).output();
        let cgroups = fs::read_to_string(format!("{init}/cgroup")).unwrap();
        let cgroup = cgroups.lines().find_map(|line| line.strip_prefix("0::")).unwrap();
        let cgroup = cgroup.strip_suffix("/system/init.scope").unwrap();
        let cgroup = format!("{}{cgroup}", stdout(mount.unwrap()).trim());
        (host, vec![format!("{init}/cwd"), cgroup, scratch])
    });
}
