//! What the conformance deploys do not try: each language's own ways to join and to format.

use super::*;

fn script(entry: &'static str, source: &str) -> Script {
    Script::new(entry, source).with("plan.toml", "[secrets]\nt = { env = 'PLAN_UNSET' }\n")
}

/// Every step must have the same arguments, these.
#[track_caller]
fn assert_all_join(script: &Script, count: usize) {
    let plan = script.plan(&["--json", "--diff-private"]).ok().json();
    let steps = plan["steps"].as_array().unwrap();
    let content = json!({ "concat": ["1=", { "encoded": ["shell", { "secret": "t" }] }, "\n"] });
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| &step["args"]["content"])),
        vec![&content; count]
    );
}

#[test]
fn python_joins_with_plus_compose_and_template_strings() {
    let start =
        "from plan import compose, files, host\ns = host.secret('t')\nq = s.encoded('shell')\n";
    let joins = r#"
long = q
for _ in range(200):
    long += ""
for content in ["1=" + long + "\n", compose(b"1=", q, "\n"), t"{1}={s:shell}\n", t"{'1'!s}={t'{q}'}\n"]:
    files.put("f", content=content)
"#;
    assert_all_join(&script("deploy.py", &format!("{start}{joins}")), 4);
    for mistake in
        ["str(s)", "'%s' % s", "'{}'.format(s)", "f'{[s]}'", "f'{s!r}'", "compose(t'{s!s}')"]
    {
        let run = script("deploy.py", &format!("{start}{mistake}")).plan(&[]);
        run.exits(1).says("hint: join it to text").says("deploy.py:4");
    }
}

#[test]
fn typescript_joins_with_compose() {
    let start = "import { compose, files, host } from 'plan';\nconst s = host.secret('t');\n";
    let joins = r#"
const q = s.encoded("shell");
for (const content of [compose`${1}=${q}\n`, compose("1=", compose(q), "\n")]) files.put({ dest: "f", content });
"#;
    assert_all_join(&script("deploy.ts", &format!("{start}{joins}")), 2);
    for mistake in ["'a' + s", "[s, s].join()", "JSON.stringify({ s })", "s.toString()"] {
        let run = script("deploy.ts", &format!("{start}console.log({mistake});")).plan(&[]);
        run.exits(1).says("hint: join it to text").says("deploy.ts:3");
    }
}
