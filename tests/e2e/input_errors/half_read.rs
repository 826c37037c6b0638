//! `host/inventory/tests` has each slip. These show what a run makes of one.

use crate::languages::conformance;
use crate::support::*;

const VAULT: &str = "$ANSIBLE_VAULT;1.1;AES256\n6162\n";

fn touch(name: &str) -> Value {
    json!([{ "op": "files.file", "path": name }])
}

#[test]
fn an_encrypted_file_or_a_misspelt_key_fails_only_its_own_host() {
    let world = World::local();
    world.hosts(json!({
        "locked": { "steps": touch("locked") },
        "typo": { "steps": touch("typo"), "ansible_become_usr": "app" },
        "plain": { "steps": touch("plain"), "ssh_users": "app" },
    }));
    world.add_to_project("host_vars/locked.yml", VAULT);
    for run in [world.plan(&["--offline"]), world.apply(&[])] {
        run.exits(1).says("host_vars/locked.yml").says("did you mean `ansible_become_user`?");
    }
    assert_eq!(["locked", "typo", "plain"].map(|name| world.has(name)), [false, false, true]);
    world.plan(&["--limit", "plain"]).ok();

    world.write("hosts", "a\n[web]\nb\n").write("group_vars/web", VAULT);
    world.run(&["inventory", "-i", "hosts"]).exits(2).says("Ansible Vault");
    world.run(&["inventory", "-i", "hosts", "--exclude", "web"]).ok();
}

#[test]
fn a_missing_key_is_an_error_only_on_connecting() {
    let world = World::ssh(Flavour::Dash);
    std::fs::copy(world.sshd().key(), world.scratch("deploy.pem")).unwrap();
    let with = |key: &str| world.hosts(json!({ "a": { "steps": [], "ssh_key": key } }));
    with("deplyo.pem").plan(&[]).exits(1).says("cannot read the SSH key").says("deploy.pem`?");
    with("deplyo.pem").plan(&["--offline"]).ok();
    with("deploy.pem").plan(&[]).ok();
}

#[test]
fn a_misspelt_data_key_gets_a_suggestion_in_every_language() {
    for deploy in
        ["python/deploy.py", "rust/deploy", "go/deploy", "c/deploy.c", "typescript/deploy.ts"]
    {
        let mut command = plan_command();
        command.arg(conformance(deploy)).args(["-i", "web,", "--offline"]);
        command.args(["--data", "mistake=data", "--data", "absnet=1"]);
        Run::of(&mut command).exits(1).says("did you mean `absnet`?");
    }
}

fn render(template: &str) -> Run {
    let world = World::local();
    let step =
        json!({ "op": "files.template", "src": "t.j2", "dest": "f", "vars": { "title": 1 } });
    let data = json!({ "steps": [step], "port": 80, "locked": { "__ansible_vault": VAULT } });
    world.add_to_project("t.j2", template).hosts(json!({ "a": data })).plan(&["--diff"])
}

#[test]
fn a_misspelt_name_in_a_template_gets_a_suggestion() {
    render("{{ host.data.prot }}").exits(1).says("did you mean `port`?");
    render("{% for h in inventory %}{{ h.data['prot'] }}{% endfor %}").exits(1).says("`port`?");
    render("{{ titel }}").exits(1).says("did you mean `title`?");
    render("{{ colour }}").exits(1).never_says("did you mean");
}

#[test]
fn an_encrypted_value_decides_nothing_in_a_template() {
    for test in ["host.data.locked", "host.data['locked'] == 'a'", "host.data.get('locked')"] {
        render(&format!("{{% if {test} %}}on{{% endif %}}")).exits(1).says("Ansible Vault");
    }
    render("{{ host.data.locked | b64encode }}").exits(1).says("Ansible Vault");
    render("{{ host.data | tojson }}").exits(1);
    render(
        "{% for key, _ in host.data.items() %}{{ key }} {% endfor %}{{ host.data.get('port') }}",
    )
    .ok()
    .says("locked");
}
