//! Reading an archive where it is, with whichever tools are there.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use plan_test_hosts::Lab;

use super::*;

/// Names and targets that no listing by `tar -t` could tell apart, and enough files for perl.
const AWKWARD: &str = r#"mkdir in; cd in; long=$(printf 'long%.0s' $(seq 40)); mkdir -p "$long/$long"
    for n in $(seq 12); do head -c $((n * n * 700)) /dev/urandom > "$long/$long/$n"; done
    : > empty; echo 1 > 'a -> b'; echo 2 > 'x link to y'; echo 3 > "$(printf 'new\nline')"; echo 4 > '-[*]é'
    ln -s "$long/$long/1" 'c -> d'; ln -s 'a -> b' link; touch -d @1000000000 empty; cd .."#;

fn names(world: &World, folder: &str) -> Vec<String> {
    snapshot(&world.path(folder)).into_keys().map(|path| path.display().to_string()).collect()
}

#[test]
fn any_name_arrives_from_any_format() {
    for world in World::on_each_flavour() {
        let pack = "tar -C in -czf gnu.tgz .; tar -C in --format=pax -cf pax.tar .
            cd in; zip -qry ../z.zip .; zip -qry0 -fz ../z64.zip .; cd ..
            cp z.zip '[z].zip'; cp gnu.tgz misnamed.zip; cp z.zip app.war";
        shell(&world.path(""), &format!("{AWKWARD}; {pack}"));
        let archives = ["gnu.tgz", "pax.tar", "z.zip", "[z].zip", "misnamed.zip", "app.war"];
        let steps = archives.map(|name| unarchive(world.path(name), &format!("out/{name}")));
        world.steps(json!(steps)).converge();
        for name in archives {
            let out = world.path("out").join(name);
            assert!(snapshot(&out) == snapshot(&world.path("in")), "{name}");
            assert_eq!(out.join("empty").metadata().unwrap().mtime(), 1_000_000_000, "{name}");
        }
    }
}

#[test]
fn a_zip_may_have_a_long_directory_a_program_before_it_or_a_name_twice() {
    let world = World::local();
    let pack = "mkdir in; cd in; ln -s target a-link; for n in $(seq 300); do echo $n > $(printf '%0250d' $n); done
        zip -qy ../long.zip a-link 0*; zip -qy -fz ../z64.zip a-link 0*; cd ..
        { echo '#!/bin/sh'; cat long.zip; } > program.zip
        echo old > one; echo new > two; echo x > end; zip -qX0 twice.zip one two end; sed -i s/two/one/g twice.zip";
    shell(&world.path(""), pack);
    let archives = ["long.zip", "z64.zip", "program.zip", "twice.zip"];
    world
        .steps(json!(archives.map(|it| unarchive(world.path(it), &format!("out/{it}")))))
        .converge();
    for name in &archives[..3] {
        assert!(snapshot(&world.path("out").join(name)) == snapshot(&world.path("in")), "{name}");
    }
    assert_eq!(
        ["one", "end"].map(|it| world.read(format!("out/twice.zip/{it}"))),
        ["new\n", "x\n"]
    );
}

#[test]
fn a_sparse_file_arrives_whole_from_either_place_or_is_refused() {
    let pack = "mkdir in; cd in; for n in $(seq 60); do echo $n | dd of=holes bs=16k seek=$n 2>/dev/null; done
        truncate -s 2M holes; echo z > last; tar -Scf ../gnu holes last
        for n in 0.0 0.1 1.0; do tar --sparse-version=$n --format=pax -cf ../$n holes last; done";
    let [gnu, busybox] = World::on_each_flavour();
    shell(&gnu.project(""), pack);
    for name in ["gnu", "0.0", "0.1", "1.0"] {
        let outs = ["here", "there"].map(|place| format!("{place}/{name}"));
        let on_host = unarchive(gnu.project(name), &outs[1]);
        gnu.steps(json!([unarchive(name, &outs[0]), on_host])).converge();
        assert!(
            outs.iter().all(|out| snapshot(&gnu.path(out)) == snapshot(&gnu.project("in"))),
            "{name}"
        );
        busybox.steps(json!([on_host])).plan(&[]).exits(1).says("cannot read a sparse file");
    }
}

#[test]
fn a_host_may_lack_base64_and_gnu_s_flags_for_dd() {
    let world = World::local();
    shell(&world.path(""), "mkdir in; seq 999 > in/a; echo b > in/b; tar -C in -czf a.tgz .");
    world.wrap_tool("base64", "exit 127");
    world.wrap_tool("dd", r#"case $* in *iflag*) exit 1 ;; esac; exec $real "$@""#);
    world.steps(json!([unarchive(world.path("a.tgz"), "out")])).converge();
    assert_eq!(snapshot(&world.path("out")), snapshot(&world.path("in")));
}

#[test]
fn perl_may_lack_its_module_for_digests() {
    let world = World::local();
    let pack = "mkdir in; for n in $(seq 0 120); do seq $((n * n * 2)) > in/$n; done; tar -C in -cf a.tar .";
    shell(&world.write("lib/Digest/SHA.pm", "die").path(""), pack);
    world.wrap_tool("perl", &format!("exec $real -I '{}' \"$@\"", world.path("lib").display()));
    world.steps(json!([unarchive(world.path("a.tar"), "out")])).converge();
    assert!(snapshot(&world.path("out")) == snapshot(&world.path("in")));
}

#[test]
fn content_does_not_travel_and_planning_writes_nothing() {
    let world = World::local();
    shell(&world.path(""), "head -c 3000000 /dev/urandom > big; tar -czf a.tgz big");
    let (before, log) = (snapshot(&world.path("")), world.scratch("sent"));
    // All that the host's shell prints passes through this.
    world.wrap_tool("sh", &format!("$real \"$@\" | tee -a '{}'", log.display()));
    world
        .steps(json!([unarchive(world.path("a.tgz"), "out")]))
        .plan(&["--diff"])
        .ok()
        .says("out/big");
    assert!(snapshot(&world.path("")) == before);
    world.converge();
    assert!((1..100_000).contains(&log.metadata().unwrap().len()));
}

#[test]
fn an_archive_that_changes_after_the_plan_is_drift() {
    let world = World::local();
    shell(&world.path(""), "echo 1 > f; tar -cf a.tar f");
    let saved = world.scratch("saved").display().to_string();
    world.steps(json!([unarchive(world.path("a.tar"), "out")])).plan(&["--out", &saved]).ok();
    shell(&world.path(""), "echo 2 > f; tar -cf a.tar f");
    world.run(&["apply", "--yes", &saved]).exits(1).says("a.tar");
    assert!(!world.has("out"));
}

#[test]
fn a_failure_names_its_file_and_leaves_nothing_behind() {
    let world = World::local();
    shell(&world.write("out/theirs", "").path(""), "echo 1 > f; ln -s f g; tar -cf a.tar f g");
    world.wrap_tool("ln", "echo 'no links today' >&2; exit 1");
    let run = world.steps(json!([unarchive(world.path("a.tar"), "out")])).apply(&[]).exits(1);
    run.says(&format!("cannot link {}", world.path("out/g").display())).says("no links today");
    assert_eq!(names(&world, "out"), ["f", "theirs"]);
}

#[test]
fn an_archive_that_a_step_brings_is_unpacked_without_surprises() {
    let world = World::local();
    shell(&world.project(""), "echo 1 > f; tar -cf a.tar f");
    world.steps(json!([
        { "op": "files.put", "src": "a.tar", "dest": "a.tar" },
        unarchive(world.path("a.tar"), "out"),
        { "op": "files.line", "path": "out/f", "line": "2" },
    ]));
    assert_eq!(world.verdicts(), "change change conditional");
    world.apply(&[]).ok().never_says("warning").never_says("did not show");
    assert_eq!(
        (world.read("out/f").as_str(), world.verdicts().as_str()),
        ("1\n2\n", "unchanged unchanged unchanged")
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn bsdtar_alone_will_do_and_so_will_a_user_who_is_not_root() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let setup = format!(
        "set -e; apt-get -q update; apt-get -qy install libarchive-tools; cd /srv; {AWKWARD}
        truncate -s 1M in/holes; echo end >> in/holes; chmod 555 in/long*
        bsdtar -C in -cJf a.txz .; bsdtar -C in -acf a.zip .; bsdtar -C in -czf a.tgz .
        rm -f /usr/bin/unzip /usr/bin/xz /usr/bin/perl; ln -sf bsdtar /usr/bin/tar"
    );
    let done = host.run(&setup);
    assert!(done.status.success(), "{done:?}");
    let kinds = ["txz", "zip", "tgz"];
    let step = |kind| unarchive(format!("/srv/a.{kind}"), &format!("/home/plain/{kind}"));
    world
        .steps(json!(kinds.map(|kind| with(step(kind), json!({ "_sudo_user": "plain" })))))
        .converge();
    for kind in kinds {
        let out = format!("/home/plain/{kind}");
        let same =
            host.run(&format!("diff -r --no-dereference /srv/in {out} && stat -c %a {out}/long*"));
        assert_eq!(same.stdout, b"555\n", "{kind}: {same:?}");
    }
}
