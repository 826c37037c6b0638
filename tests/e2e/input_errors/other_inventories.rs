use crate::support::*;

const PRIVATE: &[(&str, &str)] = &[
    ("prod.ini", "[web]\np-1 ansible_password=CANARY ssh_key=keys/prod\n[broken\n"),
    ("keys/prod", "-----BEGIN OPENSSH PRIVATE KEY-----\nCANARY\n"),
    ("hosts.live", "p-1\n[all:vars]\n_sudo_password = CANARY\n"),
    (
        "a/b/c/d/e/f/prod.yml",
        "all:\n children:\n  web:\n   hosts:\n    p: {ssh_password: CANARY}\n",
    ),
    ("dump.json", r#"{"_meta": {"hostvars": {"p": {"ansible_ssh_pass": "CANARY"}}}}"#),
    ("inventories/prod/group_vars/all.yml", "ansible_become_password: CANARY\n"),
    ("inventories/prod/host_vars/p/words.yml", "admin_word: CANARY\n"),
    ("inventories/prod/group_vars/shop.yml", "shop:\n  db_password: CANARY\n"),
    ("inventories/prod/looked-up.txt", "CANARY\n"),
    ("cloud/cloud.providers", "aws:\n  driver: ec2\n  key: CANARY\n"),
];

const ORDINARY: &[(&str, &str)] = &[
    ("inventories/prod/hosts", "p ssh_key=id.pub\n"),
    ("inventories/prod/id.pub", "ssh-ed25519 AAAA\n"),
    ("inventories/prod/group_vars/web.yml", "ssh_password: '{{ admin_word }}'\nport: 80\n"),
    (
        "inventories/prod/group_vars/ci.yml",
        "ssh_password: \"{{ lookup('file', 'looked-up.txt') }}\"\n",
    ),
    ("inventories/prod/group_vars/db.yml", "ssh_password: {secret: db}\n"),
    ("cloud/cloud.profiles", "web:\n  ssh_password: {secret: web}\n"),
    ("inventories/prod/group_vars/app.yml", "db_password: '{{ x }}'\nbypass: a\nask_pass: false\n"),
    ("app/conf.py", "import os\nports = [22]\nSFTP = {'ssh_password': os.environ['X']}\n"),
    ("README.md", "web-1 ansible_password=example\n"),
    ("app/settings.yml", "backup:\n  ssh_password: its-own\n"),
    ("app/settings.ini", "[backup]\nssh_password = its-own\n"),
    ("app/sftp.py", "ports = [22]\ndef connect(ssh_password=None): ...\n"),
];

/// A project whose deploy says which of `files` it can read.
fn reader(files: &[(&str, &str)]) -> Script {
    let names = json!(Vec::from_iter(files.iter().map(|(name, _)| name)));
    let deploy = format!(
        "for name in {names}:\n    try: open(name).read(); print(name)\n    except PermissionError: pass"
    );
    files
        .iter()
        .fold(Script::new("deploy.py", &deploy), |script, (name, text)| script.with(name, text))
}

#[test]
fn a_deploy_reads_all_but_the_files_that_hold_a_password() {
    let script = reader(&[PRIVATE, ORDINARY].concat());
    assert_eq!(script.prints(), Vec::from_iter(ORDINARY.iter().map(|(name, _)| *name)));
    let script = script.with("plan.toml", "[project]\nallow = ['prod.ini']\n");
    assert_eq!(script.prints()[0], "prod.ini");
}

#[test]
fn what_another_python_inventory_takes_a_password_from_is_hidden() {
    let script = reader(&[
        (
            "prod.py",
            "import json\nword = open('prod' + '.pw').read().strip()\n\
            web = [(it, {'_sudo_password': word, 'motd': 'motd'}) for it in json.load(open('names.json'))]",
        ),
        ("prod.pw", "CANARY 1\n"),
        ("live.py", "from logins import DATA\nweb = [('a', DATA)]"),
        ("logins.py", "DATA = {'ssh_password': 'CANARY 2'}"),
        ("group_data/db.py", "ssh_password = open('db.pw').read()"),
        ("__pycache__/logins.cpython-311.pyc", "CANARY 2"),
        ("eu.py", "if True:\n    web = [('a', dict(ssh_password='CANARY 5'))]"),
        ("db.pw", "CANARY 3"),
        (
            "failing.py",
            "import os\nweb = [(os.environ['HOST'], {'ssh_password': open('late.pw').read()})]",
        ),
        ("late.pw", "CANARY 4"),
        ("names.json", "[\"p-1\"]"),
        ("motd", "Hello"),
    ]);
    assert_eq!(script.prints(), ["live.py", "names.json", "motd"]);
}

#[test]
fn python_is_judged_by_its_syntax_and_a_broken_file_by_its_words() {
    let script = reader(&[
        ("merged.py", "def web():\n    return [(names[0], {'ssh_password': 'CANARY'} | usual)]"),
        ("bracketed.py", "web = (\n    hosts(ssh_key=None, data={'_sudo_password': 'CANARY'})\n)"),
        ("vaulted.py", "web = [('a', {'ssh_password': vault.getenv('CANARY')})]"),
        ("marked.py", "\u{feff}web = [('a', {'ssh_password': 'CANARY'})]\r\n"),
        ("broken.py", "web = [('a', {'ssh_password': open(\n'broken.pw').read()}]"),
        ("broken.pw", "CANARY"),
        ("quoted.py", "\"\"\"\nweb = [('a', {'ssh_password': 'example'})]\n\"\"\""),
        ("task.py", "from pyinfra import host, operations\nweb = [{'_sudo_password': word}]"),
        ("broken_task.py", "from pyinfra.operations import apt\napt.update(_sudo_password=word"),
    ]);
    // The second run has the verdicts in its cache.
    for _ in 0..2 {
        assert_eq!(script.prints(), ["quoted.py", "task.py", "broken_task.py"]);
    }
}

#[test]
fn a_deploy_in_another_language_needs_no_interpreter_to_be_kept_from_python_inventories() {
    let world = World::local();
    world.add_to_project("prod.py", "web = [('a', {'ssh_password': open('prod.pw').read()})]");
    world.add_to_project("prod.pw", "CANARY");
    world.add_to_project("tool.py", "ports = [22]\nprint(open('motd').read())");
    world.add_to_project("motd", "Hello");
    world.steps(json!([{ "op": "files.sync", "src": ".", "dest": "app", "exclude": ["*.wasm"] }]));
    let nothing = tempfile::tempdir().unwrap();
    let mut command = world.deploy_command(&["apply"], &["--yes"]);
    command.env("PATH", "/usr/bin:/bin").env("PLAN_TOOLS_DIR", nothing.path());
    Run::of(command.env("PLAN_CACHE_DIR", nothing.path())).ok().never_says("interpreter");
    let synced = ["prod.py", "prod.pw", "tool.py", "motd"].map(|it| world.has(format!("app/{it}")));
    assert_eq!(synced, [false, false, true, true]);
}

#[test]
fn a_sync_leaves_them_out_and_names_them() {
    let world = World::local();
    for (name, text) in [PRIVATE, ORDINARY].concat() {
        world.add_to_project(name, text);
    }
    let vars = world.project("inventories/prod/group_vars/all.yml");
    std::fs::hard_link(vars, world.project("twin")).unwrap();
    world.steps(json!([{ "op": "files.sync", "src": ".", "dest": "app", "exclude": ["*.wasm"] }]));
    world.apply(&[]).ok().says("cloud.providers").never_says("CANARY");
    let is_there = |name: &str| world.has(format!("app/{name}"));
    assert!(!PRIVATE.iter().any(|(name, _)| is_there(name)) && !is_there("twin"));
    assert!(ORDINARY.iter().all(|(name, _)| is_there(name)));
    world.steps(json!([{ "op": "files.put", "src": "prod.ini", "dest": "f" }]));
    world.plan(&[]).exits(1).says("`prod.ini` holds a password");
}
