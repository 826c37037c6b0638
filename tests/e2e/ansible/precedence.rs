//! Variables that are each set in a random few of the places that Ansible has.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;

const VARIABLES: usize = 300;
const PLAYBOOK: &str = "
- hosts: all
  gather_facts: false
  vars: <play>
  vars_files: [file.yml]
  pre_tasks:
    - debug: {msg: '= first SHOW'}
  roles:
    - {role: early, vars: <early entry>}
    - {role: main, vars: <entry>, ...<parameters>}
    - late
  tasks:
    - debug: {msg: '= after roles SHOW'}
    - block:
        - {debug: {msg: '= in a block SHOW'}, vars: <task>}
        - {import_tasks: show.yml, vars: <import>}
        - include_vars: included.yml
        - {include_tasks: show.yml, vars: <include>}
        - set_fact: <fact>
        - {include_role: {name: other}, vars: <role include>}
      vars: <block>
    - debug: {msg: '= last SHOW'}
";
const FILES: [(&str, &str); 20] = [
    ("site.yml", PLAYBOOK),
    ("inventory/hosts", ""),
    (
        "inventory/more.yml",
        "all: {vars: <all>, children: {web: {vars: <web>, hosts: {one: <host>}}}}",
    ),
    ("inventory/group_vars/web.yml", "<inventory's web>"),
    ("group_vars/all.yml", "<playbook's all>"),
    ("host_vars/one.yml", "<playbook's host>"),
    ("extra.yml", "<extra>"),
    ("file.yml", "<file>"),
    ("included.yml", "<included>"),
    ("show.yml", "- {debug: {msg: '= in a file SHOW'}, vars: <inner task>}"),
    ("roles/early/defaults/main.yml", "<early defaults>"),
    ("roles/late/vars/main.yml", "<late vars>"),
    ("roles/main/defaults/main.yml", "<defaults>"),
    ("roles/main/vars/main.yml", "<vars>"),
    ("roles/main/meta/main.yml", "dependencies: [{role: needed, ...<dependency>}]"),
    ("roles/main/tasks/main.yml", "- {debug: {msg: '= in a role SHOW'}, vars: <role task>}"),
    ("roles/needed/defaults/main.yml", "<needed defaults>"),
    ("roles/needed/tasks/main.yml", "- debug: {msg: '= in a dependency SHOW'}"),
    ("roles/other/vars/main.yml", "<other vars>"),
    ("roles/other/tasks/main.yml", "- debug: {msg: '= in an included role SHOW'}"),
];

/// Each `<place>` becomes a map that gives some variables its own name as their value.
fn fill(text: &str, random: &mut StdRng) -> String {
    let mut filled = String::new();
    for piece in text.split_inclusive('>') {
        let Some((before, place)) = piece.strip_suffix('>').and_then(|it| it.split_once('<'))
        else {
            filled += piece;
            continue;
        };
        let names = (0..VARIABLES).filter(|_| random.random_bool(0.08));
        let pairs =
            Vec::from_iter(names.map(|number| format!("v{number}: \"{place}\""))).join(", ");
        filled += &before
            .strip_suffix("...")
            .map_or(format!("{before}{{{pairs}}}"), |before| format!("{before}{pairs}"));
    }
    let shown = "{% for n in range(COUNT) %} {{ n }}:{{ lookup(\"vars\", \"v\" ~ n, default=\"-\") }}{% endfor %}";
    filled.replace("SHOW", &shown.replace("COUNT", &VARIABLES.to_string()))
}

#[test]
fn the_same_value_wins() {
    let seed = std::env::var("PLAN_TEST_SEED").map_or(1, |it| it.parse().unwrap());
    let site = || {
        let mut random = StdRng::seed_from_u64(seed);
        let site = FILES
            .iter()
            .fold(Site::new(), |site, (name, text)| site.with(name, fill(text, &mut random)));
        fs::remove_file(site.0.project("inventory/hosts")).unwrap();
        site
    };
    let outcome = compare(site, &["site.yml", "-e", "@extra.yml"]);
    for place in [
        "extra",
        "parameters",
        "fact",
        "included",
        "task",
        "vars",
        "file",
        "play",
        "host",
        "all",
        "defaults",
    ] {
        assert!(outcome.contains(&format!(":{place} ")), "{place} never wins");
    }
}
