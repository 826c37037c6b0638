//! Passwords and passphrases: from the inventory, and from a real terminal.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};
use std::sync::Arc;

use plan_core::shell::{quote, quote_all};
use plan_test_hosts::{ASKER_PASSWORD, Lab};

use crate::support::*;

/// Runs `command` on a terminal of its own, typing each answer once its prompt has appeared.
pub fn on_terminal(command: &Command, dialogue: &[(&str, &str)]) -> (Option<i32>, String) {
    let folder = format!("cd {}", quote(command.get_current_dir().unwrap().as_os_str().as_bytes()));
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some([name.as_bytes(), b"=", value?.as_bytes()].concat()));
    let words =
        [command.get_program()].into_iter().chain(command.get_args()).map(OsStrExt::as_bytes);
    let line = format!("{folder} && exec env {} {}", quote_all(variables), quote_all(words));
    let mut script = Command::new("script");
    script.args(["-qec", &line, "/dev/null"]).env("SHELL", "/bin/sh").env_remove("SSH_AUTH_SOCK");
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (mut screen, mut dialogue, mut buffer) =
        (Vec::new(), dialogue.iter().peekable(), [0; 4096]);
    while let length @ 1.. = output.read(&mut buffer).unwrap() {
        screen.extend(&buffer[..length]);
        if let Some((_, answer)) =
            dialogue.next_if(|(prompt, _)| String::from_utf8_lossy(&screen).contains(prompt))
        {
            keys.write_all(answer.as_bytes()).unwrap();
        }
    }
    (child.wait().unwrap().code(), String::from_utf8(screen).unwrap())
}

#[test]
fn apply_asks_first() {
    let world = World::local();
    world.steps(json!([{ "op": "server.shell", "commands": "touch ran" }]));
    for (answer, code) in [("\n", 1), ("\x03", 1), ("y\n", 0)] {
        let (exit, screen) = on_terminal(
            &world.deploy_command(&["apply"], &[]),
            &[("Apply this to 1 host? [y/N]", answer)],
        );
        assert_eq!((exit, world.has("ran")), (Some(code), code == 0), "{screen}");
    }
}

#[test]
fn a_keys_passphrase_comes_from_the_inventory_or_one_prompt() {
    let world = World::ssh(Flavour::Dash);
    let (key, config) = (world.scratch("locked"), world.scratch("config"));
    fs::copy(world.sshd().key(), &key).unwrap();
    assert!(
        Command::new("ssh-keygen")
            .args(["-qp", "-a1", "-N", "open sesame", "-f"])
            .arg(&key)
            .output()
            .unwrap()
            .status
            .success()
    );
    let usual = fs::read_to_string(world.sshd().ssh_config()).unwrap();
    let without_key =
        usual.lines().filter(|line| !line.contains("IdentityFile") && !line.contains("BatchMode"));
    fs::write(&config, without_key.collect::<Vec<_>>().join("\n")).unwrap();
    let hosts = |passphrase: Option<&str>| {
        let host = json!({ "steps": [], "ssh_config_file": config, "ssh_key": key, "ssh_key_password": passphrase });
        world.hosts(json!({ "a": host, "b": host, "c": host }))
    };
    hosts(Some("open sesame")).plan(&[]).ok();
    hosts(Some("wrong")).plan(&[]).exits(1).says("Permission denied");
    hosts(None).plan(&[]).exits(1).says("Permission denied");
    let (exit, screen) =
        on_terminal(&world.deploy_command(&[], &[]), &[("Enter passphrase", "open sesame\n")]);
    assert_eq!(
        (exit, screen.matches("Enter passphrase").count(), screen.contains("sesame")),
        (Some(0), 1, false),
        "{screen}"
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn thirty_hosts_share_one_sudo_prompt() {
    let lab = Arc::new(Lab::start());
    let (machine, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let steps = |n: usize| json!([{ "op": "server.shell", "commands": format!("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ > /root/seen-{n} || :") }]);
    world.hosts(
        (0..30)
            .map(|n| {
                (
                    format!("h{n}"),
                    json!({ "ssh_hostname": "host", "ssh_user": "asker", "steps": steps(n) }),
                )
            })
            .collect(),
    );
    let typed = format!("{ASKER_PASSWORD}\n");
    let (exit, screen) = on_terminal(
        &world.deploy_command(&["apply"], &["--sudo", "--yes", "-v"]),
        &[("sudo password: ", &typed)],
    );
    assert_eq!(
        (exit, screen.matches("sudo password").count(), screen.contains(ASKER_PASSWORD)),
        (Some(0), 1, false),
        "{screen}"
    );
    let seen = machine.run("ls /root/seen-* | wc -l; cat /root/seen-*; journalctl").stdout;
    let seen = String::from_utf8_lossy(&seen);
    assert!(seen.starts_with("30\n") && seen.contains("sudo") && !seen.contains(ASKER_PASSWORD));
}

#[test]
#[ignore = "needs full test hosts"]
fn an_ssh_password_comes_from_the_inventory_or_one_prompt() {
    let lab = Arc::new(Lab::start());
    let (machine, world) = (lab.host("host"), World::in_lab(lab.clone()));
    machine.run("rm -r /home/asker/.ssh");
    let hosts = |password: Option<&str>| {
        let host = json!({ "ssh_hostname": "host", "ssh_user": "asker", "ssh_password": password, "steps": [] });
        world.hosts(json!({ "a": host, "b": host }))
    };
    hosts(Some(ASKER_PASSWORD)).plan(&["--out", "saved"]).ok();
    hosts(Some("wrong")).plan(&[]).exits(1).says("the host refused the SSH password");
    hosts(None).plan(&[]).exits(1).says("Permission denied");
    let (exit, screen) = on_terminal(
        &world.deploy_command(&[], &[]),
        &[("SSH password: ", &format!("{ASKER_PASSWORD}\n"))],
    );
    assert_eq!((exit, screen.matches("SSH password").count()), (Some(0), 1), "{screen}");
}
