//! `inventory.py` and `group_data`. `against_pyinfra.rs` compares their precedence with pyinfra's.

use std::fs;

use crate::support::*;

fn project(inventory: impl AsRef<[u8]>) -> Script {
    Script::new("deploy.py", "").with("inventory.py", inventory)
}

#[track_caller]
fn run(script: &Script, words: &[&str]) -> Run {
    Run::of(plan_command().current_dir(script.path("")).env("STAGE", "live").args(words))
}

#[track_caller]
fn hosts(script: &Script, source: &str) -> Value {
    run(script, &["inventory", "--json", "-i", source]).ok().json()["hosts"].take()
}

#[test]
fn every_value_has_its_file_and_line() {
    let script = project("db = ['b']\nweb = ([\n    ('a', {'port': 1}),\n], {'port': 2})\n")
        .with("group_data/web.py", "import os\n\nport = 3\n");
    let listing = run(&script, &["inventory", "--origins", "-i", "inventory.py", "--limit", "a"]);
    assert_eq!(
        listing.ok().stdout,
        "a (inventory, web)\n  port: 1\n    from inventory.py:3 (host)\n    \
         over group_data/web.py:3 (group web)\n    over inventory.py:2 (group web)\n"
    );
}

#[test]
fn group_data_serves_host_lists_and_other_languages() {
    let script = project("here = ['@local']")
        .with("deploy.wasm", fs::read(guest("tests/guests/scripted")).unwrap())
        .with("group_data/all.py", "steps = [{'op': 'server.shell', 'commands': f'echo {6 * 7}'}]")
        .with("inventories/live.py", "all = ['web']")
        .with("group_data/live.py", "steps = [{'op': 'server.shell', 'commands': 'echo live'}]");
    for (source, row) in [("web,", "echo 42"), ("inventories/live.py", "echo live")] {
        run(&script, &["deploy.wasm", "--offline", "-i", source]).ok().says(row);
    }
    run(&script, &["facts", "server.os", "-i", "inventory.py"]).ok().says("Linux");
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = "#!/usr/bin/env python\n# é\nif True:\n\tweb = [('a', {'x': 'é'})]  \n\n";
    let expected = json!({ "a": { "groups": ["inventory", "web"], "data": { "x": "é" } } });
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [clean.as_bytes(), windows.as_bytes(), &utf16] {
        assert_eq!(hosts(&project(saved), "inventory.py"), expected);
    }
}

#[test]
fn a_mistake_gets_its_line_and_quotes_nothing() {
    for (source, words) in [
        ("\nweb = [('a', {'ssh_password': 'hunter2' 1})]", "SyntaxError"),
        ("\nweb = [('a', {'ssh_password': 'hunter2', 'x': y})]", "NameError"),
        ("\nweb = [('a', 'hunter2')]", "data must be a dict"),
        ("\nweb = ['a', ('b', {}, 'hunter2')]", "neither a host's name nor"),
        ("\nweb = ['a\\x1b']", "control character"),
        ("from pyinfra import host\nhost.data.x", "not yet here"),
        ("import os\nos.environ['STAGE']", "`env` under [inventory]"),
        ("import pathlib\npathlib.Path('new').touch()", "Error"),
    ] {
        let failed = run(&project(source), &["inventory", "-i", "inventory.py"]).exits(2);
        failed.says(words).says("inventory.py:2").never_says("hunter2");
    }
}

#[test]
fn only_listed_variables_of_the_environment_are_seen() {
    let script = project("import os\nweb = [os.getenv('STAGE', 'default')]");
    let listing = run(&script, &["inventory", "-i", "inventory.py"]).exits(2);
    listing.says("`STAGE` is set, but").says("inventory.py:2");
    let unset = project("import os\nweb = [os.getenv('NO_SUCH_STAGE', 'default')]");
    assert!(hosts(&unset, "inventory.py")["default"].is_object());
    let granted = script.with("plan.toml", "[inventory]\nenv = ['STAGE']\n");
    assert!(hosts(&granted, "inventory.py")["live"].is_object());
}

#[test]
fn passwords_reach_neither_a_deploy_nor_a_build() {
    let deploy = "import shared\nfrom pyinfra import host\nprint(host.data.dict())\n\
        for name in 'inventory.py', 'group_data/web.py', 'logins.py', 'token.txt':\n\
        \x20   try: print(open(name).read())\n    except OSError: print('hidden', name)";
    let inventory = "import logins, shared\n\
        web = [('web', {'ssh_password': logins.SSH, 'ssh_key_password': open('token.txt').read()})]";
    let script = Script::new("deploy.py", deploy)
        .with("inventory.py", inventory)
        .with("logins.py", "SSH = 'hunter2 ssh'")
        .with("token.txt", "hunter2 key")
        .with("shared.py", "PORT = 80")
        .with("staging.py", "web = [('a', {'ssh_password': 'hunter2 staging'})]")
        .with("group_data/web.py", "word = 'hunter2 sudo'\n_sudo_password = word\nport = 80");
    let planned =
        script.plan(&["-i", "inventory.py"]).ok().says("'port': 80").never_says("hunter2");
    assert_eq!(planned.stderr.matches("web: hidden").count(), 4, "{planned}");

    let built = run(&script, &["build", "deploy.py", "-o", "../deploy.wasm"]).ok();
    built.says("group_data/web.py, inventory.py, logins.py").says("staging.py");
    let wasm =
        String::from_utf8_lossy(&fs::read(script.path("../deploy.wasm")).unwrap()).into_owned();
    assert!(wasm.contains("PORT = 80") && !wasm.contains("hunter2"));
}

#[test]
fn a_build_goes_by_real_imports_and_ships_no_password_of_config() {
    let deploy = "# include logins\n'''\nimport logins\n'''\nif True: from lib import (\n shared)";
    let script = Script::new("deploy.py", deploy)
        .with("inventory.py", "import creds, logins\nfrom lib import shared")
        .with("creds/__init__.py", "from .db import WORD\nSSH = 'hunter2'")
        .with("creds/db.py", "import creds\nWORD = 'hunter2'")
        .with("logins.py", "SSH = 'hunter2'")
        .with("lib/shared.py", "PORT = 80");
    let build = ["build", "deploy.py", "-o", "../deploy.wasm"];
    run(&script, &build).ok().says("creds/__init__.py, creds/db.py, inventory.py, logins.py");
    let wasm = fs::read(script.path("../deploy.wasm")).unwrap();
    let wasm = String::from_utf8_lossy(&wasm);
    assert!(wasm.contains("PORT = 80") && !wasm.contains("hunter2"));

    let script =
        script.with("config.py", "from pyinfra import config\nconfig.SU_PASSWORD = 'hunter2'");
    run(&script, &build)
        .exits(2)
        .says("config.SU_PASSWORD")
        .says("config.py")
        .never_says("hunter2");
}

#[test]
fn a_file_that_python_cannot_read_brings_no_password_into_a_build() {
    let script = Script::new("deploy.py", "")
        .with("inventory.py", "from lib import (\n    logins,\n)\nweb = [")
        .with("lib/logins.py", "SSH = 'hunter2'")
        .with("old.py", "print 'logins'");
    let built = run(&script, &["build", "deploy.py", "-o", "../deploy.wasm"]).ok();
    built.says("passwords: inventory.py, lib/logins.py\n");
}

#[test]
fn only_an_inventory_defines_hosts_and_it_calls_no_operation() {
    let define = "from wit_world.imports import definitions\ndefinitions.add_group('web', [], [])";
    Script::new("deploy.py", define).plan(&[]).exits(1).says("only an inventory can define hosts");
    let emit = "from wit_world.imports import operations\noperations.emit('host', [], [], [])";
    let listed = run(&project(emit), &["inventory", "-i", "inventory.py"]);
    listed.exits(2).says("an inventory cannot call operations");
}

#[test]
fn a_deploy_reads_neither_another_inventory_nor_an_escaped_password() {
    let deploy = "for name in 'staging.py', 'logins.json', 'logins.py':\n\
        \x20   try: print(open(name).read())\n    except OSError: print('hidden', name)";
    let inventory = "import json, logins\nweb = [('web', {'ssh_password': logins.SSH, \
        '_sudo_password': json.load(open('logins.json'))})]";
    let script = Script::new("deploy.py", deploy)
        .with("inventory.py", inventory)
        .with("logins.py", r"SSH = 'hunter2\'\\\x21'")
        .with("logins.json", r#""hunter2\"\u00e9\ud83d\ude00""#)
        .with("staging.py", "web = [('a', {'ssh_password': 'hunter2 staging'})]");
    let planned = script.plan(&["-i", "inventory.py"]).ok().never_says("hunter2");
    assert_eq!(planned.stderr.matches("web: hidden").count(), 3, "{planned}");
}

#[test]
fn groups_are_in_the_order_written() {
    let script = Script::new("deploy.py", "from pyinfra import host\nprint(host.groups)")
        .with("inventory.py", "web = ['a']\ndb = ['a']");
    script.plan(&["-i", "inventory.py"]).ok().says("['web', 'db', 'inventory']");
}
