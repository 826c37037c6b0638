//! Machines that only a gateway can reach.

use std::fs;

use plan_test_hosts::{ASKER_PASSWORD, FullHost};

use super::deploy::{LINUX_KEY, STEPS, boot, is_deployed};
use super::stand_in::*;
use crate::support::*;

const CREATE: &str = "cloud create web a --deploy deploy.wasm --yes";

/// The machine, which the controller has no route to, and the gateway.
fn hide(sky: &Sky) -> (FullHost, FullHost) {
    let ((machine, key), gateway) = (boot(sky), sky.lab.host("gateway"));
    let address = machine.address().to_string();
    Run::of(sky.lab.command("ip").args(["route", "add", "prohibit", &address])).ok();
    sky.set(json!({ "files": { LINUX_KEY: key } }));
    let known_hosts = sky.world.scratch("known_hosts");
    sky.file(
        "ssh config",
        &format!("UserKnownHostsFile {}\nIdentityAgent none\n", known_hosts.display()),
    );
    sky.append(
        "cloud.profiles",
        &format!(
            "{STEPS}  ssh_connect_timeout: 0\n  ssh_config_file: ssh config\n  ssh_username: root\n"
        ),
    );
    sky.run(CREATE).exits(1).says("cannot connect");
    sky.append("cloud.providers", &format!("  ssh_gateway: {}\n", gateway.address()));
    (machine, gateway)
}

#[test]
#[ignore = "needs full test hosts"]
fn a_gateway_has_its_own_user_key_and_port() {
    let sky = Sky::proxmox();
    let (machine, gateway) = hide(&sky);
    let key = sky.world.project("cloud/the gate's key");
    sky.append(
        "cloud.providers",
        "  ssh_gateway_username: plain\n  ssh_gateway_private_key: the gate's key\n  ssh_gateway_port: 2222\n",
    );
    sky.run(CREATE).exits(2).says("the gate's key: No such file");
    Run::of(sky.lab.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key))
        .ok();
    // It forwards ports, and runs nothing.
    let public = fs::read_to_string(key.with_extension("pub")).unwrap();
    gateway.write("/etc/gate.pub", format!("restrict,port-forwarding,command=\"false\" {public}"));
    let sshd = "/usr/sbin/sshd -p 2222 -o AuthorizedKeysFile=/etc/gate.pub -o AllowUsers=plain";
    assert!(gateway.run(&format!("systemd-run {sshd} -D && sleep 1")).status.success());

    // The gateway's key is checked as any host's is.
    let config = sky.read("ssh config");
    sky.append("ssh config", "StrictHostKeyChecking yes\n");
    sky.run(CREATE).exits(1).says("Host key verification failed");
    sky.file("ssh config", &config);
    sky.run(CREATE).ok().never_says("warning");
    assert!(is_deployed(&machine));
    sky.run("deploy.wasm -i @cloud/lab --check").ok().says("No changes.");

    let steps = r#"steps=[{"op":"files.put","src":"cloud/the gate's key","dest":"/root/x"}]"#;
    let mut read = sky.command("deploy.wasm -i @cloud/lab --diff --data");
    Run::of(read.arg(steps)).exits(1).never_says("PRIVATE KEY");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_gateway_may_take_a_password_and_a_relay_command() {
    let sky = Sky::proxmox();
    let (machine, gateway) = hide(&sky);
    gateway.write(
        "/usr/local/bin/relay",
        "#!/bin/bash\necho \"$*\" >>/tmp/relayed\nexec 3<>/dev/tcp/$1/$2\ncat <&3 &\ncat >&3\nkill $!\n",
    );
    sky.world.add_to_project("plan.toml", "[secrets]\ngate = { env = \"GATE\" }\n");
    sky.append(
        "cloud.providers",
        "  ssh_gateway_username: asker\n  ssh_gateway_password: {secret: gate}\n  \
         ssh_gateway_command: bash /usr/local/bin/relay %h %p\n",
    );
    let run = |line: &str, password: &str| Run::of(sky.command(line).env("GATE", password));
    run(CREATE, "wrong").exits(1).says("refused the SSH password");
    run("deploy.wasm -i @cloud/lab --out saved.plan", ASKER_PASSWORD).ok();
    run("apply saved.plan --yes", ASKER_PASSWORD).ok().never_says(ASKER_PASSWORD);
    assert!(is_deployed(&machine));
    let relayed = gateway.run("sort -u /tmp/relayed").stdout;
    assert_eq!(relayed, format!("{} 22\n", machine.address()).as_bytes());

    sky.replace("cloud.providers", "{secret: gate}", ASKER_PASSWORD);
    sky.run(CREATE).ok().never_says(ASKER_PASSWORD);
    sky.run("inventory -i @cloud/lab --json").ok().never_says(ASKER_PASSWORD);
}
