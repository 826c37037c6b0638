//! What a deploy no longer declares.

use super::*;

/// Each with its fate, less the host's folder.
#[track_caller]
fn listed(world: &World, run: Run) -> String {
    let report = run.ok().json();
    let words = |it: &Value| {
        format!("{}={}", it["what"].as_str().unwrap().replace(&world.shown(""), ""), it["fate"])
    };
    Vec::from_iter(report["dropped"].as_array().into_iter().flatten().map(words))
        .join(" ")
        .replace('"', "")
}

#[track_caller]
fn dropped(world: &World, flags: &[&str]) -> String {
    listed(world, world.plan(&[&["--json"], flags].concat()))
}

#[test]
fn what_was_made_is_listed_until_it_is_pruned() {
    for world in World::on_each_flavour() {
        world.write("found", "1").write("edited", "0");
        let kept = put("sites/kept", "");
        let link = json!({ "op": "files.link", "path": "enabled", "target": "sites/blog" });
        applied(
            &world,
            json!([
                put("sites/blog", "1"),
                kept,
                link,
                put("own/conf", ""),
                put("found", "1"),
                put("edited", "1")
            ]),
        );
        world.steps(json!([kept]));
        let all = "edited=unmanaged enabled=removable found=unmanaged own=removable own/conf=removable sites/blog=removable";
        assert_eq!(dropped(&world, &["--check"]), all);
        world
            .apply(&[])
            .ok()
            .says("No longer in the deploy:")
            .says("`--prune` would remove it")
            .says("No changes.");
        assert_eq!(dropped(&world, &[]), all);

        world.plan(&["--prune", "--check"]).exits(3).says("== Dropped from the deploy ==");
        world.apply(&["--prune"]).ok();
        let left = Vec::from_iter(snapshot(&world.path("")).into_keys());
        assert_eq!(left, ["edited", "found", "sites", "sites/kept"].map(PathBuf::from));
        assert_eq!(dropped(&world, &[]), "");
        world.undo(&["--yes"]).ok();
        assert_eq!(world.read("enabled"), "1");
        let made = "enabled=removable own=removable own/conf=removable sites/blog=removable";
        assert_eq!(dropped(&world, &[]), made);
    }
}

#[test]
fn what_is_let_go_stays_and_is_not_listed_again() {
    let world = World::local();
    applied(&world, json!([put("a", "")]));
    world.steps(json!([])).apply(&["--let-go"]).ok().says("is not listed again");
    assert_eq!(dropped(&world, &[]), "");
    world.apply(&["--prune"]).ok();
    assert!(world.has("a"));
}

#[test]
fn data_is_never_pruned() {
    let world = World::local();
    world.add_to_project("site/index", "1").add_to_project("site/css/a", "2");
    let sync = json!({ "op": "files.sync", "src": "site", "dest": "www" });
    applied(&world, json!([sync, { "op": "files.file", "path": "log" }, put("gone", "")]));
    world.add_to_project("site/index", "new").apply(&[]).ok();
    world.write("log", "entries").write("www/upload", "");
    std::fs::remove_file(world.path("gone")).unwrap();
    world.steps(json!([])).apply(&["--prune"]).ok().never_says("gone");
    assert_eq!(
        Vec::from_iter(snapshot(&world.path("")).into_keys()),
        ["log", "www", "www/upload"].map(PathBuf::from)
    );
    assert_eq!(dropped(&world, &[]), "log={kept:drift} www={kept:not_empty}");
    world.write("gone", "").apply(&["--prune"]).ok();
    assert!(world.has("gone"));
}

#[test]
fn a_tree_stays_the_deploys_through_undos() {
    let world = World::local();
    let sync = json!([{ "op": "files.sync", "src": "site", "dest": "www" }]);
    applied(world.add_to_project("site/css/a", "1"), sync.clone());
    applied(world.add_to_project("site/css/a", "2").add_to_project("site/b", ""), sync);
    world.undo(&["--yes"]).ok();
    assert_eq!(dropped(world.steps(json!([])), &[]), "www=removable");
    world.apply(&["--prune"]).ok();
    assert!(!world.has("www"));
    world.apply(&[]).ok();
    world.undo(&["--yes"]).ok();
    assert_eq!(dropped(&world, &[]), "www=removable");

    // The undo took the deploy's `b` away, so this one is somebody else's.
    world.write("www/b", "theirs");
    assert_eq!(dropped(&world, &[]), "www=partly_removable");
    world.apply(&["--prune"]).ok().says("leaves the rest");
    let left = Vec::from_iter(snapshot(&world.path("")).into_keys());
    assert_eq!(left, ["www", "www/b"].map(PathBuf::from));
}

#[test]
fn what_a_link_still_leads_to_is_not_dropped() {
    let world = World::local();
    let link = json!({ "op": "files.link", "path": "link", "target": world.shown("target") });
    applied(&world, json!([put("target", ""), link]));
    world.steps(json!([link]));
    assert_eq!(dropped(&world, &[]), "");
}

#[test]
fn a_file_that_somebody_added_to_is_not_made_its_own_by_a_later_edit() {
    let world = World::local();
    let line = |line: &str| json!({ "op": "files.line", "path": "list", "line": line });
    applied(&world, json!([line("one")]));
    applied(world.write("list", "one\ntheirs\n"), json!([line("two")]));
    world.steps(json!([])).apply(&["--prune"]).ok();
    assert_eq!(world.read("list"), "one\ntheirs\ntwo\n");
}

#[test]
fn a_handler_fires_for_what_is_pruned() {
    let world = World::local();
    let reload = |triggers: Value| json!({ "op": "server.shell", "commands": "echo sites/* >> log", "_when": { "any": triggers } });
    applied(
        &world,
        json!([
            put("sites/a", ""),
            put("sites/b", ""),
            reload(json!([{ "changed": 0 }, { "changed": 1 }]))
        ]),
    );
    world
        .steps(json!([put("sites/a", ""), reload(json!([{ "changed": 0 }]))]))
        .apply(&["--prune"])
        .ok();
    assert_eq!(world.read("log"), "sites/a sites/b\nsites/a\n");
}

#[test]
fn a_partial_run_a_failure_and_a_step_that_did_not_fire_drop_nothing() {
    let world = World::local();
    let mut tagged = put("a", "");
    tagged["_tags"] = json!(["one"]);
    applied(&world, json!([tagged, put("b", ""), when_changed(put("c", ""), 1)]));
    assert_eq!(dropped(&world, &[]), "");
    assert_eq!(dropped(&world, &["--tags", "one"]), "");
    assert_eq!(dropped(&world, &["--start-at", "files.put b"]), "");
    world.apply(&["--tags", "one", "--prune"]).exits(2);
    world
        .steps(json!([tagged, { "op": "no.such" }]))
        .apply(&["--prune"])
        .exits(1)
        .never_says("No longer");
    world
        .steps(json!([put("a/in-a-file", "")]))
        .apply(&["--prune"])
        .exits(1)
        .never_says("No longer");
    assert_eq!(snapshot(&world.path("")).len(), 3);
}

#[test]
fn another_deploy_and_another_name_of_the_machine_keep_their_own() {
    let world = World::local();
    std::fs::copy(world.project("deploy.wasm"), world.project("other.wasm")).unwrap();
    let other = |flags: &[&str]| {
        Run::of(
            world
                .on_hosts(&["apply", "--yes", "--json"])
                .arg(world.project("other.wasm"))
                .args(flags),
        )
    };
    applied(&world, json!([put("own", ""), put("both", "")]));
    // It finds nothing to do, and must still say what it counts on.
    world.steps(json!([put("both", "")]));
    assert_eq!(listed(&world, other(&["--prune"])), "");
    world.steps(json!([put("own", "")]));
    assert_eq!(dropped(&world, &[]), "both={kept:shared}");
    world.apply(&["--prune"]).ok();
    world
        .hosts(json!({ "alias": { "steps": [] } }))
        .apply(&["--prune"])
        .ok()
        .never_says("No longer");
    assert!(world.has("own") && world.has("both"));
}

#[test]
fn what_is_in_another_deploys_tree_stays() {
    let world = World::local();
    std::fs::copy(world.project("deploy.wasm"), world.project("other.wasm")).unwrap();
    world.add_to_project("tree/page", "text");
    applied(&world, json!([put("tree/page", "text")]));
    world.steps(json!([{ "op": "files.sync", "src": "tree", "dest": "tree" }]));
    Run::of(world.on_hosts(&["apply", "--yes"]).arg(world.project("other.wasm"))).ok();
    world.steps(json!([])).apply(&["--prune"]).ok();
    assert!(world.has("tree/page"));
}

#[test]
fn two_projects_in_folders_of_one_name_are_told_apart() {
    let world = World::local();
    let twin = world.scratch("elsewhere/project");
    std::fs::create_dir_all(&twin).unwrap();
    std::fs::copy(world.project("deploy.wasm"), twin.join("deploy.wasm")).unwrap();
    let from_twin =
        || listed(&world, Run::of(world.on_hosts(&["--json"]).arg(twin.join("deploy.wasm"))));
    applied(&world, json!([put("a", "")]));
    world.steps(json!([]));
    assert_eq!(from_twin(), "");

    for folder in [world.project(""), twin.clone()] {
        std::fs::write(folder.join("plan.toml"), "[project]\nname = \"shop\"\n").unwrap();
    }
    applied(&world, json!([put("b", "")]));
    world.steps(json!([]));
    assert_eq!(from_twin(), "b=removable");
}

#[test]
fn a_saved_plan_prunes_what_it_showed() {
    let world = World::local();
    let file = world.scratch("saved.plan").display().to_string();
    for (steps, flags) in
        [(json!([put("a", ""), put("b", "")]), &[][..]), (json!([put("a", "")]), &["--prune"])]
    {
        world.steps(steps).plan(&[&["--out", &file], flags].concat()).ok();
        world.run(&["apply", &file, "--yes"]).ok();
    }
    world.run(&["show", &file]).ok().says("b: this plan removes it");
    assert!(world.has("a") && !world.has("b"));
    assert_eq!(dropped(&world, &[]), "");
}

#[test]
fn a_step_that_a_fact_or_a_result_leaves_out_is_not_dropped() {
    guest("examples/users-python/deploy.py");
    let world = World::local();
    let run = |source: &str, words: &[&str]| {
        let prelude = "from plan import facts, files, later, server\nput = lambda name: files.put(name, content='')\n";
        world
            .add_to_project("plan.toml", "")
            .add_to_project("deploy.py", format!("{prelude}{source}"))
            .steps(json!([]));
        listed(&world, Run::of(world.on_hosts(words).arg(world.project("deploy.py")).arg("--json")))
    };
    let guarded = "if not facts.files.stat('once'): put('once')\n\
        first = put('first')\n\
        if first.will_change: put('after')\n\
        @later\ndef block():\n    if facts.files.stat('first') and not facts.files.stat('inside'): put('inside')\n";
    assert_eq!(run(&format!("{guarded}put('plain')\nput('wrapped')"), &["apply", "--yes"]), "");
    assert!(["once", "after", "inside"].iter().all(|name| world.has(name)));
    assert_eq!(run(&format!("{guarded}put('plain')\nput('wrapped')"), &["apply", "--yes"]), "");
    assert_eq!(run(&format!("{guarded}put('wrapped')"), &[]), "plain=removable");
    assert_eq!(
        run(
            &format!("{guarded}put('plain')\nif not facts.files.stat('wrapped'): put('wrapped')"),
            &[]
        ),
        ""
    );
    assert_eq!(
        run("put('first')\nput('plain')\nput('wrapped')", &[]),
        "after=removable once=removable"
    );
}
