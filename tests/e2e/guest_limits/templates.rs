use std::fs;

use rustix::process::Signal;

use super::{add_module, failures, in_module};
use crate::support::*;

const DOUBLES: &str = "{% set ns = namespace(s='x') %}{% for i in range(28) %}\
    {% set ns.s = ns.s ~ ns.s %}{% endfor %}{{ ns.s | length }}";
const SPINS: &str = "{% set s = 'x' * 9000000 %}{% for i in range(100000) %}\
    {% if 'y' in s %}y{% endif %}{% endfor %}";

fn template(src: &str) -> Value {
    json!({ "op": "files.template", "src": src, "dest": "/srv/t" })
}

#[test]
fn a_template_that_passes_a_limit_fails_only_its_own_host() {
    let memory = "the deploy needed more than 64 MiB of memory";
    let cases = [
        ("doubles", DOUBLES, memory),
        ("folded", "{{ ('x' * 90000000) | length }}", memory),
        ("filter", "{{ 'a\nb' | indent(60000000) | length }}", memory),
        ("list", "{{ ([1] * 900000000) | list | length }}", memory),
        ("included", "{% include 'doubles.j2' %}", memory),
        ("spins", SPINS, "the deploy ran for more than 1s"),
        ("instruction", "{{ 2 in [1] * 900000000000 }}", "the deploy ran for more than 1s"),
    ];
    let world = World::local();
    let mut hosts = json!({ "within": { "steps": [template("within.j2")] } });
    world.add_to_project("within.j2", "{{ ('x' * 9000000) | length }}");
    for (name, source, _) in cases {
        world.add_to_project(format!("{name}.j2"), source);
        hosts[name] = json!({ "steps": [template(&format!("{name}.j2"))] });
    }
    let flags = ["--offline", "--json", "--max-memory", "64MiB", "--max-time", "1s"];
    let failures = failures(world.hosts(hosts).plan(&flags).exits(1));
    for (name, _, cause) in cases {
        let message = &failures[name];
        assert!(message.contains(&format!("{name}.j2: {cause}\n  --> deploy:1")), "{message}");
    }
    assert_eq!(failures.len(), cases.len());
}

#[test]
fn a_template_that_overflows_the_stack_does_not_end_the_run() {
    let nests = "{% set ns = namespace(v=[]) %}{% for i in range(10) %}{% for j in range(100000) %}\
        {% set ns.v = [ns.v] %}{% endfor %}{% endfor %}";
    let world = World::local();
    world.add_to_project("nests.j2", nests).add_to_project("fine.j2", "{{ 2 * 3 }}").hosts(json!({
        "a": { "steps": [template("nests.j2")] },
        "b": { "steps": [template("fine.j2")] },
    }));
    world.plan(&["--offline"]).exits(1).says("nests.j2: ").says("stack overflow").says("1 (b)");
}

#[test]
fn the_time_of_templates_adds_up() {
    let world = World::local();
    world.add_to_project("t.j2", SPINS.replace("100000", "40"));
    let plan = |count| {
        world.steps(vec![template("t.j2"); count].into()).plan(&["--offline", "--max-time", "2s"])
    };
    plan(1).ok();
    plan(2000).exits(1).says("the deploy ran for more than 2s");
}

#[test]
fn a_modules_templates_have_the_modules_limits() {
    let world = World::local();
    add_module(&world, &[("templates/t.j2", DOUBLES.as_bytes())], "memory = '32MiB'");
    world
        .steps(in_module(json!([template("templates/t.j2")])))
        .plan(&["--offline"])
        .exits(1)
        .says("templates/t.j2: module `m` needed more than 32 MiB of memory")
        .says("`memory` under [modules.m.limits]");
}

#[test]
fn a_plain_template_gives_the_same_text_with_few_items_and_with_many() {
    let world = World::local();
    world.add_to_project("t.j2", "{% for n in numbers %}{{ n + 1 }},{% endfor %}");
    for count in [3, 500, 20_000] {
        let vars = json!({ "numbers": Vec::from_iter(0..count) });
        world.steps(json!([{ "op": "files.template", "src": "t.j2", "dest": "t", "vars": vars }]));
        world.apply(&[]).ok();
        assert!(world.read("t") == (1..=count).map(|n| format!("{n},")).collect::<String>());
    }
}

#[test]
fn no_template_goes_on_after_plan_is_killed() {
    let world = World::local();
    world.add_to_project("t.j2", SPINS).steps(json!([template("t.j2")]));
    let running =
        Running::start(&mut world.deploy_command(&[], &["--offline", "--max-time", "1h"]));
    let is_rendering = || {
        fs::read_dir("/proc").unwrap().flatten().map(|process| process.path()).any(|process| {
            fs::read_link(process.join("cwd")).is_ok_and(|folder| folder == world.path(""))
                && fs::read(process.join("cmdline")).is_ok_and(|line| line.ends_with(b"render\0"))
        })
    };
    eventually("a helper renders", is_rendering);
    running.signal(Signal::KILL);
    running.wait();
    eventually("the helper has gone", || !is_rendering());
}
