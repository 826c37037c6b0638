//! The journal itself: who may read it, its bounds, and a host that cannot write it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::*;

#[test]
fn it_is_its_users_alone_and_is_not_acted_on_otherwise() {
    let world = World::local();
    world.write("a", "old");
    let (run, journal) = (applied(&world, json!([put("a", "new")])), journal_of(&world));
    assert_eq!(world.mode(&journal), 0o700);
    fs::set_permissions(&journal, fs::Permissions::from_mode(0o770)).unwrap();
    world.history(&[]).ok().says("is not its user's alone").never_says(&run);
    world.undo(&["--yes"]).exits(2);
    world
        .steps(json!([put("a", "newer")]))
        .apply(&[])
        .exits(1)
        .says("is not this user's alone")
        .says("--no-journal");
    assert_eq!(world.read("a"), "new");
}

#[test]
fn a_copy_that_was_tampered_with_is_not_put_back() {
    let world = World::local();
    world.write("a", "old");
    applied(&world, json!([put("a", "new")]));
    fs::write(run_folders(&world)[0].join("1/a"), "odd").unwrap();
    world.undo(&["--yes"]).exits(1).says("the journal has no copy");
    assert_eq!(world.read("a"), "new");
}

#[test]
fn old_and_large_runs_go_but_ownership_stays() {
    let world = World::local();
    let runs = ["a", "b", "c"].map(|name| applied(&world, json!([put("made", ""), put(name, "")])));
    let folders = run_folders(&world);
    let name = folders[1].file_name().unwrap().to_str().unwrap();
    let [number, _, rest] = Vec::from_iter(name.splitn(3, '-'))[..] else { panic!("{name}") };
    fs::rename(&folders[1], folders[1].with_file_name(format!("{number}-1000000000-{rest}")))
        .unwrap();
    applied(&world, json!([put("made", ""), put("d", "")]));
    world.history(&[]).ok().says(&runs[0]).never_says(&runs[1]).says(&runs[2]);

    fs::write(folders[2].join("size"), format!("{}\n", 256 << 10)).unwrap();
    applied(&world, json!([put("made", ""), put("e", "")]));
    world.history(&[]).ok().never_says(&runs[0]).never_says(&runs[2]);
    world.steps(json!([])).apply(&["--prune"]).ok();
    assert!(snapshot(&world.path("")).is_empty());
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let world = World::local();
    applied(&world, json!([put("a", "")]));
    let file = run_folders(&world)[0].join("run");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("\"format\":1", "\"format\":2"))
        .unwrap();
    world.history(&[]).exits(1).says("has format 2").says("upgrade `plan`");
    world.undo(&["--yes"]).exits(2);
    assert!(world.has("a"));
}

#[test]
fn each_row_is_written_down_even_after_a_step_has_removed_the_journal() {
    let world = World::local();
    let wipe = shell("rm -r ../state/journal*");
    let rows = |host: &str| (0..4).map(|row| put(&format!("{host}{row}"), "")).collect::<Vec<_>>();
    // Each row is a batch of its own, since the hosts wait for each other.
    let hosts = ["a", "b"].map(|host| {
        let name = |(row, mut step): (usize, Value)| {
            step["_name"] = json!(format!("row {row}"));
            step
        };
        json!({ "steps": Vec::from_iter(rows(host).into_iter().enumerate().map(name)) })
    });
    world.hosts(json!({ "a": hosts[0], "b": hosts[1] })).apply(&[]).ok();
    world.undo(&["--yes"]).ok();
    assert!(snapshot(&world.path("")).is_empty());

    world.steps(json!([put("a", ""), wipe, put("b", "")])).apply(&[]).ok();
    world.undo(&["--yes"]).ok();
    assert!(world.has("a") && !world.has("b"));
}

#[test]
fn without_it_nothing_is_written() {
    let world = World::local();
    world.steps(json!([put("a", "")])).apply(&["--no-journal"]).ok();
    world.apply(&["--no-journal"]).ok();
    assert!(!world.scratch("state").exists());
}

#[test]
fn a_converged_plan_takes_no_round_trip_for_it() {
    let world = World::ssh(Flavour::Dash);
    world.steps(json!([put("a/b", "1")])).apply(&["--no-journal"]).ok();
    let trips = || world.plan(&["--stats", "--check"]).ok().round_trips();
    let without = trips();
    world.steps(json!([put("a/b", "2")])).converge();
    assert_eq!((trips(), without), (3, 3));
    assert_eq!(world.apply(&["--stats"]).ok().round_trips(), 3);
}

#[test]
#[ignore = "needs root and a mount namespace"]
fn a_full_disk_stops_the_host_before_the_change() {
    for world in World::on_each_flavour() {
        world.write("a", vec![b'0'; 300 << 10]).steps(json!([put("a", "new")]));
        fs::create_dir(world.scratch("state")).unwrap();
        let in_small_state = |filling: &str, flags: &[&str]| {
            let mut launcher = Command::new("unshare");
            let script =
                format!(r#"mount -t tmpfs -o size=128k none ../state; {filling}; exec "$@""#);
            through(
                launcher.args(["-m", "sh", "-c", &script, "-"]),
                &world.deploy_command(&["apply", "--yes"], flags),
            )
        };
        for filling in [":", "cat /dev/zero > ../state/full 2>/dev/null"] {
            in_small_state(filling, &[])
                .exits(1)
                .says("cannot write the host's journal: the disk is full")
                .says("--no-journal");
            assert_eq!(world.read("a").len(), 300 << 10);
        }
        in_small_state(":", &["--no-journal"]).ok();
        assert_eq!(world.read("a"), "new");
    }
}
