//! EC2 when things go wrong.

use std::fs;

use super::stand_in::*;
use crate::support::*;

const CREATE: &str = "cloud create web a --yes --json";

#[test]
#[ignore = "needs full test hosts"]
fn throttling_lag_and_lost_replies_make_one_machine() {
    let sky = Sky::ec2();
    sky.set(json!({ "lag": 5 }));
    for fault in ["throttle", "lose", "gateway"] {
        sky.inject("RunInstances", fault, 1);
    }
    sky.inject("DescribeInstances", "throttle", 2);
    assert_eq!(rows(&sky.run(CREATE).ok(), &["result", "state"]), ["created running"]);
    assert_eq!(sky.machines(), ["a running"]);
    let tokens = columns(&sky.calls("RunInstances").into(), &["ClientToken"]);
    assert_eq!(tokens, vec![tokens[0].clone(); 4]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_killed_run_is_finished_by_the_next() {
    let sky = Sky::ec2();
    sky.set(json!({ "lag": 5 }));
    sky.kill_during("RunInstances", CREATE);
    assert_eq!(rows(&sky.run("cloud list --json").ok(), &["name", "state"]), ["a unconfirmed"]);
    // In another zone the same token would make a second machine.
    sky.append("cloud.profiles", "  availability_zone: eu-west-1c\n");
    assert_eq!(rows(&sky.run(CREATE).ok(), &["action", "result"]), ["resume created"]);
    assert_eq!(
        (sky.machines(), sky.calls("RunInstances").len()),
        (vec!["a running".to_owned()], 1)
    );

    sky.kill_during("RunInstances", "cloud create web b --yes");
    sky.run("cloud destroy b --yes").ok();
    assert_eq!(sky.machines(), ["a running", "b terminated"]);
    assert_eq!(sky.journal().len(), 1);
}

#[test]
#[ignore = "needs full test hosts"]
fn runs_at_the_same_time_make_one_machine() {
    let sky = Sky::ec2();
    sky.set(json!({ "lag": 8 }));
    for running in [(); 3].map(|()| Running::start(&mut sky.command(CREATE))) {
        running.wait().ok();
    }
    assert_eq!(sky.machines(), ["a running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_name_can_be_made_again_once_its_machine_is_gone() {
    let sky = Sky::ec2();
    sky.run(CREATE).ok();
    sky.ask("set_state", json!({ "name": "a", "state": "terminated" }));
    sky.run(CREATE).ok();
    sky.run("cloud destroy a --yes").ok();
    sky.run(CREATE).ok();
    assert_eq!(sky.machines(), ["a running", "a terminated", "a terminated"]);
    // The tags are enough where the journal has been lost.
    fs::remove_file(&sky.journal()[0]).unwrap();
    assert_eq!(rows(&sky.run(CREATE).ok(), &["action", "managed"]), ["keep true"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_refusal_leaves_nothing_and_holds_up_what_requires_it() {
    let sky = Sky::ec2();
    sky.file("site.map", "web:\n  - app: {requires: [db]}\n  - db\n  - spare: {requires: app}\n");
    sky.inject("RunInstances", "refuse", 1);
    let create = "cloud create --map cloud/site.map app --yes";
    sky.run(create).exits(1).says("UnauthorizedOperation").says("it requires `db`, which failed");
    assert!(sky.machines().is_empty() && sky.journal().is_empty());
    sky.run(create).ok();
    assert_eq!(columns(&sky.ask("machines", json!({})), &["name"]), ["db", "app"]);
    sky.run("cloud destroy --map cloud/site.map --yes").ok().says("no such machine");
    let ids = columns(&sky.calls("TerminateInstances").into(), &["InstanceId.1"]);
    assert_eq!(ids, ["i-00000000000000002", "i-00000000000000001"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn every_page_is_read_and_a_failed_one_stops_the_plan() {
    let sky = Sky::ec2();
    sky.ask("add", json!({ "names": (1..=130).map(|n| format!("m-{n}")).collect::<Vec<_>>() }));
    sky.file("site.map", "web:\n  - m-120\n");
    let create = "cloud create --map cloud/site.map --yes";
    sky.run(create).ok().says("exists, and was not made by plan").says("Nothing to create");
    sky.ask("inject", json!({ "on": "DescribeInstances", "do": "refuse", "skip": 1 }));
    sky.run(create).exits(1).says("cannot list the machines of `aws`");
    sky.append("cloud.providers", "  retries: 1\n");
    sky.inject("DescribeInstances", "garbage", 2);
    sky.run(create).exits(1).says("the reply cannot be read");
    assert!(sky.calls("RunInstances").is_empty());
}

#[test]
#[ignore = "needs full test hosts"]
fn destroy_touches_only_what_plan_made_and_was_named() {
    let sky = Sky::ec2();
    sky.append("cloud.providers", "same:\n  extends: aws\n  id: OTHER-ID\n");
    sky.file("site.map", "web: [a, b, c]\n");
    sky.run("cloud create --map cloud/site.map --yes --parallel 1").ok();
    let tags = &sky.ask("machines", json!({}))[2]["tags"];
    sky.ask("add", json!({ "names": ["stranger"] }));
    sky.ask("add", json!({ "names": ["c"], "tags": tags }));
    assert_eq!(
        rows(&sky.run("cloud list --json").ok(), &["name", "managed"]),
        ["a true", "b true", "c true", "stranger false", "c false"]
    );

    sky.run("cloud destroy a --dry-run").ok().says("1 to destroy");
    sky.run("cloud destroy a").exits(2).says("no terminal");
    sky.run("cloud destroy stranger --yes").exits(1).says("only the machines that it made");
    sky.run("cloud destroy --map cloud/site.map stranger --yes")
        .exits(2)
        .says("the map has no machine");
    assert!(sky.calls("TerminateInstances").is_empty());

    sky.run("cloud destroy a i-00000000000000001 --yes").ok();
    assert_eq!(sky.calls("TerminateInstances").len(), 1);
    sky.inject("TerminateInstances", "lose", 1);
    sky.run("cloud destroy --map cloud/site.map c --yes").ok();
    assert_eq!(
        sky.machines(),
        ["a terminated", "b running", "c running", "c terminated", "stranger running"]
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn a_provider_that_is_down_hides_only_its_own_machines() {
    let sky = Sky::ec2();
    sky.append(
        "cloud.providers",
        "down:\n  extends: aws\n  endpoint: http://127.0.0.1:5001\n  retries: 0\n",
    );
    sky.run(CREATE).ok();
    let listed = sky.run("cloud list --json").exits(1).says("cannot list the machines of `down`");
    assert_eq!(rows(&listed, &["name"]), ["a"]);
    sky.run("cloud destroy a b --yes").exits(1).says("cannot list the machines of `down`");
    assert_eq!(sky.machines(), ["a running"]);
    sky.run("cloud destroy a --yes").ok();
    assert_eq!(sky.machines(), ["a terminated"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn credentials_come_from_secrets_the_environment_profiles_and_roles() {
    let sky = Sky::ec2();
    let key_of = |command: &mut std::process::Command| {
        Run::of(command).ok();
        sky.calls("DescribeInstances").pop().unwrap()["key"].clone()
    };
    let list = || {
        let mut command = sky.command("cloud list");
        command.envs([
            ("AWS_ACCESS_KEY_ID", "ENV-ID"),
            ("AWS_SECRET_ACCESS_KEY", "x"),
            ("KEPT", "SECRET-ID"),
        ]);
        command
    };
    assert_eq!(key_of(&mut list()), "ID");
    sky.world.add_to_project("plan.toml", "[secrets]\naws_id = { env = \"KEPT\" }\n");
    sky.replace("cloud.providers", "id: ID", "id: {secret: aws_id}");
    assert_eq!(key_of(&mut list()), "SECRET-ID");
    sky.replace("cloud.providers", "  id: {secret: aws_id}\n  key: the-key\n", "");
    assert_eq!(key_of(&mut list()), "ENV-ID");
    sky.run("cloud list").exits(1).says("there are no AWS credentials");

    let profile = |name| {
        format!("[{name}]\r\naws_access_key_id = {name}-ID\r\naws_secret_access_key = x\r\n")
    };
    sky.world.add_to_project(
        "../home/.aws/credentials",
        format!("\u{feff}{}{}", profile("default"), profile("work")),
    );
    assert_eq!(key_of(&mut sky.command("cloud list")), "default-ID");
    sky.append("cloud.providers", "  aws_profile: work\n");
    assert_eq!(key_of(&mut list()), "work-ID");
    sky.append("cloud.providers", "  role_arn: arn:aws:iam::222222222222:role/deploy\n");
    assert_eq!(key_of(&mut list()), "LENT-ID");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_journal_that_cannot_be_kept_or_read_stops_creation() {
    let sky = Sky::ec2();
    sky.run(CREATE).ok();
    let entry = &sky.journal()[0];
    assert!(!fs::read_to_string(entry).unwrap().contains("the-key"));
    for (content, error) in [(r#"{"format": 2}"#, "has format 2"), ("{", "is damaged")] {
        fs::write(entry, content).unwrap();
        sky.run("cloud create web b --yes").exits(1).says(error);
    }
    Run::of(sky.command("cloud create web b --yes").env("PLAN_STATE_DIR", entry))
        .exits(1)
        .says("Not a directory");
    assert_eq!(sky.machines(), ["a running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn random_faults_make_each_machine_once_and_lose_none() {
    for (sky, gone) in [(Sky::ec2(), 8), (Sky::proxmox(), 0)] {
        sky.file("site.map", "web:\n{% for n in range(8) %}  - m-{{ n }}\n{% endfor %}");
        sky.ask("shake", json!({ "seed": 7, "rate": 0.15 }));
        sky.run("cloud create --map cloud/site.map --yes").ok();
        assert_eq!(sky.machines(), (0..8).map(|n| format!("m-{n} running")).collect::<Vec<_>>());
        assert_eq!(rows(&sky.run("cloud list --json").ok(), &["managed"]), ["true"; 8]);
        sky.run("cloud destroy --map cloud/site.map --yes").ok();
        assert_eq!(
            sky.machines(),
            (0..gone).map(|n| format!("m-{n} terminated")).collect::<Vec<_>>()
        );
        assert!(sky.journal().is_empty());
        assert!(sky.get("calls").as_array().unwrap().iter().any(|call| call["fault"].is_string()));
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn the_wrong_credentials_are_never_used() {
    let sky = Sky::ec2();
    let keys = "aws_access_key_id = TEST-ID\naws_secret_access_key = x\n";
    sky.world.add_to_project("../home/.aws/credentials", format!("[test]\n{keys}[role]\n{keys}"));
    sky.world.add_to_project("../home/.aws/config", "[profile role]\nrole_arn = arn:x\n");
    let providers = sky.read("cloud.providers");
    let with = |lines: &str| {
        sky.file("cloud.providers", &format!("{providers}child:\n  extends: aws\n  {lines}\n"));
        sky.run("cloud list child")
    };
    with("aws_profile: role").exits(1).says("the AWS profile `role`").says("`source_profile`");
    with("aws_profile: tset").exits(1).says("no AWS profile `tset`").says(".aws/credentials");
    with("aws_profile: test\n  id: X").exits(2).says("cannot go with `id` and `key`");
    with("id: ＩＤ").exits(1).says("`id` must be ASCII").says("cloud.providers:9:");
    assert_eq!(sky.get("calls"), json!([]));
    with("aws_profile: test").ok();
    assert_eq!(columns(&sky.get("calls"), &["key"]), ["TEST-ID"; 2]);
}

#[test]
#[ignore = "needs full test hosts"]
fn volumes_are_tagged_and_those_that_stay_are_named() {
    let sky = Sky::ec2();
    sky.append(
        "cloud.profiles",
        "  del_root_vol_on_destroy: true\n  volumes: [{device: /dev/sdf, size: 9}]\n",
    );
    sky.file("site.map", "web:\n  b:\n    del_root_vol_on_destroy: false\n    del_all_vols_on_destroy: true\n    block_device_mappings: [{DeviceName: /dev/xvda, Ebs.VolumeSize: 20}]\n");
    sky.run(CREATE).ok();
    sky.run("cloud create --map cloud/site.map --yes").ok();
    let requests: Value = sky.calls("RunInstances").into();
    let disk = |number: u8| {
        let field = |name| format!("BlockDeviceMapping.{number}.{name}");
        columns(&requests, &[&field("DeviceName"), &field("Ebs.DeleteOnTermination")])
    };
    assert_eq!(disk(1), ["/dev/sdf false", "/dev/xvda false"]);
    assert_eq!(disk(2), ["/dev/xvda true", "/dev/sdf true"]);
    assert_eq!(disk(3), ["null null", "/dev/sdb true"]);
    let tags = ["TagSpecification.2.ResourceType", "TagSpecification.2.Tag.1.Value"];
    assert_eq!(columns(&requests, &tags), ["volume a", "volume b"]);
    sky.run("cloud destroy a --dry-run").ok().says("running; leaves vol-1");
    let destroyed = sky.run("cloud destroy a --yes --json").ok();
    assert_eq!(rows(&destroyed, &["kept_volumes"]), [r#"["vol-1"]"#]);
}

#[test]
#[ignore = "needs full test hosts"]
fn the_network_goes_into_the_first_interface() {
    let sky = Sky::ec2();
    sky.append("cloud.providers", "  securitygroupid: sg-1\n  subnetid: subnet-1\n");
    sky.append(
        "cloud.profiles",
        "  private_ip: 192.0.2.9\n  network_interfaces: [{DeviceIndex: 0}]\n",
    );
    sky.run("cloud create web a b --yes").exits(2).says("`private_ip` gives 192.0.2.9 to both");
    sky.run(CREATE).ok();
    let fields = ["SubnetId", "PrivateIpAddress", "SecurityGroupId.1"];
    let fields = fields.map(|field| format!("NetworkInterface.1.{field}"));
    assert_eq!(
        columns(&sky.calls("RunInstances").into(), &fields.each_ref().map(String::as_str)),
        ["subnet-1 192.0.2.9 sg-1"]
    );
    for (name, groups) in
        [("b", "Groups: [sg-2]"), ("c", "Groups: sg-2"), ("d", "SecurityGroupId: sg-2")]
    {
        sky.file("site.map", &format!("web:\n  {name}:\n    network_interfaces: [{{{groups}}}]\n"));
        sky.run("cloud create --map cloud/site.map --yes").ok();
        assert_eq!(sky.calls("RunInstances").pop().unwrap()[&fields[2]], "sg-2");
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn user_data_matters_only_to_create_and_a_broken_profile_is_listed() {
    let sky = Sky::ec2();
    sky.append("cloud.providers", "  userdata_file: gone\n");
    sky.run(CREATE).exits(2).says("cannot read").says("cloud.providers:7:");
    sky.append("cloud.profiles", "  userdata: own\n");
    sky.run(CREATE).ok();
    assert_eq!(sky.calls("RunInstances")[0]["UserData"], "b3du");
    sky.replace(
        "cloud.profiles",
        "  userdata: own\n",
        "far:\n  extends: web\n  location: us-west-2\n  tenancy: shared\n",
    );
    sky.run("inventory -i @cloud/aws").ok();
    assert!(sky.calls("DescribeInstances").iter().any(|call| call["region"] == "us-west-2"));
    sky.file("site.map", "web: [a]\n");
    sky.run("cloud destroy --map cloud/site.map --yes").ok().says("1 destroyed");
}
