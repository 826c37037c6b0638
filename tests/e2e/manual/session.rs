//! Follows a page as its reader would: writes its files, and types the commands of its `console` blocks.
//!
//! Each command must print what the page shows, where a first line of `...` stands for any lines.
//! With `PLAN_TEST_UPDATE=1`, the page is rewritten to show what was printed.

use std::fs;

use plan_test_hosts::Lab;

use super::page;
use crate::support::*;

/// The project that the README says the examples run in.
pub const SHOP: &str = "plan init shop --lang python >/dev/null 2>&1; cd shop
echo 'web: {hosts: {web-1: , web-2: }, vars: {ansible_become: true}}' > inventory.yml\n";

/// Commands run on this machine, and a line of output may start with `$` too.
const PROGRAMS: &[&str] = &["plan", "ssh", "cd", "cp", "sed", "tar"];

const END_OF_OUTPUT: &str = "--- exit status ";

/// Each command of a `console` block, with the output that is shown for it.
fn commands(console: &str) -> Vec<(&str, String)> {
    let mut commands: Vec<(&str, String)> = Vec::new();
    for line in console.lines() {
        match line.strip_prefix("$ ") {
            Some(command) => commands.push((command, String::new())),
            None => commands.last_mut().expect(console).1 += &format!("{line}\n"),
        }
    }
    commands
}

fn script(lab: &Lab, start: &str, blocks: &[page::Block<'_>]) -> String {
    let mut script = format!(
        "mkdir bin; ln -s '{}' bin/plan; printf '#!/bin/sh\\nexec /usr/bin/ssh -F {} -l admin \"$@\"\\n' > bin/ssh
        chmod +x bin/ssh; PATH=$PWD/bin:$PATH; umask 022
        ssh-keygen -q -t ed25519 -N '' -f key; export PLAN_IDENTITY=$PWD/key\n{start}",
        env!("CARGO_BIN_EXE_plan"),
        lab.ssh_config().display()
    );
    for block in blocks {
        if let Some(file) = block.file {
            script +=
                &format!("mkdir -p $(dirname {file})\ncat > {file} <<'END'\n{}END\n", block.text);
        } else if block.language == "console" {
            for (command, _) in commands(block.text) {
                let program = command.split(' ').next().unwrap();
                assert!(PROGRAMS.contains(&program), "is this output, and no command? {command}");
                script += &format!("{{ {command}\n}} 2>&1; echo \"{END_OF_OUTPUT}$?\"\n");
            }
        }
    }
    script
}

/// `printed`, cut as the page cuts it.
fn excerpt(printed: &str, shown: &str) -> String {
    let Some(end) = shown.strip_prefix("...\n") else { return printed.to_owned() };
    let lines: Vec<&str> = printed.split_inclusive('\n').collect();
    format!("...\n{}", lines[lines.len().saturating_sub(end.lines().count())..].concat())
}

/// A package's version depends on the day that the hosts' image was built.
fn without_versions(output: &str) -> impl Iterator<Item = &str> {
    let install = format!("    {}", words(Verb::Install.named("NAME")));
    let start = install.split("NAME").next().unwrap().to_owned();
    output.lines().map(move |line| match line.rsplit_once(' ') {
        Some((package, _)) if line.starts_with(&start) => package,
        _ => line,
    })
}

/// `start` is shell text that runs before the page's own.
pub fn follow(lab: &Lab, name: &str, start: &str) {
    let (text, scratch) = (page::read(name), tempfile::tempdir().unwrap());
    let blocks = page::blocks(&text);
    // The first use of Python reports that it builds the interpreter, which no page shows.
    guest("examples/users-python/deploy.py");
    let mut shell = with_test_environment(lab.command("sh"));
    shell.env("CARGO_NET_OFFLINE", "true").current_dir(scratch.path());
    let run = Run::of(shell.args(["-c", &script(lab, start, &blocks)])).ok();

    let (mut output, mut updated, mut position) = (run.stdout.as_str(), String::new(), 0);
    let mut faults = String::new();
    for block in blocks.iter().filter(|block| block.language == "console") {
        updated += &text[position..block.place.start];
        position = block.place.end;
        for (command, shown) in commands(block.text) {
            let (printed, rest) = output.split_once(END_OF_OUTPUT).expect(command);
            let (status, rest) = rest.split_once('\n').unwrap();
            output = rest;
            let excerpt = excerpt(printed, &shown);
            let differs = !without_versions(&excerpt).eq(without_versions(&shown));
            if differs || (status != "0" && !shown.contains("error: ")) {
                faults +=
                    &format!("$ {command}\n{printed}(exit status {status}). Shown:\n{shown}\n");
            }
            updated += &format!("$ {command}\n{excerpt}");
        }
    }
    if std::env::var_os("PLAN_TEST_UPDATE").is_some() {
        fs::write(repository().join(name), updated + &text[position..]).unwrap();
    }
    assert!(faults.is_empty(), "{name} (PLAN_TEST_UPDATE=1 rewrites its output):\n{faults}");
}
