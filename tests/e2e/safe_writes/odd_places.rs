//! Files where a draft and a rename are not enough, and servers that do not simply answer.

use std::io::{BufRead, BufReader, Write};

use super::*;

#[test]
#[ignore = "needs root, as full test hosts do"]
fn an_immutable_file_is_refused_by_the_plan_unless_a_step_may_free_it() {
    let world = World::local();
    world.write("d/x", "");
    let script = r#"mount -t tmpfs none d; echo old > d/f; chattr +i d/f; "$@""#;
    let file = |more| with(json!({ "op": "files.file", "path": "d/f" }), more);
    for step in
        [put("d/f", "new"), file(json!({ "mode": "600" })), file(json!({ "present": false }))]
    {
        with_mounts(world.steps(json!([step])), &[], script).exits(1).says("d/f is immutable");
    }
    with_mounts(world.steps(json!([put("d/f", "old\n")])), &[], script).ok().says("No changes.");
    world.steps(json!([{ "op": "server.shell", "commands": "chattr -i d/f" }, put("d/f", "new")]));
    with_mounts(&world, APPLY, &format!("{script}; echo left: $(cat d/f)")).says("left: new");
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn a_file_of_the_kernel_is_refused_by_the_plan() {
    let world = World::local();
    for path in ["/sys/kernel/uevent_seqnum", "/proc/sys/kernel/ostype"] {
        world.steps(json!([put(path, "1")])).plan(&[]).exits(1).says("is a setting of the kernel");
    }
}

#[test]
#[ignore = "needs root, and FUSE"]
fn a_filesystem_that_refuses_chmod_takes_files_that_ask_for_no_mode() {
    let script = r#"bindfs --chmod-deny --create-with-perms=a=,u=rwD,g=rD real fixed
trap 'umount fixed' EXIT; "$@""#;
    let world = World::local();
    world.write("real/old", "old").chmod("real/old", 0o640);
    std::fs::create_dir(world.path("fixed")).unwrap();
    world.steps(json!([put("fixed/d/new", "new"), put("fixed/old", "new")]));
    with_mounts(&world, APPLY, script).ok();
    with_mounts(&world, &[], script).ok().says("No changes.");
    assert_eq!([world.read("real/d/new"), world.read("real/old")], ["new", "new"]);
    world.steps(json!([with(put("fixed/secret", "x"), json!({ "mode": "600" }))]));
    with_mounts(&world, APPLY, script).exits(1).says("not permitted");
    assert_eq!(names(&world, "real"), ["d", "old"]);
}

#[test]
fn a_file_that_keeps_growing_is_fetched() {
    let world = World::local();
    let log = world.write("log", "first\n").path("log");
    world.wrap_tool("cat", &format!("echo more >> {log:?}; exec $real \"$@\""));
    world.steps(json!([{ "op": "files.get", "src": "log" }])).apply(&[]).ok();
    let got = std::fs::read_to_string(world.project("downloads/@local/log")).unwrap();
    assert!(got.starts_with("first\nmore\n"), "{got}");
}

/// Answers with the path that it was asked for, but with only half of it for `/short`.
fn echo_server() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = request[0].split(' ').nth(1).unwrap();
            let length = path.len() * if path == "/short" { 2 } else { 1 };
            let _ = write!(
                client,
                "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{path}"
            );
        }
    });
    format!("http://{address}")
}

#[test]
fn a_url_may_hold_any_text_and_a_download_that_is_cut_short_fails() {
    let url = echo_server();
    let download = |path: &str| json!([{ "op": "files.download", "src": format!("{url}{path}"), "dest": "f", "force": true }]);
    for world in World::on_each_flavour() {
        world.steps(download("/a b/\u{e9}%2F~?c=d e")).apply(&[]).ok();
        assert_eq!(world.read("f"), "/a%20b/%C3%A9%2F~?c=d%20e");
        world.write("f", "old").steps(download("/short")).apply(&[]).exits(1);
        assert_eq!((names(&world, ""), world.read("f")), (vec!["f".into()], "old".into()));
    }
}

#[test]
#[ignore = "needs root, and FUSE"]
fn a_file_that_the_host_spells_in_another_case_is_no_stray() {
    let world = World::local();
    world.add_to_project("tree/README", "kept").write("exact/readme", "kept");
    let sync = |dest| json!({ "op": "files.sync", "src": "tree", "dest": dest, "delete": true, "mode": "777" });
    world.steps(json!([sync("folded"), sync("exact")]));
    let script = r#"truncate -s 4M disk; mkntfs -FQq disk 2>/dev/null; mkdir folded; lowntfs-3g -o ignore_case disk folded
trap 'umount folded' EXIT; printf kept > folded/readme; touch folded/stray; "$@"; echo left: $(ls folded; ls exact)."#;
    with_mounts(&world, APPLY, script).ok().says("left: readme README.");
}
