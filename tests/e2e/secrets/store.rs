//! `plan secret`, and its files against the `age` program.

use std::fs;

use rustix::process::Signal;

use super::*;
use crate::prompts::on_terminal;

#[track_caller]
fn run(world: &World, words: &[&str]) -> Run {
    Run::of(&mut secret_command(world, words))
}

fn decrypt(world: &World, key: &str) -> Run {
    let mut age = Command::new("age");
    Run::of(
        age.arg("--decrypt").arg("-i").arg(world.scratch(key)).arg(world.project("secrets.age")),
    )
}

fn plain_text(world: &World) -> String {
    decrypt(world, "home/.ssh/id_ed25519").ok().stdout
}

fn settings(world: &World) -> String {
    fs::read_to_string(world.project("plan.toml")).unwrap()
}

/// `script` has the file as `$1`.
fn editing(world: &World, script: &str) -> Command {
    fs::write(world.scratch("editor"), script).unwrap();
    let mut command = secret_command(world, &["edit"]);
    command.env("EDITOR", format!("sh {}", world.scratch("editor").display()));
    command
}

#[test]
fn what_is_set_or_generated_reaches_a_host() {
    let world = with_key(World::local());
    world.add_to_project(
        "plan.toml",
        "# Mine.\r\n[secrets]\r\nci = { env = 'PLAN_UNSET' } # why\r\n",
    );
    set(&world, &["line"], "hunter2\n").ok().says("Set `line` in secrets.age, for 1 recipient.");
    set(&world, &["binary"], b"\xff\0\n").ok();
    run(&world, &["generate", "random", "--length", "40"]).ok();
    run(&world, &["generate", "random"]).exits(2).says("has a value already");
    for typed in [
        &["set", "line", "hunter3"][..],
        &["set", "line=hunter3"],
        &["set", "line", "--value", "hunter3"],
        &["set", "line", "--value=hunter3"],
        &["set", "line", "--hunter3"],
    ] {
        run(&world, typed).exits(2).says("pipe it in").never_says("hunter3");
    }
    run(&world, &["generate", "set", "--length", "2"]).exits(2).never_says("pipe it in");
    set(&world, &["line"], "").exits(2).says("its value is empty");
    set(&world, &["ci"], "x").exits(2).says("from another source");
    assert!(
        settings(&world)
            .starts_with("# Mine.\r\n[secrets]\r\nci = { env = 'PLAN_UNSET' } # why\r\n")
    );

    world.steps(["line", "binary", "random"].map(|name| put(name, secret(name))).into()).converge();
    assert_eq!(fs::read(world.path("binary")).unwrap(), b"\xff\0\n");
    let random = world.read("random");
    assert!(random.len() == 40 && random.chars().all(|c| c.is_ascii_alphanumeric()));
    assert_eq!(
        plain_text(&world),
        format!(
            "format = 1\n\n[secrets]\nline = \"hunter2\"\nbinary = {{ base64 = \"/wAK\" }}\nrandom = \"{random}\"\n"
        )
    );
    run(&world, &["generate", "random", "--force"]).ok();
    assert_eq!(world.verdicts(), "unchanged unchanged change");

    run(&world, &["remove", "binary"]).ok();
    run(&world, &["remove", "binary"]).exits(2).says("defines no secret");
    assert!(!plain_text(&world).contains("binary"));
    assert_eq!(
        run(&world, &["list"]).ok().stdout,
        "ci      env      PLAN_UNSET\nline    file     secrets.age\nrandom  file     secrets.age\n"
    );
    let listed = run(&world, &["list", "--check", "--json"]).exits(1).never_says("hunter2").json();
    assert_eq!(["ci", "line"].map(|name| &listed["secrets"][name]["available"]), [false, true]);
}

#[test]
fn recipients_come_and_go() {
    let world = with_key(World::local());
    make_key(&world.scratch("rsa"), &["-t", "rsa", "-b", "2048"]);
    Run::of(Command::new("age-keygen").arg("-o").arg(world.scratch("age"))).ok();
    let public =
        Run::of(Command::new("age-keygen").arg("-y").arg(world.scratch("age"))).ok().stdout;
    let check = |key: &str| {
        Run::of(
            secret_command(&world, &["list", "--check"]).env("PLAN_IDENTITY", world.scratch(key)),
        )
    };
    set(&world, &["token"], "hunter2").ok();
    let alone = settings(&world);
    check("rsa").exits(1).says("no key of yours opens");
    run(&world, &["rekey", "-r", "../rsa"]).exits(2).says("rsa:1").never_says("PRIVATE");
    for _ in 0..2 {
        run(&world, &["rekey", "-r", "../rsa.pub", "-r", &public]).ok().says("3 recipients");
    }
    for key in ["rsa", "age"] {
        check(key).ok();
        decrypt(&world, key).ok().says("hunter2");
    }
    world.add_to_project("plan.toml", alone);
    run(&world, &["rekey"]).ok();
    decrypt(&world, "age").exits(1);
    world.add_to_project("plan.toml", "");
    run(&world, &["rekey"]).exits(2).says("lists no recipients");
    run(&world, &["rekey", "-r", &public]).ok().says("2 recipients");
    world.add_to_project(
        "plan.toml",
        format!("secret_files.'secrets.age'.recipients = [{:?}]", public.trim()),
    );
    run(&world, &["rekey"]).ok().says("no key of yours can open secrets.age now");
}

#[test]
fn a_file_from_age_is_read_and_a_bad_one_is_left_alone() {
    let world = with_key(World::local());
    world.add_to_project("plan.toml", "[secrets]\ntoken = { file = 'secrets.age' }\n");
    let encrypt = |text: &str, flags: &[&str]| {
        let mut age = Command::new("age");
        age.current_dir(world.project("")).args(["-R", "../home/.ssh/id_ed25519.pub"]);
        Run::fed(age.args(["-o", "secrets.age"]).args(flags), text.as_bytes()).ok();
    };
    let (check, good) = (|| run(&world, &["list", "--check"]), "format = 1\nsecrets.token = 'a'");
    encrypt(good, &[]);
    check().ok();
    encrypt("format = 1\n[secrets]\ntoken = hunter2\n", &[]);
    check().exits(1).says("secrets.age:3:9").never_says("hunter2");
    encrypt("format = 2", &[]);
    check().exits(1).says("this file has format 2");
    encrypt(good, &["--armor"]);
    let armoured = fs::read_to_string(world.project("secrets.age")).unwrap();
    world.add_to_project("secrets.age", format!("\u{feff}{}", armoured.replace('\n', "\r\n")));
    check().ok();
    let cut = &armoured[..armoured.len() - 60];
    world.add_to_project("secrets.age", cut);
    set(&world, &["token"], "b").exits(2).says("is damaged");
    assert_eq!(fs::read_to_string(world.project("secrets.age")).unwrap(), cut);
}

#[test]
fn an_edit_leaves_no_plain_text_however_it_ends() {
    let world = with_key(World::local());
    let is_tidy = || fs::read_dir(world.scratch("lock")).unwrap().next().is_none();
    set(&world, &["old"], "hunter2").ok();
    let script =
        "stat -c %a \"${1%/*}\"; cp \"$1\" \"$1.swp\"; sed -i 's/^old/# Why.\\nnew/' \"$1\"";
    assert_eq!(Run::of(&mut editing(&world, script)).ok().stdout, "700\n");
    assert!(plain_text(&world).ends_with("# Why.\nnew = \"hunter2\"\n"));
    assert_eq!(run(&world, &["list"]).ok().stdout, "new  file     secrets.age\n");

    let before = fs::read(world.project("secrets.age")).unwrap();
    Run::of(&mut editing(&world, "true")).ok().says("Nothing was changed");
    Run::of(&mut editing(&world, "echo 'a = \"b\"' >> \"$1\"; false")).exits(2);
    let broken = Run::of(&mut editing(&world, "echo 'a = hunter3' >> \"$1\""));
    broken.exits(2).says("secrets.age:6:5").never_says("hunter");
    assert!(is_tidy());

    let waits = "echo editing >&2; while [ -e \"$1\" ]; do sleep 0.1; done";
    let mut killed = Running::start(&mut editing(&world, waits));
    killed.wait_for("editing");
    assert!(!is_tidy());
    killed.signal(Signal::KILL);
    eventually("the plain text is removed", is_tidy);
    killed.wait();
    assert_eq!(fs::read(world.project("secrets.age")).unwrap(), before);
}

/// The Mac's three tools are stand-ins here, and its disk in memory is a tmpfs.
#[test]
#[ignore = "needs root, as full test hosts do"]
fn where_no_folder_is_in_memory_an_edit_makes_a_disk_there_or_warns() {
    let world = with_key(World::local());
    set(&world, &["old"], "hunter2").ok();
    let edit = |tools: &str| {
        let plan = editing(&world, "stat -f -c %T \"$1\"");
        let script = format!("mount -t tmpfs -o ro none /dev/shm; {tools}\nexec \"$@\"");
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-ec", &script, "sh"]).arg(plan.get_program());
        command.args(plan.get_args()).current_dir(world.project(""));
        command.envs(plan.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("TMPDIR", world.scratch("lock")).env_remove("XDG_RUNTIME_DIR");
        Run::of(command.env_remove("VISUAL")).ok()
    };
    edit("").says("the plain text is on disk");
    let tools = r#"bin=$TMPDIR/../mac; mkdir "$bin"
        echo '[ $1 = attach ] && printf "/dev/disk9   \t\n" || { [ $3 = /dev/disk9 ] && umount $TMPDIR/*; }' > "$bin/hdiutil"
        echo '[ "$3" = /dev/disk9 ]' > "$bin/newfs_hfs"
        echo "exec $(command -v mount)"' -t tmpfs "$5" "$6"' > "$bin/mount"
        chmod +x "$bin"/*; PATH=$bin:$PATH"#;
    assert_eq!(edit(tools).never_says("on disk").stdout, "tmpfs\n");
    assert!(fs::read_dir(world.scratch("lock")).unwrap().next().is_none());
}

#[test]
fn changes_at_the_same_time_are_all_kept() {
    let world = with_key(World::local());
    let names = ["a", "b", "c", "d"];
    let running =
        names.map(|name| Running::start(&mut secret_command(&world, &["generate", name])));
    running.into_iter().for_each(|running| drop(running.wait().ok()));
    assert_eq!(run(&world, &["list", "--check"]).ok().stdout.lines().count(), names.len());
}

#[test]
fn a_value_and_a_passphrase_are_typed_unseen() {
    let world = World::local();
    make_key(&world.scratch("home/.ssh/id_ed25519"), &["-t", "ed25519", "-a1", "-N", "sesame"]);
    let typing = [("Value of token: ", "hunter2\n"), ("Again: ", "hunter2\n")];
    let (exit, screen) = on_terminal(&secret_command(&world, &["set", "token"]), &typing);
    assert_eq!((exit, screen.contains("hunter2")), (Some(0), false), "{screen}");
    let host = |name: &str| json!({ "steps": [put(name, secret("token"))] });
    world.hosts(json!({ "a": host("a"), "b": host("b") }));
    world.plan(&[]).exits(1).says("has a passphrase, and there is no terminal");
    for (typed, code) in [("wrong\n", 1), ("\x03", 1), ("sesame\n", 0)] {
        let apply = world.deploy_command(&["apply", "--yes"], &[]);
        let (exit, screen) = on_terminal(&apply, &[("Passphrase for", typed)]);
        let asked = screen.matches("Passphrase for").count();
        assert_eq!((exit, asked, screen.contains("sesame")), (Some(code), 1, false), "{screen}");
    }
    assert_eq!(world.read("b"), "hunter2");
}

#[test]
fn no_spelling_of_the_file_and_no_new_recipient_locks_anyone_out() {
    let world = with_key(World::local());
    let [second, third] = ["second", "third"].map(|name| world.scratch(name));
    [&second, &third].into_iter().for_each(|key| make_key(key, &["-t", "ed25519"]));
    set(&world, &["a", "-r", "../second.pub"], "one").ok().says("for 2 recipients");
    let whole = world.project("secrets.age");
    set(&world, &["b", "--file", whole.to_str().unwrap(), "-r", "../third.pub"], "two")
        .ok()
        .says("for 3 recipients");
    let settings = fs::read_to_string(world.project("plan.toml")).unwrap();
    world.add_to_project("plan.toml", settings.replace("file = \"secrets", "file = \"./secrets"));
    set(&world, &["a"], "three").ok().says("for 3 recipients");
    Run::of(&mut secret_command(&world, &["rekey"])).ok();
    for key in [world.scratch("home/.ssh/id_ed25519"), second, third] {
        Run::of(secret_command(&world, &["list", "--check"]).env("PLAN_IDENTITY", key)).ok();
    }
}
