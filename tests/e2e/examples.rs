//! The deploys under `examples/`.

use crate::support::*;

const FIVE_ROWS: &str = "\
Operation                                Change                 Conditional Change
Create user-1 user on server01/incus01   1 (server01/incus01)   -
Create user-2 user on server01/incus01   1 (server01/incus01)   -
Create user-3 user on server01/incus01   1 (server01/incus01)   -
Create user-4 user on server01/incus01   1 (server01/incus01)   -
Create user-5 user on server01/incus02   1 (server01/incus02)   -
";

fn plan_example(name: &str, flags: &[&str]) -> Run {
    let source = format!("examples/{name}");
    let inventory = format!("{source}/inventory.yml");
    Run::of(plan_command().current_dir(repository()).args([&source, "-i", &inventory]).args(flags))
}

#[test]
fn two_containers_get_their_five_rows_from_source() {
    for parallel in ["1", "2", "32"] {
        assert_eq!(
            plan_example("users", &["--offline", "--parallel", parallel]).ok().stdout,
            FIVE_ROWS
        );
    }
}

#[test]
fn two_hosts_on_one_endpoint_each_run_their_own_commands() {
    // Each login names itself, and `sh` is wrapped to log the commands that it is given.
    let noise = r#"mkdir -p bin; real=$(command -v sh)
printf '#!%s\ncase "$2" in "echo user"*) echo "$WHO $2" >> "$HOME/ran" ;; esac\nexec %s "$@"\n' "$real" "$real" > bin/sh.$$
chmod +x bin/sh.$$; mv bin/sh.$$ bin/sh; PATH=$HOME/bin:$PATH"#;
    let options =
        plan_test_hosts::SshdOptions { noise: Some(noise.into()), config: "AcceptEnv WHO".into() };
    let world = World::over(plan_test_hosts::Sshd::start_with(Flavour::Dash, options));
    let host = |who: &str, users: Value| json!({ "ssh_hostname": "server01", "ansible_ssh_extra_args": format!("-o SetEnv=WHO={who}"), "users": users });
    world.use_guest("examples/users").hosts(json!({
        "server01/incus01": host("one", json!(["user-1", "user-2", "user-3", "user-4"])),
        "server01/incus02": host("two", json!(["user-5"])),
    }));
    assert_eq!(world.plan(&[]).ok().stdout, FIVE_ROWS);
    assert!(!world.has("ran"));
    world.apply(&[]).ok().says("5 changed");
    let mut ran: Vec<String> = world.read("ran").lines().map(str::to_owned).collect();
    ran.sort_by_key(|line| line[..3].to_owned());
    assert_eq!(
        ran,
        [
            "one echo user-1",
            "one echo user-2",
            "one echo user-3",
            "one echo user-4",
            "two echo user-5"
        ]
    );
}

#[test]
fn a_fleet_shares_ninety_steps_and_has_ten_of_its_own() {
    let plan = plan_example("fleet", &["--offline", "--json", "--limit", "host-00*"]).ok().json();
    let hosts: Vec<usize> = plan["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["change"].as_array().unwrap().len())
        .collect();
    assert_eq!(hosts, [vec![99; 90], vec![1; 990]].concat());
}

#[test]
fn the_site_converges_over_ssh() {
    for flavour in Flavour::ALL {
        let world = World::ssh(flavour);
        world.use_guest("examples/site").hosts(json!({ "host": { "root": world.path("site") } }));
        world.add_to_project(
            "site.conf.j2",
            std::fs::read(repository().join("examples/site/site.conf.j2")).unwrap(),
        );
        assert_eq!(world.verdicts(), ["change"; 100].join(" "));
        assert_eq!(world.converge(), ["changed"; 100].join(" "));
        assert_eq!(snapshot(&world.path("site")).len(), 91);
        assert_eq!(world.read("site/current9/site.conf"), "listen 8009;\n");
        assert_eq!(world.read("site/apps.list").lines().count(), 10);
    }
}

#[test]
fn pyinfra_finds_nothing_to_change_in_the_applied_site() {
    let world = World::local();
    let root = world.path("site");
    world.use_guest("examples/site").hosts(json!({ "host": { "root": root } }));
    for (name, source) in
        [("site.conf.j2", "examples/site/site.conf.j2"), ("site.py", "tests/workloads/site.py")]
    {
        world.add_to_project(name, std::fs::read(repository().join(source)).unwrap());
    }
    world.apply(&[]).ok();
    // One file is spoilt, to show that pyinfra would notice.
    world.write("site/app3/site.conf", "spoilt");
    let mut pyinfra =
        std::process::Command::new(repository().join("target/tools/python/bin/pyinfra"));
    pyinfra.args([
        "@local",
        "site.py",
        "--dry",
        "--json",
        "--data",
        &format!("root={}", root.display()),
    ]);
    let output = pyinfra
        .current_dir(world.project(""))
        .output()
        .expect("pyinfra, which scripts/test installs");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let steps = report["plan"].as_array().unwrap();
    let changing: Vec<&Value> =
        steps.iter().filter(|step| step["hosts_with_change"] != json!([])).collect();
    assert_eq!((steps.len(), changing.len()), (100, 1));
    assert!(changing[0]["name"].as_str().unwrap().contains("app3/site.conf"));
}
