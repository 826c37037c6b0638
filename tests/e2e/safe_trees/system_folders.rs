use std::sync::Arc;

use plan_test_hosts::{DefaultShell, Lab, Sshd};

use super::*;

fn directory(path: &str, more: Value) -> Value {
    with(json!({ "op": "files.directory", "path": path }), more)
}

fn remove(path: &str) -> Value {
    directory(path, json!({ "present": false }))
}

fn mirror(dest: &str) -> Value {
    with(sync("site", dest), json!({ "delete": true }))
}

#[test]
#[ignore = "needs full test hosts"]
fn no_step_is_aimed_at_a_system_folder_unconfirmed() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    assert!(
        host.run("mkdir /srv/app; ln -s /var/lib /srv/data; chown plain /mnt").status.success()
    );
    shell(&world.add_to_project("site/lib/a", "").project(""), "tar cf a.tar site");
    let (plain, force) =
        (|| json!({ "user": "plain" }), json!({ "force": true, "force_backup": false }));
    let pending = json!({ "op": "server.shell", "commands": "true" });
    for (step, folder) in [
        (mirror("/"), "/,"),
        (mirror("//etc/."), "/etc,"),
        (mirror("/srv/app/../.."), "/,"),
        (mirror("/srv/data/"), "/var/lib,"),
        (mirror("./"), "/root,"),
        (with(mirror("~/"), json!({ "_sudo_user": "plain" })), "/home/plain,"),
        (with(mirror("/home/"), json!({ "confirm": "/home/" })), "/home,"),
        (with(mirror("/"), json!({ "confirm": "/etc" })), "/,"),
        (with(remove("/var/lib/"), json!({ "_ignore_errors": true })), "/var/lib,"),
        (remove("/srv/missing/../../opt"), "/opt,"),
        (directory("/home/", json!({ "user": "unborn" })), "/home,"),
        (directory("/tmp/", json!({ "mode": "755" })), "/tmp,"),
        (directory("/etc/", json!({ "mode": "777" })), "/etc,"),
        (remove("/etc/sudoers.d/"), "/etc/sudoers.d,"),
        (directory("/usr", json!({ "mode": "700" })), "/usr,"),
        (directory("/var/", json!({ "user": "root", "recursive": true })), "/var,"),
        (with(sync("site", "/opt/"), plain()), "/opt,"),
        (sync("site", "/"), "/lib,"),
        (
            with(json!({ "op": "files.link", "path": "/etc/", "target": "x" }), force.clone()),
            "/etc,",
        ),
        (with(json!({ "op": "files.file", "path": "/var" }), force), "/var,"),
        (json!({ "op": "files.link", "path": "/bin/", "present": false }), "/bin,"),
        (with(json!({ "op": "git.repo", "src": "/x", "dest": "/srv/" }), plain()), "/srv,"),
        (json!({ "op": "server.user", "user": "plain", "home": "/mnt/", "uid": 4321 }), "/mnt,"),
    ] {
        world
            .steps(json!([pending, step]))
            .plan(&[])
            .exits(1)
            .says("refusing to")
            .says(&format!(" {folder}"));
    }
    let twin = with(mirror("/srv/app"), json!({ "confirm": "/srv/app" }));
    world.steps(json!([twin])).plan(&[]).exits(1).says("needs no `confirm`");

    world
        .steps(json!([
            mirror("/app"),
            directory("/app", json!({ "user": "plain", "recursive": true })),
            directory("/home/plain", json!({ "user": "plain", "mode": "700", "recursive": true })),
            directory("/mnt", json!({ "user": "root", "mode": "755" })),
            with(unarchive("a.tar", "/opt"), plain()),
            json!({ "op": "files.link", "path": "/srv/data", "present": false }),
            with(mirror("/srv/"), json!({ "confirm": "/srv" })),
        ]))
        .converge();
    assert!(host.run("test -f /srv/lib/a && test ! -e /srv/app").status.success());
    assert_eq!(host.run("stat -c %U /opt /opt/site").stdout, b"root\nplain\n");
}

#[test]
fn an_offline_plan_refuses_too() {
    let world = World::local();
    world.steps(json!([remove("/var/lib/")])).plan(&["--offline"]).exits(1).says("`confirm`");
    world.steps(json!([remove("/var/lib/app")])).plan(&["--offline"]).ok();
}

#[test]
fn windows_has_system_folders_of_its_own() {
    let world = World::over(Sshd::windows(DefaultShell::Cmd));
    world.add_to_project("site/a", "");
    let host = |step: Value| json!({ "steps": [step], "ansible_shell_type": "cmd" });
    let hosts = json!({ "host": host(remove(r"c:\program files\")) });
    world.hosts(hosts).plan(&[]).exits(1).says(r"refusing to remove or replace C:\program files,");
    world
        .hosts(json!({ "host": host(mirror(r"~\")) }))
        .plan(&[])
        .exits(1)
        .says(r"C:\Users\tester,");
    let drive = with(remove(r"c:\"), json!({ "confirm": r"C:\" }));
    world.hosts(json!({ "host": host(drive) })).plan(&[]).exits(1).says(r"refusing to remove C:\");
    let confirmed = with(mirror(r"C:\ProgramData\"), json!({ "confirm": r"C:\ProgramData" }));
    world.hosts(json!({ "host": host(confirmed) })).plan(&[]).ok();
}

#[test]
#[ignore = "needs full test hosts"]
fn handing_a_folder_over_leaves_its_mounts_alone() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let setup = "mkdir -p '/srv/app/[data]' /srv/shared; touch /srv/shared/theirs /srv/app/file
        mount --bind /srv/shared '/srv/app/[data]'";
    assert!(host.run(setup).status.success());
    let step = directory("/srv/app", json!({ "user": "plain", "recursive": true }));
    let left = Note::MountsLeft { paths: vec!["/srv/app/[data]".into()] };
    world.steps(json!([step])).plan(&[]).ok().explains(left);
    world.converge();
    let owners = host.run("stat -c %U /srv/app/file /srv/shared /srv/shared/theirs").stdout;
    assert_eq!(owners, b"plain\nroot\nroot\n");
}
