//! Where AWS credentials and regions come from. These labs have loopback and nothing else.

use std::fs;
use std::process::Command;

use super::stand_in::*;
use crate::support::*;

const KEYS: &str = "aws_access_key_id = BASE-ID\naws_secret_access_key = x\n";
const ROLE: &str = "role_arn = arn:aws:iam::222222222222:role/deploy\n";
const SSO: &str = "sso_account_id = 111111111111\nsso_role_name = Deploy\n";
const PORTAL: &str = "sso_start_url = https://portal.example/start\nsso_region = eu-north-1\n";
const CREATE: &str = "cloud create web a --yes --json";

/// With a provider that has neither keys nor a region.
fn sky(config: &str) -> Sky {
    let sky = Sky::ec2();
    sky.keep_only_loopback();
    sky.file("cloud.providers", &format!("aws:\n  driver: ec2\n  endpoint: {ENDPOINT}\n"));
    aws_file(&sky, "config", config);
    sky
}

fn aws_file(sky: &Sky, name: &str, text: &str) {
    sky.world.add_to_project(format!("../home/.aws/{name}"), text);
}

fn list(sky: &Sky, variables: &[(&str, &str)]) -> Command {
    let mut command = sky.command("cloud list");
    command.envs(variables.iter().copied());
    command
}

/// The key and the region of the first call to EC2.
#[track_caller]
fn signer(sky: &Sky, variables: &[(&str, &str)]) -> String {
    sky.set(json!({ "calls": [] }));
    Run::of(&mut list(sky, variables)).ok();
    columns(&sky.calls("DescribeInstances").into(), &["key", "region"]).remove(0)
}

fn sso_token(sky: &Sky, name: &str, token: Value) {
    let digest = Run::fed(&mut Command::new("sha1sum"), name.as_bytes()).ok().stdout;
    aws_file(sky, &format!("sso/cache/{}.json", &digest[..40]), &token.to_string());
}

#[test]
#[ignore = "needs full test hosts"]
fn the_region_is_the_providers_the_environments_or_the_profiles() {
    let sky = sky(&format!(
        "[default]\n{KEYS}[profile far]\nregion = ap-south-1\n{KEYS}\
         [profile role]\n{ROLE}source_profile = far\n[profile odd]\nregion = a/b\n{KEYS}"
    ));
    assert_eq!(signer(&sky, &[]), "BASE-ID us-east-1");
    assert_eq!(signer(&sky, &[("AWS_PROFILE", "far")]), "BASE-ID ap-south-1");
    assert_eq!(signer(&sky, &[("AWS_PROFILE", "role")]), "LENT-ID ap-south-1");
    Run::of(sky.command(CREATE).env("AWS_PROFILE", "odd")).exits(2).says("is no region's name");
    sky.append("cloud.providers", "  aws_profile: far\n");
    assert_eq!(signer(&sky, &[("AWS_PROFILE", "default")]), "BASE-ID ap-south-1");
    assert_eq!(signer(&sky, &[("AWS_DEFAULT_REGION", "us-west-2")]), "BASE-ID us-west-2");

    aws_file(&sky, "config", "[default]\nregion ap-south-1\n");
    sky.run(CREATE).exits(2).says("line 2").says(".aws/config");
    // A provider that wants nothing from the files is not held up by them.
    sky.replace("cloud.providers", "aws_profile: far", "id: ID\n  key: x\n  location: eu-west-3");
    assert_eq!(signer(&sky, &[("AWS_REGION", "us-west-2")]), "ID eu-west-3");
    assert!(sky.machines().is_empty());
}

#[test]
#[ignore = "needs full test hosts"]
fn a_machine_made_before_the_profiles_region_counted_is_still_found() {
    for destroy in ["cloud destroy a --yes", "cloud destroy --map cloud/site.map --yes"] {
        let sky = sky(&format!("[default]\n{KEYS}"));
        sky.file("site.map", "web: [a]\n");
        sky.run(CREATE).ok();
        aws_file(&sky, "config", &format!("[default]\nregion = eu-west-1\n{KEYS}"));
        let kept = || rows(&sky.run(CREATE).ok(), &["action", "account"]);
        assert_eq!(kept(), ["keep 111111111111/us-east-1"]);
        fs::remove_file(&sky.journal()[0]).unwrap();
        assert_eq!(kept(), ["keep 111111111111/us-east-1"]);
        assert_eq!(rows(&sky.run("cloud list --json").ok(), &["name"]), ["a"]);
        assert!(sky.run("inventory -i @cloud/aws --json").ok().json()["hosts"]["a"].is_object());

        sky.append("cloud.providers", "  retries: 0\n");
        sky.ask("inject", json!({ "on": "DescribeInstances", "do": "drop", "skip": 1 }));
        sky.run(CREATE).exits(1).says("cannot look for machines of `aws` in us-east-1");
        sky.run(destroy).ok();
        assert_eq!(sky.machines(), ["a terminated"]);
        sky.set(json!({ "forbidden_region": "us-east-1" }));
        assert_eq!(rows(&sky.run(CREATE).ok(), &["account"]), ["111111111111/eu-west-1"]);
        sky.run("cloud list").ok();
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn roles_are_followed_from_keys_and_web_identities() {
    let sky = sky("");
    let token = sky.world.add_to_project("token", "web-token").project("token");
    let token = token.to_str().unwrap();
    let config = format!(
        "[default]\n{KEYS}[profile one]\n{ROLE}source_profile = default\nexternal_id = ours\n\
         [profile two]\n{ROLE}source_profile = one\nrole_session_name = ci\n\
         [profile web]\n{ROLE}web_identity_token_file = {token}\n\
         [profile mfa]\n{ROLE}source_profile = default\nmfa_serial = arn:x\n\
         [profile round]\n{ROLE}source_profile = about\n[profile about]\n{ROLE}source_profile = round\n"
    );
    aws_file(&sky, "config", &config);
    // The provider's own endpoint is enough to keep STS away from Amazon.
    let only_provider = ("AWS_ENDPOINT_URL", "");
    assert_eq!(signer(&sky, &[("AWS_PROFILE", "two"), only_provider]), "LENT-ID us-east-1");
    let assumed = sky.calls("AssumeRole");
    assert_eq!(columns(&json!(assumed), &["key", "ExternalId"]), ["BASE-ID ours", "LENT-ID null"]);
    assert_eq!(assumed[1]["RoleSessionName"], "ci");
    assert_eq!(signer(&sky, &[("AWS_PROFILE", "web"), only_provider]), "WEB-ID us-east-1");
    let web = [("AWS_WEB_IDENTITY_TOKEN_FILE", token), ("AWS_ROLE_ARN", "arn:x"), only_provider];
    assert_eq!(signer(&sky, &web), "WEB-ID us-east-1");

    sky.world.add_to_project("token", "stale-token");
    Run::of(&mut list(&sky, &web)).exits(1).says("InvalidIdentityToken").never_says("stale-token");
    Run::of(&mut list(&sky, &[("AWS_PROFILE", "round")])).exits(1).says("loop");
    sky.inject("AssumeRole", "refuse", 1);
    Run::of(&mut list(&sky, &[("AWS_PROFILE", "mfa")])).exits(1).says("export-credentials");
}

#[test]
#[ignore = "needs full test hosts"]
fn an_sso_session_is_used_and_refreshed() {
    let sky = sky(&format!(
        "[default]\nsso_session = work\n{SSO}[sso-session work]\n{PORTAL}\
         [profile old]\n{SSO}{PORTAL}[profile role]\n{ROLE}source_profile = default\n"
    ));
    sky.run("cloud list").exits(1).says("aws sso login --profile default");
    let (past, future) = ("2001-01-01T00:00:00Z", "2101-01-01T00:00:00Z");
    let live = json!({ "accessToken": "sso-token", "expiresAt": future });
    sso_token(&sky, "https://portal.example/start", live);
    assert_eq!(signer(&sky, &[("AWS_PROFILE", "old")]), "SSO-ID us-east-1");
    let asked = sky.calls("GetRoleCredentials").into();
    assert_eq!(columns(&asked, &["account_id", "role_name"]), ["111111111111 Deploy"]);

    let mut ended = json!({ "accessToken": "ended-token", "expiresAt": past });
    sso_token(&sky, "work", ended.clone());
    sky.run("cloud list").exits(1).says("expired").says("aws sso login").never_says("ended-token");
    ended.as_object_mut().unwrap().extend(
        [
            ("refreshToken", "refresh-token"),
            ("clientId", "id"),
            ("clientSecret", "secret"),
            ("registrationExpiresAt", future),
        ]
        .map(|(key, value)| (key.to_owned(), json!(value))),
    );
    sso_token(&sky, "work", ended);
    assert_eq!(signer(&sky, &[("AWS_PROFILE", "role")]), "LENT-ID us-east-1");
    assert_eq!(sky.calls("CreateToken").len(), 1);
    assert_eq!(sky.calls("AssumeRole")[0]["key"], "SSO-ID");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_credential_process_runs_again_only_when_its_keys_expire() {
    let sky = sky("[default]\nregion = eu-west-1\ncredential_process = sh lend\n");
    let keys_with = |seconds: u32, line: &str| {
        let script = format!(
            r#"echo >>runs
            printf '{{"Version": 1, "AccessKeyId": "RUN-%s", "SecretAccessKey": "x", "Expiration": "%s"}}' \
                $(wc -l <runs) $(date -u -d '{seconds} seconds' +%FT%TZ)"#
        );
        sky.world.add_to_project("lend", script).add_to_project("runs", "");
        sky.set(json!({ "calls": [] }));
        sky.run(line).ok();
        let mut keys = columns(&sky.get("calls"), &["key"]);
        keys.dedup();
        keys
    };
    assert_eq!(keys_with(3600, CREATE), ["RUN-1"]);
    sky.inject("RunInstances", "expired", 1);
    assert_eq!(keys_with(3600, "cloud create web b --yes"), ["RUN-1", "RUN-2"]);
    sky.set(json!({ "lag": 15 }));
    assert!(keys_with(2, "cloud create web c --yes").len() > 1);
    assert_eq!(sky.machines(), ["a running", "b running", "c running"]);

    sky.inject("DescribeInstances", "expired", 2);
    sky.run("cloud list").exits(1).says("RequestExpired").says("renew the credentials");
    sky.world.add_to_project("lend", "echo the vault is sealed >&2; exit 3");
    sky.run("cloud list").exits(1).says("the AWS profile `default`").says("the vault is sealed");
    // As on AWS's command line, a profile's own keys come first.
    aws_file(&sky, "credentials", &format!("[default]\n{KEYS}"));
    assert_eq!(signer(&sky, &[]), "BASE-ID eu-west-1");
}

#[test]
#[ignore = "needs full test hosts"]
fn keys_that_are_replaced_during_a_run_are_used_only_for_the_same_account() {
    for (key, machines) in [("NEXT", 1), ("STRANGER", 0)] {
        let sky = sky(&format!("[default]\n{KEYS}"));
        sky.inject("DescribeInstances", "pause", 1);
        sky.inject("RunInstances", "expired", 1);
        let running = Running::start(&mut sky.command(CREATE));
        eventually("it has signed in", || sky.get("held") == 1);
        aws_file(&sky, "config", &format!("[default]\n{}", KEYS.replace("BASE", key)));
        sky.ask("resume", json!({}));
        if machines == 1 {
            running.wait().ok();
            assert_eq!(sky.calls("RunInstances")[1]["key"], "NEXT-ID");
        } else {
            running.wait().exits(1).says("are for 999999999999, and not for 111111111111");
        }
        assert_eq!(sky.machines().len(), machines);
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn an_instances_role_is_used_only_when_the_provider_asks() {
    let source = |name| format!("[profile {name}]\n{ROLE}credential_source = {name}\n");
    let sky = sky(&(source("Ec2InstanceMetadata") + &source("EcsContainer")));
    let container = format!("{ENDPOINT}/latest/meta-data/iam/security-credentials/controller");
    let with = |profile: &str| {
        let variables =
            [("AWS_PROFILE", profile), ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &container)];
        Run::of(&mut list(&sky, &variables)).exits(1)
    };
    with("").says("there are no AWS credentials");
    with("Ec2InstanceMetadata").says("a profile cannot").says("use-instance-role-credentials");
    with("EcsContainer").says("a profile cannot");
    assert_eq!(sky.get("calls"), json!([]));
    let environment = [("AWS_ACCESS_KEY_ID", "ENV-ID"), ("AWS_SECRET_ACCESS_KEY", "x")];
    assert_eq!(signer(&sky, &environment), "ENV-ID us-east-1");
    assert!(sky.calls("metadata").is_empty());

    sky.append("cloud.providers", "  id: use-instance-role-credentials\n");
    assert_eq!(signer(&sky, &environment), "INSTANCE-ID us-east-1");
    sky.append("cloud.providers", "  key: use-instance-role-credentials\n  role_arn: arn:x\n");
    assert_eq!(signer(&sky, &[]), "LENT-ID us-east-1");
    assert_eq!(sky.calls("AssumeRole")[0]["key"], "INSTANCE-ID");
    let closed = [("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:5001")];
    Run::of(&mut list(&sky, &closed)).exits(1).says("only on an EC2 instance that has a role");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_profile_may_name_the_endpoints() {
    let sky = sky(&format!(
        "[default]\n{KEYS}services = own\nendpoint_url = {ENDPOINT}\n\
         [services own]\nec2 =\n  endpoint_url = http://localhost:5001\n"
    ));
    sky.file("cloud.providers", "aws:\n  driver: ec2\n  retries: 0\n");
    let mut list = list(&sky, &[("AWS_ENDPOINT_URL", "")]);
    Run::of(&mut list).exits(1).says("cannot connect to localhost:5001");
    assert_eq!(columns(&sky.get("calls"), &["action"]), ["GetCallerIdentity"]);
}
