//! What a failing `validate` may quote.

use super::*;

const QUOTES_ALL: &str = "cat %s f; cut -c 4-9 %s >&2; echo 'syntax error near line 2' >&2; exit 1";

#[test]
fn it_quotes_neither_an_old_secret_nor_a_private_file() {
    for step in [
        line("f", with_token("new=")),
        put("f", with_token("new=")),
        line("f", "new=PWFRESH"),
        with(line("f", with_token("new=")), "_show_diff", true),
    ] {
        let world = open_world();
        world.write("f", "pw=PWSTALE-2!\n").chmod("f", 0o600);
        world.steps(json!([with(step, "validate", QUOTES_ALL)]));
        let run = world.apply(&["-v"]).exits(1).says("stderr: ").says("its words are hidden");
        let (_, said) = run.stderr.split_once("  stdout: ").unwrap();
        assert!(said.contains("syntax error near line 2"), "{run}");
        assert!(!["PW", "STALE", "-2", "VALUE"].iter().any(|part| said.contains(part)), "{run}");
    }
}

#[test]
fn it_quotes_a_public_file_and_one_that_is_fit_for_review() {
    for (mode, show_diff) in [(0o644, false), (0o440, true)] {
        let world = open_world();
        world.write("f", "root ALL\n").chmod("f", mode);
        let step = with(line("f", "ann ALL"), "_show_diff", show_diff);
        world.steps(json!([with(step, "validate", QUOTES_ALL)]));
        world.apply(&[]).exits(1).says("stdout: root ALL").never_says("hidden");
    }
}
