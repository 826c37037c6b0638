//! Each mistake is named with its place, before anything changes.

use super::*;

#[test]
fn broken_yaml() {
    let site = Site::of_tasks("\n- include_tasks: inner.yml")
        .with("inner.yml", "- debug:\n    msg: a: b\n");
    site.plan(&[]).exits(1).says("invalid YAML").says("inner.yml:2");
    site.with("site.yml", "- hosts: all\n tasks: []\n").plan(&[]).exits(2).says("site.yml:2");
}

#[test]
fn an_undefined_variable() {
    let site = Site::of_tasks("\n- copy:\n    dest: /nowhere\n    content: '{{ dri }}'");
    site.plan(&[])
        .exits(1)
        .says("the variable `dri` is undefined")
        .says("site.yml:7")
        .says("did you mean `dir`?");
    let site = Site::of_tasks("\n- template: src=a.j2 dest={{ dir }}/a.txt")
        .with("templates/a.j2", "a\n{% if true %}\n{{ dir.inner }}\n{% endif %}");
    site.plan(&[]).exits(1).says("has no `inner`").says("templates/a.j2:3");
    Site::of_tasks("\n- ping:\n  when: missing == 1")
        .plan(&[])
        .exits(1)
        .says("`missing` is undefined")
        .says("site.yml:6");
}

#[test]
fn loops_of_includes_of_roles_and_of_variables() {
    let site = Site::of_tasks("\n- include_tasks: a.yml")
        .with("a.yml", "- import_tasks: b.yml")
        .with("b.yml", "- ping:\n- include_tasks: a.yml");
    site.plan(&[]).exits(1).says("include each other").says(".yml:");
    let site = Site::new()
        .with("site.yml", "- {hosts: all, roles: [a]}")
        .with("roles/a/meta/main.yml", "dependencies: [a]");
    site.plan(&[]).exits(1).says("depends on itself").says("roles/a/meta/main.yml:1");
    Site::new()
        .with("site.yml", "- import_playbook: site.yml")
        .plan(&[])
        .exits(1)
        .says("has led to it")
        .says("site.yml:1");
    Site::of_tasks("\n- {debug: {var: a}, vars: {a: '{{ b }}', b: 'x{{ a }}'}}")
        .plan(&[])
        .exits(1)
        .says("`a` refers to itself");
}

#[test]
fn all_that_is_not_supported_is_listed_at_once_and_what_is_never_reached_is_not() {
    let site = Site::of_tasks(
        "
- copy: {dest: '{{ dir }}/a.txt', content: a}
- own: {}
- copy: {dest: /b, content: b, onwer: root}
- {never_reached: {}, when: false}
- {command: id, register: id}
- {after_a_command: {}, when: id.stdout == 'x'}
- debug: msg={{ 1 | no_such }}",
    );
    let refusal = site.with("library/own.py", "").apply(&[]).exits(1).never_says("never_reached");
    let listed = [
        "site.yml:6: the module `own`, which is Python",
        "site.yml:7: the argument `onwer` of `copy` (did you mean `owner`?)",
        "site.yml:10: the module `after_a_command`",
        "site.yml:11: the filter `no_such`",
    ];
    listed.into_iter().fold(refusal, Run::says);
}

#[test]
fn a_misspelt_keyword_a_missing_handler_and_wrong_arguments_of_a_role() {
    Site::of_tasks("\n- ping:\n  wehn: true")
        .plan(&[])
        .exits(1)
        .says("did you mean `when`?")
        .says("site.yml:6");
    Site::of_tasks("\n- {command: id, notify: nobody}")
        .plan(&[])
        .exits(1)
        .says("no handler \"nobody\"")
        .says("site.yml:5");
    let specs = "argument_specs: {main: {options: {listens: {type: int}, name: {required: true}}}}";
    let site = Site::new()
        .with("site.yml", "- {hosts: all, roles: [{role: a, listens: many}]}")
        .with("roles/a/meta/argument_specs.yml", specs);
    site.plan(&[]).exits(1).says("`listens` must be of the type int").says("`name` is required");
}
