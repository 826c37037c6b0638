//! What the plan of a playbook knows, and what it leaves for the apply.

use super::*;

/// Each row that is pending, by its name.
fn rows(run: Run) -> Vec<String> {
    let plan = run.ok().json();
    let row = |step: &Value| {
        let verdict = ["change", "conditional"].into_iter().find(|it| step[*it][0].is_string())?;
        Some(format!("{} {verdict}", step["name"].as_str()?))
    };
    plan["steps"].as_array().unwrap().iter().filter_map(row).collect()
}

#[test]
fn a_stat_is_answered_from_the_model_in_order() {
    let site = Site::of_tasks(
        "
- {name: Make, copy: {dest: '{{ dir }}/a.txt', content: a}}
- {stat: {path: '{{ dir }}/a.txt'}, register: a}
- {name: Follow, copy: {dest: '{{ dir }}/b.txt', content: '{{ a.stat.isreg }}'}, when: a.stat.exists}",
    );
    assert_eq!(rows(site.plan(&["--json"])), ["Make change", "Follow change"]);
    site.apply(&[]).ok();
    assert_eq!(site.0.read("one/b.txt"), "True");
    site.plan(&["--check"]).ok();
}

#[test]
fn only_the_tasks_that_use_an_unknown_result_wait() {
    let site = Site::of_tasks(
        "
- {name: Ask, shell: 'echo x | tee -a {{ dir }}/ran', register: asked, changed_when: false}
- {name: Keep, set_fact: {word: '{{ asked.stdout }}'}}
- {name: Exact, copy: {dest: '{{ dir }}/exact.txt', content: a}}
- {name: Use, copy: {dest: '{{ dir }}/used.txt', content: '{{ word }}'}}",
    );
    assert_eq!(
        rows(site.plan(&["--json"])),
        ["Ask change", "Keep conditional", "Exact change", "Use conditional"]
    );
    assert!(!site.0.has("one/ran"));
    site.apply(&[]).ok();
    assert_eq!((site.0.read("one/used.txt"), site.0.read("one/ran")), ("x".into(), "x\n".into()));

    let proposal = site.plan(&["--check"]).exits(3).stderr;
    let grant = &proposal[proposal.find("[project]").unwrap()..];
    site.0.add_to_project("plan.toml", format!("format = 1\n{grant}"));
    site.plan(&["--check"]).ok().never_says("read_only_commands");
    assert_eq!(site.0.read("one/ran"), "x\nx\n");
}

#[test]
fn a_command_that_reports_no_change_runs_at_each_apply_and_is_no_change() {
    let site = Site::of_tasks(
        "
- {shell: 'echo x >> {{ dir }}/ran', changed_when: false}
- {file: {path: '{{ dir }}/missing', state: absent}}",
    );
    site.plan(&["--check"]).ok().says("1 routine").says("No changes.");
    site.apply(&[]).ok().says("0 changed");
    site.apply(&[]).ok();
    assert_eq!(site.0.read("one/ran"), "x\nx\n");
}

#[test]
fn a_command_runs_while_planning_with_check_mode_false_unless_a_step_is_pending() {
    let site = Site::of_tasks(
        "
- {name: Write, copy: {dest: '{{ dir }}/a.txt', content: new}}
- {name: Read, command: 'cat {{ dir }}/a.txt', register: a, changed_when: false, check_mode: false}
- {name: Use, copy: {dest: '{{ dir }}/b.txt', content: '{{ a.stdout }}'}}",
    );
    site.0.write("one/a.txt", "old");
    site.command(&["site.yml", "--out", "saved.plan"]).ok();
    fs::remove_file(site.0.project("site.yml")).unwrap();
    site.command(&["apply", "saved.plan", "--yes"]).ok();
    assert_eq!(site.0.read("one/b.txt"), "new");
}

#[test]
fn a_handler_stays_owed_after_a_failure() {
    let site = Site::new().with(
        "site.yml",
        "
- hosts: all
  tasks:
    - {copy: {dest: '{{ out }}/one/a.txt', content: a}, notify: restart}
    - {command: 'test -e {{ out }}/one/mended'}
  handlers:
    - {name: restart, shell: 'echo x >> {{ out }}/one/restarted'}",
    );
    site.apply(&[]).exits(1);
    site.0.write("one/mended", "");
    site.apply(&[]).ok();
    site.apply(&[]).ok();
    assert_eq!(site.0.read("one/restarted"), "x\n");
}

#[test]
fn a_playbook_is_undone_and_a_partial_run_drops_nothing() {
    let site = Site::of_tasks(
        "
- {copy: {dest: '{{ dir }}/a.txt', content: a}, tags: a}
- {copy: {dest: '{{ dir }}/b.txt', content: b}}",
    );
    site.apply(&[]).ok();
    site.plan(&["--tags", "a"]).ok().never_says("b.txt");
    site.command(&["undo", "-i", "inventory", "--yes"]).ok();
    assert!(!site.0.has("one/a.txt") && !site.0.has("one/b.txt"));
}

#[test]
fn a_host_that_is_in_no_play_is_left_alone() {
    let site = Site::new()
        .with("inventory/hosts", "one\nbroken ansible_connection=no-such\n")
        .with("site.yml", "- {hosts: one, tasks: [ping: ]}");
    site.plan(&[]).ok().says("Plan for 1 host");
    site.plan(&["--limit", "broken"]).exits(2).says("no selected host is in any play");
    let site =
        site.with("site.yml", "- {hosts: \"{{ target | default('all') }}\", tasks: [ping: ]}");
    site.plan(&["-e", "target=one"]).ok().says("Plan for 1 host");
}

#[test]
fn installed_roles_are_read_and_nothing_beside_them() {
    let site =
        Site::new().with("site.yml", "- {hosts: all, gather_facts: false, roles: [acme.motd]}");
    let roles = site.0.scratch("home/.ansible/roles");
    fs::create_dir_all(roles.join("acme.motd/tasks")).unwrap();
    fs::create_dir_all(roles.join("keys")).unwrap();
    fs::write(roles.join("keys/id"), "private").unwrap();
    fs::write(roles.join("acme.motd/motd"), "hello").unwrap();
    let copying = |source: &str| {
        fs::write(
            roles.join("acme.motd/tasks/main.yml"),
            format!("- copy: src={source} dest={{{{ out }}}}/one/a.txt"),
        )
        .unwrap()
    };
    copying("motd");
    site.apply(&[]).ok();
    assert_eq!(site.0.read("one/a.txt"), "hello");
    copying("~/.ansible/roles/keys/id");
    site.plan(&[]).exits(1).says("outside the project folder");
}

#[test]
fn the_controller_is_reached_only_with_a_grant() {
    for (task, grant) in [
        ("debug: msg=\"{{ lookup('pipe', 'echo hello') }}\"", "commands = [\"echo hello\"]"),
        ("debug: msg=\"{{ lookup('env', 'LC_ALL') }}\"", "env = [\"LC_ALL\"]"),
        ("{command: 'true', delegate_to: localhost}", "local = true"),
    ] {
        let site = Site::of_tasks(&format!("\n- {task}"));
        site.plan(&[]).exits(1).says(grant);
        site.with("plan.toml", format!("format = 1\n[project]\n{grant}\n")).plan(&[]).ok();
    }
    Site::new()
        .with("site.yml", "- {hosts: localhost, tasks: [ping: ]}")
        .plan(&[])
        .exits(2)
        .says("local = true");
}

#[test]
fn no_grant_is_proposed_for_a_command_whose_result_nobody_reads() {
    let site = Site::of_tasks("\n- {shell: 'echo x >> {{ dir }}/ran', changed_when: false}");
    site.plan(&[]).ok().never_says("read_only_commands");
    assert!(!site.0.has("one/ran"));
}
