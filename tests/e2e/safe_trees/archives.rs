use std::fs;

use super::*;

/// Makes `whole.tar` of the files a, b and c, and cuts it after the first into `head` and `tail`.
const PIECES: &str = "mkdir in; echo a > in/a; head -c 100000 /dev/urandom > in/b; echo c > in/c
    tar -C in -cf whole.tar a b c; head -c 1024 whole.tar > head; tail -c +1025 whole.tar > tail";
const COMPRESSORS: [&str; 4] = ["gzip", "bzip2", "xz", "zstd"];

fn world_with_pieces(flavour: Flavour) -> World {
    let world = World::local_on(flavour);
    shell(&world.project(""), PIECES);
    world
}

/// Runs `script` with a name for it to write to as `$out`.
fn pack(world: &World, name: &str, script: &str) -> String {
    shell(&world.project(""), &format!("out={name}; {script}"));
    name.to_owned()
}

fn in_two_parts(world: &World, tool: &str) -> String {
    pack(world, &format!("parts.{tool}"), &format!("{{ {tool} < head; {tool} < tail; }} > $out"))
}

fn flip(world: &World, name: &str, place: impl Fn(usize) -> usize) {
    let mut bytes = fs::read(world.project(name)).unwrap();
    let index = place(bytes.len());
    bytes[index] ^= 1;
    world.add_to_project(name, bytes);
}

/// Archives that a tool would unpack at least in part.
fn damaged(world: &World, tools: &[&str]) -> Vec<String> {
    let mut names = vec![pack(world, "cut.tar", "cp head $out")];
    for tool in tools {
        let whole = format!("{tool} < whole.tar");
        names.push(pack(world, &format!("first.{tool}"), &format!("{tool} < head > $out")));
        names.push(pack(world, &format!("short.{tool}"), &format!("{whole} | head -c -3 > $out")));
        let flipped = pack(world, &format!("flipped.{tool}"), &format!("{whole} > $out"));
        flip(world, &flipped, |length| length / 2);
        names.push(flipped);
    }
    for level in [0, 9] {
        let name = pack(world, &format!("{level}.zip"), &format!("zip -qj{level} $out in/*"));
        flip(world, &name, |length| length / 2);
        names.push(name);
    }
    names
}

#[track_caller]
fn assert_arrive(world: &World, sources: &[impl AsRef<Path>]) {
    let steps = (0..).zip(sources).map(|(number, src)| unarchive(src, &format!("out/{number}")));
    world.steps(steps.collect()).converge();
    for (number, src) in (0..).zip(sources) {
        let same = snapshot(&world.path(format!("out/{number}"))) == snapshot(&world.project("in"));
        assert!(same, "{}", src.as_ref().display());
    }
}

const CONCATENATE: &str = "{ tar -C in -cz a; tar -C in -cz b c; } > $out";

#[test]
fn every_part_of_a_project_s_archive_arrives() {
    let world = world_with_pieces(Flavour::Dash);
    let mut names: Vec<String> = COMPRESSORS.map(|tool| in_two_parts(&world, tool)).into();
    names.extend([
        pack(&world, "parallel.zst", "pzstd -q whole.tar -o $out"),
        pack(&world, "unchecked.zst", "zstd --no-check --long=27 < whole.tar > $out"),
        pack(&world, "padded.gz", "{ gzip < whole.tar; head -c 999 /dev/zero; } > $out"),
        pack(&world, "padded.tar", "{ cat whole.tar; head -c 999 /dev/zero; } > $out"),
        pack(&world, "two.tgz", CONCATENATE),
        pack(&world, "oldest.tar", "tar -C in --format=v7 -cf $out a b c"),
    ]);
    assert_arrive(&world, &names);
}

#[test]
fn a_damaged_archive_of_the_project_is_refused() {
    let world = world_with_pieces(Flavour::Dash);
    let mut names = damaged(&world, &COMPRESSORS);
    names.extend([
        pack(&world, "junk.zst", "{ zstd < whole.tar; echo junk; } > $out"),
        pack(
            &world,
            "blank.tar",
            "{ cat head; head -c 1024 /dev/zero; tail -c +1025 tail; } > $out",
        ),
    ]);
    for name in names {
        world.steps(json!([unarchive(&name, "out")])).plan(&[]).exits(1).says("cannot unpack");
    }
}

#[test]
fn a_name_in_a_zip_is_utf_8_even_without_the_flag() {
    let world = World::local();
    world.add_to_project("café", "").add_to_project("a.zip", "");
    pack(&world, "a.zip", "rm $out; zip -q $out caf*");
    let mut bytes = fs::read(world.project("a.zip")).unwrap();
    let directory = bytes.windows(4).position(|start| start == b"PK\x01\x02").unwrap();
    (bytes[7], bytes[directory + 9]) = (0, 0);
    world.add_to_project("a.zip", bytes).steps(json!([unarchive("a.zip", "out")])).converge();
    assert!(world.has("out/café"));
}

#[test]
fn every_part_of_an_archive_on_the_host_arrives() {
    for (flavour, tools) in [(Flavour::Dash, 4), (Flavour::BusyBox, 3)] {
        let world = world_with_pieces(flavour);
        let mut names: Vec<String> =
            COMPRESSORS[..tools].iter().map(|tool| in_two_parts(&world, tool)).collect();
        names.extend(["whole.tar".to_owned(), pack(&world, "a.zip", "zip -qj $out in/*")]);
        if flavour == Flavour::Dash {
            names.push(pack(&world, "parallel.tar.zst", "pzstd -q whole.tar -o $out"));
            names.push(pack(&world, "two.tgz", CONCATENATE));
        }
        assert_arrive(&world, &names.iter().map(|name| world.project(name)).collect::<Vec<_>>());
    }
}

#[test]
fn nothing_is_unpacked_from_a_damaged_archive_on_the_host() {
    for (flavour, tools) in [(Flavour::Dash, 4), (Flavour::BusyBox, 3)] {
        let world = world_with_pieces(flavour);
        for name in damaged(&world, &COMPRESSORS[..tools]) {
            let run = world.steps(json!([unarchive(world.project(&name), "out")])).plan(&[]);
            assert_eq!(run.code, Some(1), "{flavour:?} {name}: {run}");
            run.says("cannot read");
        }
        // One that an earlier step brings is checked when it is there.
        let put = json!({ "op": "files.put", "src": "flipped.gzip", "dest": "a.tgz" });
        let run =
            world.steps(json!([put, unarchive(world.path("a.tgz"), "out")])).apply(&["--json"]);
        assert_eq!(run.exits(1).results(), "changed failed");
        assert!(!world.has("out"));
    }
}
