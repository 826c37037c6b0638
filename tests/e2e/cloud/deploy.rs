//! From no machine to a configured one. The stand-in gives out the address of a real sshd.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use plan_test_hosts::{ASKER_PASSWORD, DefaultShell, FullHost, Sshd};

use super::stand_in::*;
use crate::support::*;

pub const LINUX_KEY: &str = "/etc/ssh/ssh_host_ed25519_key.pub";
const OTHER_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";
const PRESENT_USERS: &str =
    "  grains:\n    steps: [{fact: server.os}, {ask: users.present_users}]\n";
pub const STEPS: &str = "  grains:\n    steps: [{op: files.file, path: /root/deployed}]\n";

/// Boots the machine that the stand-in will report, and gives its public host key.
pub fn boot(sky: &Sky) -> (FullHost, String) {
    let host = sky.lab.host("machine");
    sky.set(json!({ "address": host.address().to_string() }));
    sky.file("cloud", &login(sky));
    let key = String::from_utf8(host.run(&format!("cat {LINUX_KEY}")).stdout).unwrap();
    (host, key)
}

fn login(sky: &Sky) -> String {
    format!(
        "private_key: {}\nssh_config_file: {}\n",
        sky.lab.key().display(),
        sky.lab.ssh_config().display()
    )
}

fn add_users_module(sky: &Sky) {
    let wasm = guest("examples/modules/users/module.py");
    Run::of(sky.command("module add --name users --grant").arg(wasm)).ok();
}

pub fn is_deployed(host: &FullHost) -> bool {
    host.run("test -e /root/deployed").status.success()
}

#[test]
#[ignore = "needs full test hosts"]
fn a_windows_clone_has_its_custom_fact_at_first_contact() {
    let sky = Sky::with_inputs("fake_proxmox.py", "ca_file: ../../proxmox.pem\n");
    let sshd = Sshd::windows_in(&sky.lab, DefaultShell::PowerShell);
    let key = fs::read_to_string(sshd.known_hosts())
        .unwrap()
        .split_once(' ')
        .unwrap()
        .1
        .replace('\n', "\r\n");
    let files = json!({ r"C:\ProgramData\ssh\ssh_host_ed25519_key.pub": key });
    sky.set(json!({ "address": sky.lab.address().to_string(), "files": files, "agent_delay": 3 }));
    sky.replace("cloud.providers.d/proxmox.conf", "pve.example.com", "127.0.0.1");
    // The test's sshd can log in only the user who runs it.
    sky.replace("cloud.profiles.d/windows.conf", "Administrator", sshd.user());
    sky.append(
        "cloud",
        &format!("private_key: {}\nssh_config_file: /dev/null\n", sshd.key().display()),
    );
    sky.append("cloud.profiles.d/windows.conf", PRESENT_USERS);

    add_users_module(&sky);
    // A session that only this machine has.
    let quser = sshd.home().join("bin/quser");
    fs::write(&quser, "#!/bin/sh\necho ' USERNAME  SESSIONNAME'; echo '>_runner   console'\n")
        .unwrap();
    fs::set_permissions(quser, fs::Permissions::from_mode(0o755)).unwrap();

    let run = sky.run("cloud create --map cloud/runner.map --deploy deploy.wasm --yes").ok();
    let users = format!(r#"List([Text("_runner"), Text({:?})])"#, sshd.user());
    run.says(r#"runner-win-01: server.os: Text("Windows")"#)
        .says(&users)
        .says("needs no sync")
        .never_says("warning");
    assert_eq!(sky.machines(), ["runner-win-01 running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_linux_clone_has_its_custom_fact_at_first_contact() {
    let sky = Sky::proxmox();
    let (_host, key) = boot(&sky);
    sky.set(json!({ "files": { LINUX_KEY: key } }));
    sky.append("cloud.profiles", &format!("{PRESENT_USERS}  ssh_username: plain\n"));
    add_users_module(&sky);
    sky.run("cloud create web a --deploy deploy.wasm --yes").ok().says(r#"List([Text("plain")])"#);

    // The project's defaults count, but its inventory adds no target and moves no machine.
    sky.world.add_to_project(
        "old.yml",
        "all:\n  hosts:\n    a: {ssh_hostname: 192.0.2.99}\n    bystander:\n",
    );
    sky.append("../plan.toml", "\n[defaults]\ninventory = \"old.yml\"\nsudo = true\n");
    sky.append("cloud.profiles", "  ssh_connect_timeout: 0\n");
    sky.replace("cloud.profiles", "plain", "admin");
    sky.run("cloud create web a --deploy deploy.wasm --yes")
        .ok()
        .says(r#"List([Text("root")])"#)
        .never_says("bystander");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_linux_clone_is_deployed_to_once_cloud_init_is_done() {
    let sky = Sky::proxmox();
    let (host, key) = boot(&sky);
    sky.set(json!({ "files": { LINUX_KEY: key }, "stale_reads": [OTHER_KEY] }));
    sky.append("cloud.profiles", STEPS);
    let cloud_init = "#!/bin/sh\necho >>/run/asked\n[ $(wc -l </run/asked) -gt 2 ] && echo 'status: done' || echo 'status: running'\n";
    host.write("/usr/local/bin/cloud-init", cloud_init);
    host.run("chmod +x /usr/local/bin/cloud-init");

    let create = "cloud create web a --deploy deploy.wasm --yes --json";
    let run = sky
        .run(create)
        .ok()
        .says("Host key verification failed")
        .says("cloud-init has not finished");
    assert_eq!(run.json()["applies"][0]["steps"][0]["changed"], json!(["a"]));
    assert!(is_deployed(&host));
    assert_eq!(host.run("wc -l </run/asked").stdout, b"3\n");
    sky.run("deploy.wasm -i @cloud/lab --check").ok().says("No changes.");
    assert!(!sky.world.scratch("home/.ssh").exists());

    // The files with the provider's password are in the project, and still closed to the deploy.
    let steps = r#"steps=[{"op":"files.put","src":"cloud/cloud.providers","dest":"/root/x"}]"#;
    sky.run(&format!("deploy.wasm -i @cloud/lab --diff --data {steps}"))
        .exits(1)
        .says("cloud.providers")
        .never_says("example-password");

    host.write("/usr/local/bin/cloud-init", "#!/bin/sh\necho 'status: error'; exit 1\n");
    assert_eq!(sky.run(create).exits(1).says("cloud-init failed").json()["applies"], json!([]));
}

#[test]
#[ignore = "needs full test hosts"]
fn real_cloud_init_is_waited_for_by_a_user_who_cannot_ask_it() {
    let sky = Sky::proxmox();
    let (host, key) = boot(&sky);
    sky.set(json!({ "files": { LINUX_KEY: key } }));
    sky.append("cloud.profiles", "  grains: {steps: []}\n  ssh_connect_timeout: 0\n");
    let run = |script: &str| {
        let output = host.run(script);
        assert!(output.status.success(), "{script}: {output:?}");
    };
    // Its only source is a folder, so it asks no metadata service.
    run("mkdir -p /etc/cloud/cloud.cfg.d /var/lib/cloud/seed/nocloud");
    host.write("/var/lib/cloud/seed/nocloud/meta-data", "instance-id: one\n");
    host.write("/var/lib/cloud/seed/nocloud/user-data", "#!/bin/sh\ntest ! -e /run/fail\n");
    host.write(
        "/etc/cloud/cloud.cfg.d/99_test.cfg",
        "datasource_list: [NoCloud]\nnetwork: {config: disabled}\ncloud_init_modules: []\n\
         cloud_config_modules: []\ncloud_final_modules: [[scripts_user, always]]\n",
    );
    run("DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends cloud-init");
    let create = |user: &str| {
        sky.file("cloud", &format!("{}ssh_username: {user}\n", login(&sky)));
        sky.run("cloud create web a --deploy deploy.wasm --yes")
    };
    // As the RHEL family has it.
    let close = "touch /run/cloud-init/cloud.cfg; chmod 700 /run/cloud-init";
    let start =
        format!("systemctl daemon-reload; cloud-init init --local && cloud-init init && {close}");
    run(&start);
    assert!(!host.run("su plain -c 'cloud-init status'").status.success());
    for user in ["root", "plain"] {
        create(user).exits(1).says("cloud-init has not finished");
    }
    run(&format!("cloud-init modules --mode final && {close}"));
    for user in ["root", "plain"] {
        create(user).ok();
    }
    run(&format!("touch /run/fail; {start}; cloud-init modules --mode final; {close}"));
    for user in ["root", "plain"] {
        create(user).exits(1).says("cloud-init failed").says("scripts_user");
    }
    run("rm /var/lib/cloud/data/*.json");
    create("plain").exits(1).says("cloud-init's status cannot be read");
    run("touch /etc/cloud/cloud-init.disabled");
    create("plain").ok();
}

#[test]
#[ignore = "needs full test hosts"]
fn an_agent_that_reads_no_files_leaves_the_key_to_the_serial_console() {
    let sky = Sky::proxmox();
    let (host, key) = boot(&sky);
    sky.set(json!({ "reads_files": false }));
    sky.append(
        "cloud.profiles",
        &format!("{STEPS}  ssh_connect_timeout: 0\n  ssh_config_file: /dev/null\n"),
    );
    let create = |name: &str, key: &str| {
        let keys = format!(
            "-----BEGIN SSH HOST KEY KEYS-----\r\n{key}\r\n-----END SSH HOST KEY KEYS-----"
        );
        sky.set(json!({ "console": format!("Booting\r\n{keys}\r\nlogin: ") }));
        sky.run(&format!("cloud create web {name} --deploy deploy.wasm --yes"))
    };
    let drive = "local:vm-9000-cloudinit,media=cdrom";
    sky.ask("edit", json!({ "vmid": "9000", "serial0": "socket", "ide2": drive }));
    create("impostor", OTHER_KEY).exits(1).says("Host key verification failed");
    assert!(!is_deployed(&host));
    create("a", &key).ok().never_says("warning");
    assert!(is_deployed(&host));
    sky.run("deploy.wasm -i @cloud/lab --limit a --check").ok().never_says("warning");

    sky.inject("termproxy", "refuse", 1);
    create("b", &key)
        .ok()
        .says("its console cannot be read")
        .says("trusted at first contact: its guest agent has `guest-file-open` disabled");
    // An agent that has the keys is not kept waiting by a silent console.
    sky.set(json!({ "reads_files": true, "files": { LINUX_KEY: key }, "console": "" }));
    sky.run("cloud create web c --deploy deploy.wasm --yes").ok().never_says("warning");
}

#[test]
#[ignore = "needs full test hosts"]
fn the_host_key_comes_from_the_console() {
    let sky = Sky::ec2();
    let (host, key) = boot(&sky);
    sky.append(
        "cloud.profiles",
        &format!("{STEPS}  ssh_connect_timeout: 0\n  wait_for_host_key_timeout: 0\n"),
    );
    let console = |key: &str| {
        let text = format!(
            "[ 9.1] -----BEGIN SSH HOST KEY KEYS-----\r\n[ 9.2] {key}\r\n-----END SSH HOST KEY KEYS-----\r\n"
        );
        sky.set(json!({ "console": text }));
    };
    let create =
        |name: &str| sky.run(&format!("cloud create web {name} --deploy deploy.wasm --yes"));

    console(OTHER_KEY);
    create("impostor").exits(1).says("Host key verification failed");
    assert!(!is_deployed(&host));
    console(&key);
    create("a").ok().never_says("warning");
    assert!(is_deployed(&host));
    sky.set(json!({ "console": "login: " }));
    create("a").ok().never_says("warning");
    // The lab's ssh_config is strict, and that is not overruled.
    create("quiet").exits(1).says("Host key verification failed");
    sky.append("cloud.profiles", "  ssh_config_file: /dev/null\n");
    create("quiet").ok().says("the host key of `quiet` is trusted at first contact");
}

#[test]
#[ignore = "needs full test hosts"]
fn only_plans_own_machines_are_deployed_to_and_in_order() {
    let sky = Sky::ec2();
    let (host, key) = boot(&sky);
    sky.set(json!({ "console": format!("-----BEGIN SSH HOST KEY KEYS-----\n{key}-----END SSH HOST KEY KEYS-----") }));
    sky.ask("add", json!({ "names": ["stranger"] }));
    sky.world.add_to_project("plan.toml", "[secrets]\nlogin = { env = \"LOGIN\" }\n");
    sky.file(
        "cloud",
        "ssh_config_file: /dev/null\nssh_username: asker\nssh_password: {secret: login}\n",
    );
    let step = |name| {
        format!("grains: {{steps: [{{op: server.shell, commands: 'echo {name} >>order'}}]}}")
    };
    let map = format!(
        "web:\n  app: {{requires: db, {}}}\n  db: {{{}}}\n  bare: {{deploy: false}}\n  stranger:\n",
        step("app"),
        step("db")
    );
    sky.file("site.map", &map);
    let create = |deploy: &str| {
        let mut command =
            sky.command(&format!("cloud create --map cloud/site.map --deploy {deploy} --yes"));
        Run::of(command.env("LOGIN", ASKER_PASSWORD))
    };

    sky.world.add_to_project("broken.wasm", "not a component");
    create("broken.wasm").exits(2);
    assert_eq!(sky.machines(), ["stranger running"]);
    create("deploy.wasm").ok().says("no deploy (`deploy: false`)").never_says(ASKER_PASSWORD);
    assert_eq!(host.run("cat ~asker/order").stdout, b"db\napp\n");
    assert_eq!(sky.machines(), ["app running", "bare running", "db running", "stranger running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_refused_password_is_not_hurried_and_no_limit_is_offered() {
    let sky = Sky::ec2();
    let (_host, key) = boot(&sky);
    sky.set(json!({ "console": format!("-----BEGIN SSH HOST KEY KEYS-----\n{key}-----END SSH HOST KEY KEYS-----") }));
    let step =
        |command| format!("{{grains: {{steps: [{{op: server.shell, commands: '{command}'}}]}}}}");
    sky.file("site.map", &format!("web:\n  good: {}\n  bad: {}\n", step("exit 0"), step("exit 3")));
    sky.run("cloud create --map cloud/site.map --deploy deploy.wasm --yes")
        .exits(1)
        .says("exit 3")
        .never_says("--limit");

    let login = "ssh_config_file: /dev/null\nssh_username: asker\nssh_password: wrong\n";
    sky.file("cloud", &format!("{login}ssh_connect_timeout: 70\n"));
    sky.run("cloud create web a --deploy deploy.wasm --yes")
        .exits(1)
        .says("tries are 75s apart")
        .says("could lock the account");
}
