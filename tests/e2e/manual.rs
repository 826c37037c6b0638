//! The README and the manual: their commands run, and their links lead somewhere.

use std::fs;
use std::path::Path;

use plan_test_hosts::Lab;

use crate::support::*;

fn page(name: &str) -> String {
    fs::read_to_string(repository().join(name)).unwrap()
}

/// Each code block's language and text, with the prose before it.
fn blocks(page: &str) -> Vec<(&str, &str, &str)> {
    let parts: Vec<&str> = page.split("```").collect();
    let each = parts.chunks_exact(2).map(|pair| (pair[0], pair[1].split_once('\n').unwrap()));
    each.map(|(before, (language, text))| (before, language, text)).collect()
}

#[test]
fn the_readmes_example_prints_what_it_shows() {
    let readme = page("README.md");
    let blocks = blocks(&readme);
    // The script builds the binary that is under test here, and passes its arguments on.
    let line = blocks[0].2.lines().find_map(|line| line.strip_prefix("scripts/plan ")).unwrap();
    let words = line.split_whitespace().take_while(|word| *word != "#");
    assert_eq!(
        Run::of(plan_command().current_dir(repository()).args(words)).ok().stdout,
        blocks[1].2
    );
    assert!(page("examples/users/src/lib.rs").contains(blocks[2].2));
}

/// A block of shell is run, and any other is the file that the prose before it names last.
#[test]
#[ignore = "needs full test hosts"]
fn the_first_page_leads_to_nginx_in_python_and_in_rust() {
    let (lab, scratch) = (Lab::start(), tempfile::tempdir().unwrap());
    let (host, text) = (lab.host("web-1"), page("docs/getting-started.md"));
    let mut script = format!(
        "mkdir bin; ln -s '{}' bin/plan; printf '#!/bin/sh\\nexec /usr/bin/ssh -F {} -l admin \"$@\"\\n' > bin/ssh
        chmod +x bin/ssh; PATH=$PWD/bin:$PATH\n",
        env!("CARGO_BIN_EXE_plan"),
        lab.ssh_config().display()
    );
    for (before, language, code) in blocks(&text) {
        script += &match language {
            "sh" => code.to_owned(),
            _ => format!("cat > {} <<'END'\n{code}END\n", before.rsplit('`').nth(1).unwrap()),
        };
        if code.contains("plan apply") {
            script += &format!(
                "curl -sf --noproxy '*' http://{}/ | sed 's/^/served: /'\n",
                host.address()
            );
        }
    }
    // The lab has no route to the SDK's dependencies, which building any guest has fetched.
    guest("tests/guests/scripted");
    let mut shell = with_test_environment(lab.command("sh"));
    Run::of(
        shell.env("CARGO_NET_OFFLINE", "true").current_dir(scratch.path()).args(["-ec", &script]),
    )
    .ok()
    .says("served: <h1>My shop</h1>")
    .says("No changes.")
    .says("Plan for 1 host: 1 to change, 0 conditional, 4 unchanged.")
    .says("served: <h1>My shop, in Rust</h1>")
    .never_says("warning");
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let anchor = |line: &str| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let readme = page("README.md");
    for path in docs.chain([repository().join("README.md")]) {
        let (name, text) =
            (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        assert!(
            name == "README.md" || readme.contains(&format!("(docs/{name})")),
            "the README lacks {name}"
        );
        let prose: String =
            text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = path.with_file_name(Path::new(if file.is_empty() { name } else { file }));
            assert!(target.exists(), "{name}: {link}");
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(heading.is_empty() || has_heading(), "{name}: {link}");
        }
    }
}

#[test]
fn crates_depend_on_each_other_as_the_architecture_says() {
    let table = page("docs/architecture.md");
    for entry in fs::read_dir(repository().join("host")).unwrap() {
        let folder = format!("host/{}", entry.unwrap().file_name().display());
        let manifest: toml::Table = page(&format!("{folder}/Cargo.toml")).parse().unwrap();
        let names = manifest["dependencies"].as_table().unwrap().keys();
        let used: Vec<String> =
            names.filter_map(|name| Some(format!("`{}`", name.strip_prefix("plan-")?))).collect();
        let row =
            table.lines().find(|line| line.starts_with(&format!("| `{folder}` "))).expect(&folder);
        assert_eq!(row.rsplit('|').nth(1).unwrap().trim(), used.join(", "), "{folder}");
    }
}
