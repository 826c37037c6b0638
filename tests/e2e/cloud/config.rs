//! salt-cloud's files: how they merge, and what is said of their mistakes.

use super::stand_in::*;
use crate::support::*;

#[test]
#[ignore = "needs full test hosts"]
fn maps_merge_deeply_and_lists_are_replaced() {
    let sky = Sky::ec2();
    sky.append("cloud.providers", "  tag: {team: ops, tier: none}\n  securitygroup: [a, b]\n");
    sky.append("cloud.profiles", "  tag: {tier: web}\n  grains: {app: {port: 80, tls: no}}\n  minion: {grains: {role: db}}\n");
    sky.file(
        "cloud.profiles.d/big.conf",
        "\u{feff}big:\r\n  extends: web\r\n  tag: {cost: 1.10}\r\n  securitygroup: c\r\n",
    );
    sky.file("site.map", "big:\n  - one:\n      size: m5.large\n      ssh_username: admin\n      tag: {note: 'a&b <c>'}\n      grains: {app: {port: 81}}\nweb:\n  two:\n");
    sky.run("cloud create --map cloud/site.map --yes --parallel 1").ok().never_says("warning");
    let machines = sky.ask("machines", json!({}));
    let each = |key: &str| json!([machines[0][key], machines[1][key]]);
    assert_eq!(
        columns(&each("tags"), &["team", "tier", "cost", "note"]),
        ["ops web 1.10 a&b <c>", "ops web null null"]
    );
    assert_eq!(
        columns(&each("request"), &["InstanceType", "SecurityGroup.1", "SecurityGroup.2"]),
        ["m5.large c null", "t3.micro a b"]
    );

    sky.ask("add", json!({ "names": ["stranger"] }));
    sky.append("cloud.providers", "  ssh_interface: private_ips\n");
    let hosts = &sky.run("inventory -i @cloud/aws --json").ok().json()["hosts"];
    assert_eq!(hosts.as_object().unwrap().keys().collect::<Vec<_>>(), ["one", "two"]);
    assert_eq!(hosts["one"]["data"]["role"], "db");
    assert_eq!(hosts["one"]["groups"], json!(["aws", "big"]));
    assert_eq!(
        columns(&json!([hosts["one"]["data"]]), &["app", "ssh_user", "ssh_hostname"]),
        [r#"{"port":81,"tls":false} admin 192.0.2.200"#]
    );
    sky.run("inventory -i @cloud/aws/all --config cloud").ok().says("stranger (aws)");
    for flag in ["--offline", "--replay ."] {
        sky.run(&format!("deploy.wasm -i @cloud/aws {flag}")).exits(2).says("connects to nothing");
    }
    sky.run("inventory -i @cloud/awz").exits(2).says("did you mean `aws`?");
}

#[test]
#[ignore = "needs full test hosts"]
fn every_key_is_used_or_reported_with_its_line() {
    let sky = Sky::ec2();
    let profile = sky.read("cloud.profiles");
    let with = |lines: &str| {
        sky.file("cloud.profiles", &format!("{profile}  {lines}\n"));
        sky.run("cloud create web a --dry-run").says("cloud.profiles:6:")
    };
    with("keynmae: x").exits(2).says("`keynmae` is unknown").says("did you mean `keyname`?");
    with("securitygroupids: [sg-1]").exits(2).says("did you mean `securitygroupid`?");
    with("ssh_user_name: x").exits(2).says("did you mean `ssh_username`?");
    with("subnet: subnet-1").exits(2).says("did you mean `subnetid`?");
    with("region: us-east-1").exits(2).says("did you mean `location`?");
    with("owner: me").ok().says("warning: `owner` is unknown");
    with("size: m5.large").exits(2).says("`size` is given twice");
    with("aws_profile: staging").exits(2).says("only a provider can set `aws_profile`");
    with("network_interfaces: [{SubnetId: !vault '61'}]").exits(2).says("Ansible Vault");
    with("minion: {master: x}").ok().says("note: `minion` means nothing here");
    with("minion: {grains: {role: db}}").ok().never_says("warning");
    with("key: hunter2").ok().says("only a provider can set it").never_says("hunter2");
    for form in ["True", "false", "all", "grains", "[modules, states]", "'grains,modules'", ""] {
        with(&format!("sync_after_install: {form}"))
            .ok()
            .says("needs no sync")
            .never_says("warning");
    }
    with("sync_after_install: grain").exits(2).says("one of true, false, all, beacons");
    with("tenancy: shared").exits(2).says("must be one of default, dedicated, host");
    with("deploy: maybe\n  ssh_port: 0").exits(2).says("true or false").says("from 1 to 65535");
    with("tag: [a]").exits(2).says("`tag` must be a map");
    with("volumes: [{device: /dev/sdf, sise: 1}]").exits(2).says("did you mean `size`?");
    with("userdata_template: jinja").exits(2).says("does not support `userdata_template`");
    with("ssh_gateway: -oProxyCommand=x").exits(2).says("must be a host's name or address");
    with("ssh_username: [admin, ubuntu]").ok().says("warning: plan does not guess");
    sky.run("cloud create web a --deploy deploy.wasm --yes")
        .exits(2)
        .says("error: plan does not guess")
        .never_says("warning");
    with("extends: web").exits(2).says("extends itself");
    with("extends: wed").exits(2).says("did you mean `web`?");
    with(&format!("userdata: {}", "x".repeat(16_385))).exits(2).says("at most 16 KiB");
    with("win_password: \"hunter2\" x").exits(2).says("invalid YAML").never_says("hunter2");

    sky.file("cloud.profiles", &format!("{profile}other:\n  extends: web\n  sise: big\n"));
    sky.run("cloud create web a --dry-run").ok().says("warning: `sise` is unknown");
    sky.file("cloud", "locaton: eu-west-1\n");
    sky.run("cloud create web a --yes").exits(2).says("did you mean `location`?");
    sky.file("cloud", "");

    // A cloud that plan has no driver for does not stop the others.
    sky.file("cloud.profiles", &format!("{profile}g:\n  provider: gce\nhalf:\n  provider: aws\n"));
    sky.append("cloud.providers", "gce:\n  driver: gce\n");
    sky.run("cloud list").ok().says("warning: `driver` must be one of ec2, proxmox");
    sky.run("cloud create g a --yes").exits(2).says("error: `driver` must be one of ec2, proxmox");
    sky.run("cloud create half a --yes").exits(2).says("the profile `half` needs `image`, `size`");
    sky.run("cloud create web a a --yes").exits(2).says("`a` is named twice");
    sky.run("cloud create web a;b --yes").exits(2).says("cannot name a machine");
    assert!(sky.machines().is_empty());
}

#[test]
#[ignore = "needs full test hosts"]
fn a_maps_mistakes_have_their_lines() {
    let sky = Sky::ec2();
    for (map, line, error) in [
        ("web: [a]\nwbe: [b]\n", 2, "did you mean `web`?"),
        ("web: [a]\nweb: [b]\n", 2, "`web` is given twice"),
        ("web:\n  - a\n  - a\n", 3, "`a` is named twice"),
        ("web:\n  - a: {requires: [b]}\n", 2, "requires `b`, which the map lacks"),
        ("web:\n  - a: {requires: b}\n  - b: {requires: a}\n", 2, "goes in a circle"),
        ("web:\n  - a:\n      ssh_interface: lan\n", 3, "one of public_ips, private_ips"),
        ("web:\n  - {{ salt.cmd() }}\n", 2, "cannot render the map"),
        ("web:\n  - a:\n      sise: big\n", 3, "did you mean `size`?"),
        ("web:\n  - a:\n      require: [b]\n", 3, "did you mean `requires`?"),
        ("web:\n  - [a]\n", 2, "a machine is a name"),
    ] {
        sky.file("site.map", map);
        sky.run("cloud create --map cloud/site.map --yes")
            .exits(2)
            .says(error)
            .says(&format!("site.map:{line}"));
    }
    sky.file("site.map", "");
    sky.run("cloud destroy --map cloud/site.map").ok().says("warning: the map has no machines");
    assert_eq!(sky.get("calls"), json!([]));
}

#[test]
#[ignore = "needs full test hosts"]
fn a_providers_windows_login_gives_way_to_a_profiles_own() {
    let sky = Sky::ec2();
    sky.append("cloud.providers", "  win_username: Administrator\n  win_password: hunter2\n");
    sky.append("cloud.profiles", "linux:\n  extends: web\n  ssh_username: admin\n");
    sky.file("site.map", "web: [w]\nlinux: [l]\n");
    sky.run("cloud create --map cloud/site.map --yes")
        .ok()
        .says("note: `win_password` is not used where `ssh_username` applies");
    let hosts = &sky.run("inventory -i @cloud/aws --json").ok().json()["hosts"];
    assert_eq!(
        columns(&json!([hosts["w"]["data"], hosts["l"]["data"]]), &["ssh_user", "ssh_shell"]),
        ["Administrator powershell", "admin null"]
    );
    assert!(hosts["l"]["data"]["ssh_password"].is_null());
}
