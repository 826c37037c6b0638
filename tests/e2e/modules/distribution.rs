//! `plan module`, with paths and a real registry.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use plan_core::Digest;
use plan_test_hosts::{Lab, Registry};

use super::puppet;
use crate::support::*;

const FIRST: &[u8] = b"local on\noperations server.shell\ncommands true";
const SECOND: &[u8] = b"local on\noperations server.shell\ncommands id\nwrite /etc";

impl World {
    /// In the project, with a cache of this world's own.
    #[track_caller]
    fn in_project(&self, words: &[&str]) -> Run {
        Run::of(
            self.command()
                .env("PLAN_CACHE_DIR", self.scratch("cache"))
                .current_dir(self.project(""))
                .args(words),
        )
    }

    #[track_caller]
    fn call_puppet(&self, flags: &[&str]) -> Run {
        self.steps(json!([{ "call": "puppet.run", "steps": [{ "op": "server.shell", "commands": "true" }] }]));
        self.in_project(&[&["./deploy.wasm", "-i", "../inventory.json"], flags].concat())
    }

    /// Gives the digest.
    fn publish(&self, needs: &[u8], reference: &str) -> String {
        let wasm = puppet(&[("files/needs", needs)]);
        fs::write(self.scratch("built.wasm"), &wasm).unwrap();
        let digest = Digest::of(&wasm).to_string();
        self.in_project(&["module", "publish", "../built.wasm", reference]).ok().says(&digest);
        digest
    }

    fn in_file(&self, name: &str) -> String {
        fs::read_to_string(self.project(name)).unwrap()
    }
}

/// Gives the digest that it has then.
fn change_a_byte(path: &std::path::Path) -> String {
    let mut bytes = fs::read(path).unwrap();
    bytes[1000] ^= 1;
    fs::write(path, &bytes).unwrap();
    Digest::of(&bytes).to_string()
}

#[test]
fn a_module_stays_pinned_until_it_is_updated_and_an_update_grants_nothing() {
    let (world, registry) = (World::local(), Registry::start(None));
    let reference = format!("oci://{}/team/puppet:1", registry.address());
    let first = world.publish(FIRST, &reference);
    world.add_to_project("plan.toml", "# Ours.\r\n[project]\r\nname = 'ours'");
    world
        .in_project(&["module", "add", &reference, "--grant"])
        .ok()
        .says("  commands = [\"true\"]\n")
        .says("it may run:\n  $ true\n");
    assert!(
        world
            .in_file("plan.toml")
            .starts_with("# Ours.\r\n[project]\r\nname = 'ours'\r\n\r\n[modules.puppet]\r\n")
    );
    assert!(world.in_file("plan.lock").contains(&format!("sha256 = \"{first}\"")));
    world.in_project(&["module", "add", &reference]).exits(2).says("already");

    let second = world.publish(SECOND, &reference);
    fs::remove_dir_all(world.scratch("cache/modules")).unwrap();
    world.call_puppet(&["--offline"]).exits(2).says("is not in the cache");
    world.call_puppet(&[]).ok().says("[puppet] server.shell true");

    let (manifest, lock) = (world.in_file("plan.toml"), world.in_file("plan.lock"));
    world.in_project(&["module", "update", "--dry-run"]).ok().says(&second);
    assert_eq!(world.in_file("plan.lock"), lock);
    world
        .in_project(&["module", "update"])
        .ok()
        .says("It newly asks for:\n  write = [\"/etc\"]\n  commands = [\"id\"]\n")
        .says("it may run:\n  $ id\n")
        .says("It no longer asks for:\n  commands = [\"true\"]\n");
    assert_eq!(world.in_file("plan.toml"), manifest);
    world.in_project(&["module", "update"]).ok().says("up to date");

    drop(registry);
    world.call_puppet(&[]).exits(1).says("`puppet` does not ask for commands = [\"true\"]");
    world.in_project(&["module", "list"]).ok().says(&second[..12]).says("some");
    let listed = world.in_project(&["module", "list", "--json"]).ok().json();
    assert_eq!(listed["modules"]["puppet"]["needs"]["write"], json!(["/etc"]));
    world
        .in_project(&["module", "inspect", "puppet"])
        .ok()
        .says("  port: integer, required\n    | A port.\n");
    world.in_project(&["module", "update"]).exits(2).says(&reference);
}

#[test]
fn a_changed_byte_is_refused_with_both_digests() {
    let (world, registry) = (World::local(), Registry::start(None));
    let reference = format!("{}/puppet", registry.address());
    let digest = world.publish(FIRST, &reference);
    world.in_project(&["module", "add", &reference, "--grant"]).ok();
    world.call_puppet(&[]).ok();

    let cached = world.scratch(&format!("cache/modules/{digest}.wasm"));
    let changed = change_a_byte(&cached);
    world.call_puppet(&[]).exits(2).says("the cached file").says(&digest).says(&changed);
    fs::remove_file(&cached).unwrap();
    change_a_byte(&registry.blob(&digest));
    world.call_puppet(&[]).exits(2).says(" sent is not").says(&digest).says(&changed);
    world.in_project(&["module", "update"]).exits(2).says(&digest).says(&changed);
    assert!(!cached.exists());
}

#[test]
fn a_file_is_pinned_too_and_nothing_is_granted_unasked() {
    let (world, wasm) = (World::local(), puppet(&[("files/needs", FIRST)]));
    world.add_to_project("vendor/p.wasm", &wasm);
    world.in_project(&["module", "add", "vendor/p.wasm"]).ok().says("with nothing granted");
    assert!(
        world
            .in_file("plan.toml")
            .ends_with("source = \"vendor/p.wasm\"\n\n[modules.puppet.allow]\n")
    );
    world.call_puppet(&[]).exits(1).says("may not run on @local").never_says("warning");
    let changed = change_a_byte(&world.project("vendor/p.wasm"));
    world
        .call_puppet(&[])
        .exits(2)
        .says(&Digest::of(&wasm).to_string())
        .says(&changed)
        .says("plan.toml:4:10");
    world.add_to_project("plan.lock", "format = 2").call_puppet(&[]).exits(2).says("has format 2");
}

#[test]
fn a_strangers_build_never_runs() {
    let world = World::local();
    let script =
        format!("fn main() {{ std::fs::write({:?}, \"\").unwrap() }}", world.path("built"));
    world.add_to_project("theirs/Cargo.toml", "[package]\nname = 'theirs'\n[workspace]");
    world.add_to_project("theirs/build.rs", script).add_to_project("theirs/src/lib.rs", "");
    for command in ["add", "inspect"] {
        world.in_project(&["module", command, "./theirs"]).exits(2).says("would run its toolchain");
    }
    world.add_to_project("plan.toml", "[modules.puppet]\nsource = 'theirs'");
    world.call_puppet(&[]).exits(2).says("would run its toolchain");
    world.in_project(&["module", "update"]).exits(2).says("would run its toolchain");
    assert!(!world.has("built"));
}

#[test]
fn the_registry_gets_dockers_credentials_and_the_cncf_layout() {
    let (world, registry) = (World::local(), Registry::start(Some(("ci", "pass word"))));
    let (address, reference) =
        (registry.address(), format!("oci://{}/puppet:1", registry.address()));
    world
        .in_project(&["module", "inspect", &reference])
        .exits(2)
        .says(&format!("docker login {address}"));
    fs::create_dir(world.scratch("home/.docker")).unwrap();
    let path = world.scratch("home/.docker/config.json");
    for (broken, cause) in [
        ("{\n\"auths\": hunter2", "config.json: expected value at line 2"),
        (r#"{"auths": "hunter2"}"#, "has the wrong type"),
    ] {
        fs::write(&path, broken).unwrap();
        let refused = world.in_project(&["module", "inspect", &reference]).exits(2);
        refused.says("no credentials were sent").says(cause).never_says("hunter2");
    }
    let config = json!({ "auths": { address: { "auth": "Y2k6cGFzcyB3b3Jk" } } });
    fs::write(&path, format!("\u{feff}{config}\r\n")).unwrap();
    let digest = format!("sha256:{}", world.publish(FIRST, &reference));
    world.in_project(&["module", "add", &reference, "--grant"]).ok();
    fs::remove_dir_all(world.scratch("cache/modules")).unwrap();
    world.call_puppet(&[]).ok();

    let get = |path: &str| {
        let accept = "Accept: application/vnd.oci.image.manifest.v1+json";
        let url = format!("http://{address}/v2/puppet/{path}");
        Run::of(Command::new("curl").args([
            "-sf",
            "--noproxy",
            "*",
            "-u",
            "ci:pass word",
            "-H",
            accept,
            &url,
        ]))
        .ok()
        .json()
    };
    let manifest = get("manifests/1");
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = get(&format!("blobs/{}", manifest["config"]["digest"].as_str().unwrap()));
    assert_eq!(
        [&config["architecture"], &config["os"], &config["layerDigests"][0]],
        ["wasm", "wasip2", &digest]
    );
    assert_eq!(config["component"]["exports"], json!(["plan:guest/entry@1.0.0"]));
}

#[test]
fn the_example_plans_offline_for_any_host() {
    let deploy = repository().join("examples/modules/deploy.py");
    for hosts in ["a,b", "@local"] {
        Run::of(plan_command().arg(&deploy).args(["-i", hosts, "--offline"]))
            .ok()
            .says("[nginx] Configure example.com")
            .never_says("warning");
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn a_python_deploy_configures_a_host_with_a_rust_module_from_a_registry() {
    let (lab, registry) = (Arc::new(Lab::start()), Registry::start(None));
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let (example, reference) =
        (repository().join("examples/modules"), format!("oci://{}/nginx:1", registry.address()));
    let module = || {
        let mut command = plan_command();
        command.current_dir(world.project("")).arg("module");
        command
    };
    Run::of(module().arg("publish").arg(example.join("nginx")).arg(&reference)).ok();
    Run::of(module().args(["add", &reference, "--grant"]))
        .ok()
        .says("It runs no command while planning.");
    world.add_to_project("deploy.py", fs::read(example.join("deploy.py")).unwrap());
    world.hosts(json!({ "host": { "ssh_user": "admin" } }));
    // The lab has no route to the registry, so this is also the warm cache.
    let run = |words: &[&str]| {
        let flags = ["./deploy.py", "-i", "../inventory.json", "--sudo"];
        Run::of(world.command().current_dir(world.project("")).args(words).args(flags))
    };
    run(&["apply", "--yes"]).ok().says("[nginx] Install nginx").never_says("warning");
    run(&["--check"]).ok().says("No changes.");
    for (path, page) in [("", "<h1>host</h1>"), ("robots.txt", "User-agent")] {
        let url = format!("http://{}/{path}", host.address());
        Run::of(lab.command("curl").args(["-sf", "--noproxy", "*", &url])).ok().says(page);
    }
}
