//! EC2 as moto implements it, with two tenants.

use super::stand_in::*;
use crate::support::*;

const MAIN: &str = "111111111111";
const TEST: &str = "222222222222";

#[test]
#[ignore = "needs full test hosts"]
fn each_profile_reaches_its_own_tenant_once() {
    let sky = Sky::with_inputs("on_moto.py", &format!("endpoint: {ENDPOINT}\n"));
    // moto knows a key's account only if its id has the real form.
    sky.replace("cloud", "EXAMPLE-MAIN-ID", "EXAMPLEMAINID0000000");
    sky.replace("cloud", "EXAMPLE-TEST-ID", "EXAMPLETESTID0000000");
    let instances = |account| sky.ask("instances", json!({ "account": account }));
    let names = |account| {
        let tags =
            instances(account).as_array().unwrap().iter().map(|i| i["tags"].clone()).collect();
        columns(&tags, &["Name"])
    };
    let create = "cloud create test_profile test_server";
    sky.run(&format!("{create} --dry-run"))
        .ok()
        .says("t2.micro from ami-e4ff5c93")
        .says("1 to create");
    sky.run(create).exits(2).says("no terminal to ask on");
    assert_eq!(instances(MAIN), json!([]));

    let first = sky.run(&format!("{create} --yes --json")).ok();
    assert_eq!(
        rows(&first, &["name", "result", "account"]),
        [format!("test_server created {MAIN}/eu-west-1")]
    );
    assert_eq!(
        columns(&instances(MAIN), &["state", "image", "size", "key", "zone", "groups"]),
        [r#"running ami-e4ff5c93 t2.micro deploy eu-west-1b ["default"]"#]
    );
    assert_eq!(instances(TEST), json!([]));
    first
        .says("`minion` means nothing here")
        .says("cloud:12:5, cloud/cloud:24:5")
        .says("`script` means nothing here")
        .says("cloud:26:1")
        .never_says("warning");

    let subnet = sky.ask("add_network", json!({ "account": TEST, "group": "inner" }));
    let other = format!(
        "other:\n  extends: test_profile\n  provider: ec2-ireland-test\n  subnetid: {subnet}\n  securitygroup: inner\n  ssh_interface: private_ips\n  volumes: [{{device: /dev/sdf, size: 10}}]\n  spot_config: {{spot_price: 0.1}}\n"
    );
    sky.file("cloud.profiles.d/other.conf", &other);
    sky.file("both.map", "test_profile: [test_server, second]\nother: [third]\n");
    for actions in [["keep", "create", "create"], ["keep"; 3]] {
        let run = sky.run("cloud create --map cloud/both.map --yes --json").ok();
        assert_eq!(rows(&run, &["action"]), actions);
        assert_eq!([names(MAIN), names(TEST)], [vec!["test_server", "second"], vec!["third"]]);
    }
    let third = &instances(TEST)[0];
    assert_eq!((&third["subnet"], &third["groups"]), (&subnet, &json!(["inner"])));
    assert_eq!(third["lifecycle"], "spot");
    assert!(third["disks"].as_array().unwrap().contains(&json!("/dev/sdf")), "{third}");

    let listed = sky.run("cloud list ec2-ireland ec2-ireland-test --json").ok();
    assert_eq!(
        rows(&listed, &["name", "provider", "managed"]),
        ["test_server ec2-ireland true", "second ec2-ireland true", "third ec2-ireland-test true"]
    );
    let hosts = sky
        .run("inventory -i @cloud/ec2-ireland-test --json")
        .ok()
        .says("trusted at first contact")
        .json();
    assert_eq!(hosts["hosts"]["third"]["data"]["cloud"]["account"], format!("{TEST}/eu-west-1"));

    sky.run("cloud destroy --map cloud/both.map second --yes").ok().says("1 destroyed");
    assert_eq!(columns(&instances(MAIN), &["state"]), ["running", "terminated"]);
    assert_eq!(columns(&instances(TEST), &["state"]), ["running"]);

    sky.replace("cloud", "example-main-key", "wrong-key");
    sky.run("cloud list ec2-ireland")
        .exits(1)
        .says("SignatureDoesNotMatch")
        .never_says("wrong-key");
}
