use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::*;
use crate::files::serve;

#[test]
fn the_files_family_converges_with_windows_paths_and_line_endings() {
    let world = windows();
    let binary: Vec<u8> = (0..=255).cycle().take(700_001).collect();
    world
        .add_to_project("tool.bin", &binary)
        .add_to_project("app.j2", "host={{ host.name }}\r\n")
        .add_to_project("site/index.html", "home")
        .add_to_project("site/css/a [1].css", "style")
        .write("C:/App/unix.conf", "a\nb\n")
        .write("C:/App/wide.ini", utf16("größe=1\r\n"))
        .write("C:/App/locked.txt", "old")
        .chmod("C:/App/locked.txt", 0o444)
        .write("C:/App/in the way/x", "x")
        .write("C:/site/stray/deep/x", "x")
        .write("C:/precious/kept", "kept");
    symlink("../../precious", world.path("C:/site/stray/junction")).unwrap();
    let awkward = r"C:\App\it’s $(x) [a] 日本.txt";
    let md5_of_release = "ad9235abb88576f2f435d1507b1a2866";
    steps(
        &world,
        json!([
            put(r"C:\New\Sub\a.ini", "x=1\r\n"),
            { "op": "files.line", "path": "c:/NEW/sub/../Sub/A.INI", "line": "y=2" },
            { "op": "files.block", "path": r"C:\App\hosts", "content": "one\ntwo" },
            { "op": "files.line", "path": r"C:\App\unix.conf", "line": "c" },
            { "op": "files.replace", "path": r"C:\App\wide.ini", "pattern": "^größe=1$", "replace": "größe=2" },
            { "op": "files.put", "src": "tool.bin", "dest": r"C:\App\" },
            { "op": "files.template", "src": "app.j2", "dest": r"~\app.conf", "validate": "(Get-Content '%s') -eq 'host=host'" },
            with(put(r"C:\App\locked.txt", "new"), "backup", true),
            put(awkward, "text"),
            { "op": "files.file", "path": r"C:\App\in the way", "force": true },
            { "op": "files.sync", "src": "site", "dest": r"C:\site", "delete": true },
            { "op": "files.link", "path": r"C:\App\current", "target": r"..\site" },
            { "op": "files.line", "path": r"C:\App\current\css\..\..\through.txt", "line": "z" },
            { "op": "files.download", "src": format!("{}/f", serve("release\n")), "dest": "release.txt", "md5sum": md5_of_release },
            { "op": "files.get", "src": r"C:\App\tool.bin" },
        ]),
    );
    let before = snapshot(&world.sshd().drive());
    let plan = world
        .plan(&["--diff-private", "--stats"])
        .ok()
        .explains(Verb::Create.named(r"C:\New\Sub"))
        .says("+y=2");
    assert_eq!(snapshot(&world.sshd().drive()), before);
    assert!(plan.round_trips() <= 6, "{plan}");

    assert_eq!(world.converge(), ["changed"; 15].join(" "));
    for (name, content) in [
        ("C:/New/Sub/a.ini", "x=1\r\ny=2\r\n"),
        ("C:/App/hosts", "# BEGIN PLAN BLOCK\r\none\r\ntwo\r\n# END PLAN BLOCK\r\n"),
        ("C:/App/unix.conf", "a\nb\nc\n"),
        (&home("app.conf"), "host=host\r\n"),
        ("C:/App/locked.txt", "new"),
        (&awkward.replace('\\', "/"), "text"),
        ("C:/App/in the way", ""),
        ("C:/App/current/css/a [1].css", "style"),
        ("C:/App/through.txt", "z\r\n"),
        (&home("release.txt"), "release\n"),
        ("C:/precious/kept", "kept"),
    ] {
        assert_eq!(world.read(name), content, "{name}");
    }
    assert_eq!(fs::read(world.path("C:/App/wide.ini")).unwrap(), utf16("größe=2\r\n"));
    assert!(fs::read(world.project("downloads/host/C/App/tool.bin")).unwrap() == binary);
    assert!(!world.has("C:/site/stray") && world.mode("C:/App/locked.txt") == 0o444);
    let after = snapshot(&world.sshd().drive());
    let named = |start: &str| {
        after.iter().filter(|(path, _)| path.to_str().unwrap().contains(start)).count()
    };
    assert_eq!(
        [named("locked.txt.2"), named("in the way.2"), named(".plan-"), named("plan-apply")],
        [1, 2, 0, 0]
    );
    assert_eq!(fs::read_link(world.path("C:/App/current")).unwrap(), Path::new("../site"));
}

#[test]
fn what_cannot_work_there_says_so_while_planning() {
    let world = windows();
    world.add_to_project("twins/Readme", "").add_to_project("twins/README", "");
    world.add_to_project("odd/a:b", "").add_to_project("run.sh", "#!/bin/sh\ntrue\n");
    let sync = |src: &str| json!({ "op": "files.sync", "src": src, "dest": r"C:\s" });
    let long = format!(r"C:\{}", "n".repeat(300));
    let cases = [
        (put("/etc/motd", ""), "/etc/motd is not a full path on Windows"),
        (put(r"C:\a\nul", ""), r"C:\a\nul cannot exist on Windows"),
        (put(r"D:\a", ""), r"there is no drive or share D:\"),
        (put(r"folder\", ""), r"must name a file, but ends in `\`"),
        (json!({ "op": "files.file", "path": long, "present": false }), r"cannot read C:\nnn"),
        (
            json!({ "op": "files.link", "path": "l", "target": "gone" }),
            r"C:\Users\tester\gone does not exist",
        ),
        (sync("twins"), "which are one name on Windows"),
        (sync("odd"), "its name holds `:`"),
        (json!({ "op": "server.script", "src": "run.sh" }), "a script must be PowerShell"),
        (with(put("a", ""), "mode", "600"), "`mode` of files.put does not work on Windows"),
        (with(shell("1"), "_sudo", true), "sudo, su and doas do not work on Windows"),
        (
            json!({ "op": "server.hostname", "hostname": "a" }),
            "server.hostname does not work on Windows",
        ),
    ];
    let all: Vec<Value> = cases.iter().map(|(step, _)| failing(step.clone())).collect();
    // No pending command can bring apt, so this is a failure and not a conditional step.
    let apt = json!([shell("1"), { "op": "apt.packages", "packages": "git" }]);
    let host = |steps: Value| json!({ "steps": steps, "ssh_shell": "pwsh" });
    world.hosts(json!({ "a": host(all.into()), "c": host(apt), "b": host(json!([{ "fact": "server.users" }])) }));
    let run = world.plan(&[]).exits(1).says("apt.packages does not work on Windows");
    cases
        .iter()
        .fold(run, |run, (_, why)| run.says(why))
        .says("server.users does not work on Windows");
}

#[test]
fn a_sync_does_not_remove_a_name_that_differs_only_in_case() {
    let world = windows();
    world
        .add_to_project("site/index.html", "new")
        .write("C:/site/INDEX.HTML", "new")
        .write("C:/site/stray", "");
    steps(
        &world,
        json!([{ "op": "files.sync", "src": "site", "dest": r"C:\site", "delete": true, "exclude": "*.log" }]),
    );
    world
        .write("C:/site/APP.LOG", "")
        .plan(&[])
        .ok()
        .explains(Verb::Remove.named(r"C:\site\stray"))
        .never_says("INDEX")
        .never_says("APP");
}
