//! Whole files: put, template, link, download, get, and the facts.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::{fs, net};

use plan_core::Digest;
use plan_test_hosts::{Sshd, SshdOptions};

use crate::support::*;

#[test]
fn any_name_and_any_bytes_arrive() {
    let names: [&[u8]; 6] = [
        b"-rf",
        b"a\nb\n",
        b"$(touch x) `y` 'q' \"d\" *",
        b"\xff\xfe\\n",
        b"stat: x|y",
        &[b'n'; 255],
    ];
    let content = |length: usize| {
        (0..length).map(|index| (index * 31 + index / 256) as u8).collect::<Vec<u8>>()
    };
    for world in World::on_each_flavour() {
        for length in [0, 700, 40_000] {
            let put = |name: &&[u8]| json!({ "op": "files.put", "dest": bytes([name, &b"/"[..], name].concat()), "content": bytes(content(length)) });
            world.steps(names.iter().map(put).collect()).converge();
            for name in names.map(OsStr::from_bytes) {
                assert!(fs::read(world.path(name).join(name)).unwrap() == content(length));
            }
            assert_eq!(snapshot(&world.path("")).len(), 2 * names.len());
        }
    }
}

#[test]
fn a_rewrite_keeps_the_mode_the_link_and_extended_attributes() {
    let world = World::local();
    world.write("real", "old").chmod("real", 0o2750);
    symlink("real", world.path("alias")).unwrap();
    rustix::fs::setxattr(world.path("real"), "user.kept", b"yes", rustix::fs::XattrFlags::empty())
        .unwrap();
    world
        .steps(json!([{ "op": "files.put", "dest": "alias", "content": "new", "backup": true }]))
        .converge();
    let mut value = [0; 3];
    rustix::fs::getxattr(world.path("real"), "user.kept", &mut value[..]).unwrap();
    assert_eq!((world.read("real"), world.mode("real"), &value), ("new".into(), 0o2750, b"yes"));
    assert!(world.path("alias").is_symlink());
    assert_eq!(
        snapshot(&world.path("")).values().filter(|entry| entry.ends_with(" old")).count(),
        1
    );
}

#[test]
fn a_file_that_validate_rejects_leaves_the_old_one() {
    for world in World::on_each_flavour() {
        let put = |content: &str| json!([{ "op": "files.put", "dest": "a dir/f", "content": content, "validate": "grep good '%s' || { echo no good >&2; exit 1; }" }]);
        let before = snapshot(&world.write("a dir/f", "old").path(""));
        world
            .steps(put("bad"))
            .apply(&[])
            .exits(1)
            .says("`validate` rejected")
            .says("stderr: no good");
        assert_eq!(snapshot(&world.path("")), before);
        world.steps(put("good")).converge();
    }
}

#[test]
fn a_private_upload_that_fails_half_way_was_never_readable_and_leaves_nothing() {
    for flavour in Flavour::ALL {
        // A `cat` that notes the mode of what it writes to, on a host whose files end at 50 blocks.
        let noise = r#"umask 0; ulimit -f 50; mkdir -p bin
printf '#!/bin/sh\nstat -c %%a ~/d/.plan-* >> ~/modes 2>/dev/null; exec %s "$@"\n' "$(command -v cat)" > bin/cat; chmod +x bin/cat; PATH=$HOME/bin:$PATH"#;
        let world = World::over(Sshd::start_with(
            flavour,
            SshdOptions { noise: Some(noise.into()), ..SshdOptions::default() },
        ));
        world
            .add_to_project("key", "touch ran\n".repeat(50_000))
            .steps(json!([{ "op": "files.put", "src": "key", "dest": "d/", "mode": "600" }]));
        world.apply(&[]).exits(1).says("cannot write").says("d/key");
        assert_eq!(
            (world.read("modes"), snapshot(&world.path("d")).len(), world.has("ran")),
            ("600\n".into(), 0, false)
        );
    }
}

#[test]
fn a_project_file_that_changes_before_it_is_sent_is_not_sent() {
    let world = World::local();
    for (content, tamper) in
        [("a".repeat(50_000), "tr a b"), ("a".to_owned(), "tr a b"), ("aa".to_owned(), "head -c 1")]
    {
        let tamper = json!({ "op": "server.shell", "commands": format!("{tamper} < ../project/f > ../t; mv ../t ../project/f") });
        world
            .add_to_project("f", content)
            .steps(json!([tamper, { "op": "files.put", "src": "f", "dest": "f" }]));
        world.apply(&[]).exits(1).says("the plan was made");
        assert_eq!(snapshot(&world.path("")), [].into());
    }
}

#[test]
fn a_template_sees_its_variables_and_its_host() {
    let world = World::local();
    world.add_to_project("parts/item.j2", "{{ key | upper }}={{ value }};");
    world.add_to_project("t.j2", "{{ host.name }} {{ host.data.colour }} {% for key, value in pairs.items() %}{% include 'parts/item.j2' %}{% endfor %}\n");
    let steps = json!([{ "op": "files.template", "src": "t.j2", "dest": "t", "vars": { "pairs": { "z": "<&>", "a": true } } }]);
    world.hosts(json!({ "web": { "colour": "red", "steps": steps } })).converge();
    assert_eq!(world.read("t"), "web red Z=<&>;A=True;\n");
}

#[test]
fn force_moves_aside_what_is_in_the_way() {
    for world in World::on_each_flavour() {
        world
            .write("current/data", "precious")
            .steps(
                json!([{ "op": "files.link", "path": "current", "target": "v1", "force": true }]),
            )
            .converge();
        assert!(snapshot(&world.path("")).values().any(|entry| entry.ends_with("precious")));
        world
            .write("v1/x", "")
            .steps(json!([{ "op": "files.link", "path": "current", "target": "v2" }]))
            .plan(&[])
            .explains(Change::set("target", "v1", "v2"));
        world.converge();
        assert_eq!(
            (fs::read_link(world.path("current")).unwrap(), snapshot(&world.path("v1")).len()),
            ("v2".into(), 1)
        );
    }
}

/// Answers every request on loopback with `body`, and `/missing` with 404.
pub fn serve(body: &'static str) -> String {
    let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let request: Vec<String> = BufReader::new(&client)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let status = if request[0].contains("/missing") { "404 Not Found" } else { "200 OK" };
            let reply =
                format!("HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            // curl hangs up as soon as it has read a 404.
            let _ = client.write_all(reply.as_bytes());
        }
    });
    format!("http://{address}")
}

#[test]
fn a_download_is_checked_before_it_takes_its_place() {
    let url = serve("release\n");
    let download = |path: &str, key: &str, sum: &str| json!([{ "op": "files.download", "src": format!("{url}/{path}"), "dest": "f", key: sum }]);
    for world in World::on_each_flavour() {
        let before = snapshot(&world.write("f", "old").path(""));
        world
            .steps(download("a", "sha256sum", &"0".repeat(64)))
            .apply(&[])
            .exits(1)
            .says("its sha256sum is");
        world.steps(download("missing", "md5sum", &"0".repeat(32))).apply(&[]).exits(1).says("404");
        assert_eq!(snapshot(&world.path("")), before);
        assert_eq!(world.steps(download("a", "mode", "644")).verdicts(), "unchanged");
        world
            .steps(download(
                "a?b=[1]&c",
                "sha256sum",
                &Digest::of(b"release\n").to_string().to_uppercase(),
            ))
            .converge();
        assert_eq!(world.read("f"), "release\n");
        assert_eq!(
            world
                .write("f", "spoilt")
                .steps(download("a", "md5sum", "ad9235abb88576f2f435d1507b1a2866"))
                .converge(),
            "changed"
        );
    }
}

#[test]
fn get_writes_under_the_downloads_folder_only() {
    let world = World::ssh(Flavour::BusyBox);
    let content: Vec<u8> = (0..600_000u32).map(|index| (index % 251) as u8).collect();
    let steps = json!([{ "op": "files.get", "src": "logs/app" }, { "op": "files.get", "src": "logs/app", "dest": "copy" }]);
    world
        .write("logs/app", &content)
        .hosts(json!({ "../a/b": { "steps": steps, "ssh_hostname": "host" } }));
    world.plan(&[]).ok();
    assert!(!world.project("downloads").exists());
    world.converge();
    let folder = world.project("downloads/%2E.%2Fa%2Fb");
    assert!(
        fs::read(folder.join("logs/app")).unwrap() == content
            && snapshot(&folder)[&std::path::PathBuf::from("copy")].starts_with("file 600")
    );
    fs::remove_dir_all(folder.join("logs")).unwrap();
    symlink(world.scratch("home"), folder.join("logs")).unwrap();
    world.apply(&[]).exits(1).says("leads out of the downloads folder");
}

#[test]
fn facts_tell_of_paths_contents_and_hashes() {
    for world in World::on_each_flavour() {
        world.write("d/f", "text").chmod("d/f", 0o640).write("d/.sub/deep", b"\xff");
        symlink("d/f", world.path("l")).unwrap();
        let fact =
            |name: &str, path: &str| json!({ "fact": format!("files.{name}"), "path": path });
        let run = world.steps(json!([
            fact("stat", "l"), { "fact": "files.stat", "path": "l", "follow": true }, fact("stat", "d/f/below"),
            fact("contents", "l"), fact("contents", "d/.sub/deep"), fact("sha256", "l"),
            fact("entries", "d"), { "fact": "files.entries", "path": "d", "recursive": true },
        ])).plan(&[]).ok();
        let run = run
            .says(r#"("target", Text("d/f"))"#)
            .says(r#"("kind", Text("file")), ("mode", Text("640"))"#)
            .says("files.stat: Null");
        let run = run
            .says(r#"files.contents: Text("text")"#)
            .says("files.contents: Bytes([255])")
            .says(&Digest::of(b"text").to_string());
        run.says(r#"[Text(".sub"), Text("f")]"#)
            .says(r#"[Text(".sub"), Text(".sub/deep"), Text("f")]"#);
    }
}

#[test]
fn a_pipe_is_never_opened() {
    let world = World::local();
    rustix::fs::mkfifoat(rustix::fs::CWD, world.path("pipe"), rustix::fs::Mode::RWXU).unwrap();
    for step in [
        json!({ "op": "files.line", "path": "pipe", "line": "x" }),
        json!({ "op": "files.put", "dest": "pipe", "content": "x" }),
    ] {
        world.steps(json!([step])).plan(&[]).exits(1).says("is a special file, not a file");
    }
}
