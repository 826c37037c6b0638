//! `[defaults]` in `plan.toml`, and the help that comes with the binary.

use std::fs;
use std::process::Command;

use crate::init::type_in;
use crate::support::*;

fn project(defaults: &str) -> World {
    let world = World::local();
    let put = json!([{ "op": "files.put", "dest": world.path("f"), "content": "new\n" }]);
    world.hosts(json!({ "a": { "steps": put }, "b": { "steps": [] } }));
    let start = "[defaults]\ndeploy = 'deploy.wasm'\ninventory = '../inventory.json'";
    world.add_to_project("plan.toml", format!("{start}\n{defaults}")).add_to_project("deep/er", "");
    world
}

#[track_caller]
fn in_folder(world: &World, folder: &str, words: &[&str]) -> Run {
    Run::of(world.command().current_dir(world.project(folder)).args(words))
}

#[test]
fn a_bare_plan_works_anywhere_in_a_project() {
    let world = project("diff_private = true");
    in_folder(&world, "", &[]).exits(2).says("plan.toml:4:1").says("has no key `diff_private`");
    let world = project("show_unchanged = true\nbatch = [1, '50%']\nconnect_timeout = 5");
    for folder in ["", "deep"] {
        in_folder(&world, folder, &[])
            .ok()
            .says("files.put")
            .says("Unchanged")
            .says("Plan for 2 hosts");
    }
    in_folder(&world, "", &["inventory", "--json"]).ok().says("\"b\"");
    in_folder(&world, "", &["exec", "echo here"]).ok().says("here");
    // From outside, they come with the deploy.
    world.run(&["../project/deploy.wasm"]).ok().says("Plan for 2 hosts");
    in_folder(&world, "", &["apply", "--yes"]).ok();
    assert_eq!(world.read("f"), "new\n");
}

#[test]
fn the_command_line_wins() {
    let world = project("show_unchanged = true\nbatch = 1");
    let flags = ["-i", "c,", "--offline", "--data", "steps=[]"];
    in_folder(&world, "", &flags).ok().says("Plan for 1 host");
    in_folder(&world, "", &["--no-defaults"]).exits(2).says("no deploy was given");
    in_folder(&world, "", &["./deploy.wasm", "-i", "../inventory.json", "--no-defaults"])
        .ok()
        .never_says("Unchanged");
    // What shapes a plan is fixed in a saved one, so the defaults for that are not held against it.
    in_folder(&world, "", &["--out", "saved.plan"]).ok();
    in_folder(&world, "", &["apply", "saved.plan", "--yes"]).ok().says("1 changed");
    world.run(&[]).exits(2).says("Usage: plan");
}

#[test]
fn the_usual_inventory_is_hidden_from_a_run_with_another() {
    let world = World::local();
    world
        .steps(json!([{ "project_file": "production.ini" }]))
        .add_to_project("production.ini", "db note=canary");
    world.plan(&[]).ok().says("canary");
    world.add_to_project("plan.toml", "[defaults]\ninventory = 'production.ini'");
    world.plan(&[]).ok().says("hidden from deploys").never_says("canary");
}

#[test]
fn a_default_that_the_plan_would_not_show_is_said_and_can_be_turned_off() {
    let world = project("sudo = true\nbatch = 1");
    let put = json!([{ "op": "files.put", "dest": world.path("f"), "content": "new\n" }]);
    world.hosts(json!({ "a": { "steps": put }, "b": { "steps": put } }));
    in_folder(&world, "", &["--offline"]).ok().says("with --sudo, from plan.toml");
    for flag in ["--sudo", "--sudo=false"] {
        in_folder(&world, "", &["--offline", flag])
            .ok()
            .never_says("from plan.toml")
            .says("batch 2 of 2");
    }
    fs::rename(world.project("deploy.wasm"), world.project("deploy.bin")).unwrap();
    in_folder(&world, "", &["./deploy.bin", "--offline"]).ok().says("batch 2 of 2");
}

#[test]
#[ignore = "needs root"]
fn another_users_file_in_a_folder_above_is_not_obeyed() {
    let world = project("");
    std::os::unix::fs::chown(world.project("plan.toml"), Some(65534), None).unwrap();
    in_folder(&world, "deep", &["exec", "true"]).exits(2).says("belongs neither to you");
    std::os::unix::fs::chown(world.project("deep"), Some(65534), None).unwrap();
    in_folder(&world, "deep", &["exec", "true"]).ok();
}

#[test]
fn a_wrong_default_is_an_error_with_its_line() {
    for (line, cause) in [
        ("paralel = 2", "did you mean `parallel`?"),
        ("yes = true", "has no key `yes`"),
        ("parallel = 0", "`parallel` is not valid"),
        ("sudo = 'always'", "write true or false"),
        ("batch = '0%'", "a batch has at least one host"),
        ("diff = [true]", "`diff` cannot be"),
    ] {
        in_folder(&project(line), "", &[]).exits(2).says("plan.toml:4:1").says(cause);
    }
}

#[test]
fn a_pasted_space_and_a_quoted_number_are_named() {
    let pasted = project("parallel\u{a0}= 2");
    in_folder(&pasted, "", &[]).exits(2).says("line 4 has a no-break space");
    let quoted = project("[limits]\nrecords = '5'");
    in_folder(&quoted, "", &[]).exits(2).says("plan.toml:5:11").says("expected a whole number");
}

#[test]
fn a_projects_folder_stands_for_its_deploy_and_any_switch_can_be_turned_off() {
    let world = project("diff = true\nverbose = true\nshow_unchanged = true");
    let root = world.project("");
    let root = root.to_str().unwrap();
    world.run(&[root]).ok().says("Unchanged").says("\"dest\"");
    let off = [root, "--diff=false", "--verbose=false", "--show-unchanged=false"];
    world.run(&off).ok().never_says("Unchanged").never_says("\"dest\"");
}

#[test]
fn the_habits_of_other_tools_are_met_with_the_right_words() {
    let world = project("");
    world.add_to_project("hosts.yml", "");
    for (line, advice) in [
        ("--sudo apply", "`apply` must come before any flag"),
        ("-v exec id", "`exec` must come before any flag"),
        ("hosts.yml deploy.py", "the inventory with `-i`"),
        ("--yes", "`plan apply --yes` makes them"),
        ("apply --dry-run", "`plan` without `apply`"),
        ("-i hosts.yaml", "did you mean `hosts.yml`?"),
        ("--out nowhere/x.plan", "its folder does not exist"),
        ("--replay nowhere", "there is no folder `nowhere`"),
        ("facts files.stat /etc", "write `path=/etc`"),
        ("--no-defaults", "no deploy was given"),
    ] {
        in_folder(&world, "", &line.split(' ').collect::<Vec<&str>>()).exits(2).says(advice);
    }
    world.run(&[]).exits(2).says("Usage:").says("set `deploy` under [defaults]");
    world.run(&["operations", "apt"]).ok().says("apt.packages").never_says("files.put");
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = tempfile::tempdir().unwrap();
    for (words, expected) in [("plan app", "apply\n"), ("plan apply --no-w", "--no-wait\n")] {
        let script = format!(
            "source <(plan completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _plan plan \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        fs::write(scratch.path().join("try"), script).unwrap();
        assert_eq!(type_in(scratch.path(), "bash try").ok().stdout, expected);
    }
}

#[test]
fn man_renders_the_pages_and_every_command_has_examples() {
    let scratch = tempfile::tempdir().unwrap();
    type_in(scratch.path(), "plan man | man --nj -l - | col -b").ok().says("Exit status");
    type_in(scratch.path(), "plan man --out man1").ok();
    let page = scratch.path().join("man1/plan-module-add.1");
    Run::of(Command::new("man").arg("-l").arg(page)).ok().says("--grant");
    let help = type_in(scratch.path(), "plan --help").ok().stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let commands: Vec<&str> =
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"apply"));
    for command in commands.into_iter().filter(|name| !["", "help"].contains(name)) {
        type_in(scratch.path(), &format!("plan {command} --help")).ok().says("\nExample");
    }
}
