//! What a run looks like on a terminal, and in a pipe.

use std::process::{Command, Stdio};

use crate::prompts::on_terminal;
use crate::support::*;

/// What stays on a terminal of this width, with the escapes still in it.
fn screen(world: &World, columns: u32, words: &[&str], no_color: &str) -> String {
    let plan = world.deploy_command(words, &[]);
    let mut sized = Command::new("sh");
    sized.args(["-c", &format!("stty cols {columns} rows 24; exec \"$@\" 2>/dev/null"), "sh"]);
    sized.arg(plan.get_program()).args(plan.get_args()).current_dir(world.path(""));
    sized.envs(plan.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let (code, screen) = on_terminal(sized.env("TERM", "xterm").env("NO_COLOR", no_color), &[]);
    assert_eq!(code, Some(0), "{screen}");
    screen.replace('\r', "")
}

#[test]
fn tables_fit_the_width_and_lose_no_word_of_a_name() {
    let world = World::local();
    let name = "Give every host of the fleet the configuration that it needs, however long that takes to say";
    let steps = json!({ "steps": [{ "op": "server.shell", "commands": "true", "_name": name }] });
    world.hosts(json!({ "frontend-1.eu-west.example": steps, "frontend-2.eu-west.example": steps, "idle": { "steps": [] } }));
    for words in [&[][..], &["apply", "--yes"]] {
        let narrow = screen(&world, 80, words, "1");
        assert!(
            narrow.lines().all(|line| line.len() <= 80) && !narrow.contains('\x1b'),
            "{narrow}"
        );
        assert!(narrow.contains("frontend-2.eu-west"), "{narrow}");
        assert!(name.split(' ').all(|word| narrow.contains(word)), "{narrow}");
    }
    let wide = screen(&world, 200, &[], "");
    assert!(
        wide.contains("2 (frontend-1.eu-west.example, frontend-2.eu-west.example)")
            && wide.contains("\x1b[1m"),
        "{wide}"
    );
    world.plan(&[]).ok().says(name);
}

#[test]
fn progress_counts_the_pending_steps_once_however_many_hosts_have_them() {
    let world = World::local();
    let steps = json!({ "steps": [
        { "op": "files.file", "path": "gone", "present": false },
        { "op": "server.shell", "commands": "true" },
        { "op": "server.shell", "commands": "sleep 1" },
    ] });
    world.hosts(json!({ "a": steps, "b": steps, "c": steps }));
    let mut apply = world.deploy_command(&["apply", "--yes"], &[]);
    let (code, screen) = on_terminal(apply.env("TERM", "xterm"), &[]);
    assert_eq!(code, Some(0), "{screen}");
    assert!(screen.contains("applying 1/2 steps on 3 hosts"), "{screen}");
}

#[test]
fn verbose_shows_output_while_the_command_still_runs_and_masks_secrets() {
    let world = World::local();
    let command = r#"echo out; printf 'is %.4s' "$T"; sleep 0.1; echo "${T#????}"; printf '\033[2J\n' >&2
        until [ -e go ]; do sleep 0.05; done; printf last"#;
    world.steps(json!([{ "op": "server.shell", "commands": command, "_name": "Talk", "_env": { "T": { "@secret": "t" } } }]));
    world.add_to_project("plan.toml", "[secrets]\nt = { env = 'T' }");
    let mut running = Running::start(
        world.deploy_command(&["apply", "--yes", "-v"], &[]).env("T", "canary-value"),
    );
    running.wait_for("@local | is [secret t]\n");
    world.write("go", "");
    running.wait().ok().says("@local | out\n").says("@local | last\n").never_says("cana");
    Run::of(world.deploy_command(&["apply", "--yes"], &[]).env("T", "canary-value"))
        .ok()
        .never_says("@local |");
}

#[test]
fn results_that_cannot_be_written_are_a_failure_once_a_host_was_changed() {
    let world = World::local();
    world.steps(json!([{ "op": "server.shell", "commands": "touch ran" }]));
    let mut exec = world.command();
    exec.args(["exec", "-i", "@local", "touch ran"]);
    let apply = |flags| world.deploy_command(&["apply", "--yes"], flags);
    for (mut command, status) in [(apply(&[]), 2), (apply(&["--json"]), 1), (exec, 1)] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let output = command.stdin(Stdio::null()).stdout(full).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
        assert_eq!(output.status.code(), Some(status));
        assert_eq!(std::fs::remove_file(world.path("ran")).is_ok(), status == 1);
    }
}

#[test]
fn a_closed_pipe_is_no_crash_and_does_not_stop_an_apply() {
    let world = World::local();
    world.steps(json!([{ "op": "server.shell", "commands": "echo said; touch ran" }]));
    for words in [&[][..], &["apply", "--yes", "-v"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = world.deploy_command(words, &[]);
        command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(0));
    }
    assert!(world.has("ran"));
}
