use crate::support::*;

/// A deploy that does nothing, with one more function that has this body.
fn guest_with(body: &str) -> Vec<u8> {
    let entry = r#"(func (export "plan:guest/entry@1.0.0#run"))"#;
    let memory = r#"(memory (export "memory") 1)"#;
    wat::parse_str(format!("(module {memory} {entry} (func (export \"f\") {body}))")).unwrap()
}

/// Each local is alive in each loop, so the work is their product.
fn costly(size: usize) -> Vec<u8> {
    let set = |n| format!("(local.set {n} (i32.load offset={n} (i32.const 0)))");
    let store = |n| format!("(i32.store offset={n} (i32.const 0) (local.get {n}))");
    let [set, store]: [String; 2] = [(0..size).map(set).collect(), (0..size).map(store).collect()];
    let loops = "(loop (br_if 0 (i32.load (i32.const 0))))".repeat(size);
    guest_with(&format!("(local {}) {set} {loops} {store}", "i32 ".repeat(size)))
}

fn plan(world: &World, flags: &[&str]) -> Run {
    let mut command = world.steps(json!([])).deploy_command(&[], flags);
    Run::of(command.arg("--offline").env("PLAN_CACHE_DIR", world.scratch("cache")))
}

#[test]
fn compiling_stops_at_the_deploys_limits() {
    let world = World::local();
    world.add_to_project("deploy.wasm", costly(20_000));
    plan(&world, &["--max-memory", "16MiB", "--max-time", "1h"])
        .exits(2)
        .says("compiling: the deploy needed more than 16 MiB of memory");
    plan(&world, &["--max-memory", "100GiB", "--max-time", "100ms"])
        .exits(2)
        .says("compiling: the deploy ran for more than 100ms");
}

#[test]
fn compiling_stops_at_a_modules_limits() {
    let world = World::local();
    world.add_to_project("m.wasm", costly(20_000)).add_to_project(
        "plan.toml",
        "[modules.m]\nsource = 'm.wasm'\n[modules.m.limits]\nmemory = '16MiB'\n",
    );
    plan(&world, &[]).exits(2).says("compiling: module `m` needed more than 16 MiB of memory");
}

#[test]
fn an_ordinary_guest_compiles_under_the_lowest_limits_that_it_can_run_in() {
    plan(&World::local(), &["--max-memory", "4MiB", "--max-time", "200ms"]).ok();
}

#[test]
fn a_warm_cache_allows_no_more_than_an_empty_one() {
    let world = World::local();
    world.add_to_project("deploy.wasm", costly(1_500));
    plan(&world, &["--max-time", "1h"]).ok();
    plan(&world, &["--max-time", "1h", "--max-memory", "1MiB"]).exits(2).says("compiling: ");
}
