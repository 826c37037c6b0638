//! Compares hosts, groups, data, selections and references with a real Ansible's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use plan_inventory::LoadOptions;
use serde_json::{Value as Json, json};

use crate::generate::{self, Case};
use crate::support::*;

const GENERATED: u64 = 40;

/// A program of the virtual environment, cut off from the user's own Ansible settings.
pub fn tool(name: &str, home: &Folder) -> Command {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let tools = std::env::var_os("PLAN_TEST_PYTHON_TOOLS").unwrap_or("target/tools/python".into());
    let programs: PathBuf = workspace.join(tools).join("bin");
    assert!(
        programs.join("ansible-inventory").exists(),
        "ansible-core is not in {}. Run `scripts/test`, which installs it, or set \
         PLAN_TEST_PYTHON_TOOLS to a virtual environment that has it.",
        programs.display()
    );
    home.write("ansible.cfg", "[inventory]\nany_unparsed_is_failed = true\n");
    let mut command = Command::new(programs.join(name));
    command.current_dir(home.path("")).env_clear().env("HOME", home.path(""));
    command.env("PATH", "/usr/bin:/bin").env("LC_ALL", "C.UTF-8");
    command.env("ANSIBLE_CONFIG", home.path("ansible.cfg"));
    command
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

fn read_json(folder: &Folder, name: &str) -> Json {
    serde_json::from_slice(&fs::read(folder.path(name)).unwrap()).unwrap()
}

fn written(name: &str, content: &str) -> Case {
    let patterns = ["all[0]", "all[1:]", "ungrouped", "*e*"].map(String::from).into();
    let name = format!("i/{name}");
    Case { files: vec![(name.clone(), content.to_owned())], sources: vec![name], patterns }
}

/// Ansible takes a script's output only from a script.
fn source_for_ansible(folder: &Folder, source: &str) -> String {
    if !source.ends_with(".script.json") {
        return source.to_owned();
    }
    let script = format!("{source}.sh");
    folder.write(&script, format!("#!/bin/sh\ncat {source}\n"));
    fs::set_permissions(folder.path(&script), fs::Permissions::from_mode(0o755)).unwrap();
    script
}

/// The output of `ansible-inventory --list`, in the shape of `everything`.
fn reshape(list: &Json) -> Json {
    fn walk<'a>(list: &'a Json, path: &[&'a str], found: &mut Vec<(&'a str, &'a str)>) {
        let group = &list[path[path.len() - 1]];
        let names = |key| group[key].as_array().into_iter().flatten().filter_map(Json::as_str);
        found.extend(names("hosts").flat_map(|host| path.iter().map(move |group| (host, *group))));
        names("children").for_each(|child| walk(list, &[path, &[child]].concat(), found));
    }
    let mut found = Vec::new();
    walk(list, &["all"], &mut found);
    let describe = |&(host, _): &(&str, &str)| {
        let groups = found.iter().filter(|(other, _)| *other == host).map(|(_, group)| *group);
        let groups: BTreeSet<&str> = groups.filter(|g| !["all", "ungrouped"].contains(g)).collect();
        let data = list["_meta"]["hostvars"].get(host).cloned().unwrap_or(json!({}));
        (host.to_owned(), json!({"groups": groups, "data": data}))
    };
    found.iter().map(describe).collect()
}

#[test]
fn hosts_groups_data_and_selections_agree() {
    let mut cases: Vec<Case> = (0..GENERATED).map(generate::case).collect();
    cases.push(written("hosts", include_str!("literals.ini")));
    cases.push(written("hosts.yml", include_str!("anchors.yml")));
    cases.push(written("hosts.yml", include_str!("two-containers.yml")));

    let mut folders = Vec::new();
    let mut questions = Vec::new();
    for Case { files, sources, patterns } in &cases {
        let folder = Folder::with(&[("p/.keep", "")]);
        files.iter().for_each(|(name, content)| folder.write(name, content));
        let sources: Vec<String> = sources.iter().map(|s| source_for_ansible(&folder, s)).collect();
        questions
            .push(json!({"folder": folder.path(""), "sources": sources, "patterns": patterns}));
        folders.push(folder);
    }
    let home = Folder::with(&[
        ("ask.py", include_str!("ask_ansible.py")),
        ("cases.json", &json!(questions).to_string()),
    ]);
    run(tool("python", &home).arg("ask.py").stdin(File::open(home.path("cases.json")).unwrap()));

    for (index, (case, folder)) in cases.iter().zip(&folders).enumerate() {
        let options = LoadOptions { project: Some(folder.path("p")), ..LoadOptions::default() };
        let sources: Vec<&str> = case.sources.iter().map(String::as_str).collect();
        let inventory = folder.load_from(&sources, &options).unwrap();
        let context = format!("case {index}: {sources:?} of {:#?}", case.files);

        let (ours, theirs) = (everything(&inventory), reshape(&read_json(folder, "list.json")));
        for (host, expected) in theirs.as_object().unwrap() {
            assert_eq!(&ours[host], expected, "{host} in {context}");
        }
        assert_eq!(ours, theirs, "{context}");

        let piped = folder.load_from(&["list.json"], &LoadOptions::default()).unwrap();
        assert_eq!(everything(&piped), theirs, "Ansible's own output, in {context}");

        let selections = read_json(folder, "selections.json");
        for (number, pattern) in case.patterns.iter().enumerate() {
            let mut selected = match select(&inventory, pattern) {
                // Ansible passes over an index into an empty group.
                Err(error) if error.message.ends_with("has 0 hosts") => continue,
                selected => selected.unwrap_or_default(),
            };
            selected.sort_unstable();
            assert_eq!(json!(selected), selections[number], "{pattern} in {context}");
        }
    }
}

/// `ansible-inventory` leaves references as they are, so a play writes out their values.
#[test]
fn references_agree() {
    let folder = Folder::with(&[("hosts.yml", include_str!("references.yml"))]);
    let inventory = folder.load();
    let shared = data(&inventory, "d1");
    let values = shared.as_object().unwrap().keys().map(|key| format!("'{key}': {key}"));
    let message = format!("{{{{ {{{}}} | to_json }}}}", values.collect::<Vec<String>>().join(", "));
    let arguments = json!({ "msg": message }).to_string();
    let play = ["all", "-i", "hosts.yml", "-m", "debug", "-a", &arguments, "--tree", "out"];
    run(tool("ansible", &folder).args(play));

    for host in names(&inventory) {
        let result = read_json(&folder, &format!("out/{host}"));
        let theirs: Json = serde_json::from_str(result["msg"].as_str().unwrap()).unwrap();
        let ours = data(&inventory, host);
        for key in shared.as_object().unwrap().keys() {
            assert_eq!(ours[key], theirs[key], "`{key}` of {host}");
        }
    }
}
