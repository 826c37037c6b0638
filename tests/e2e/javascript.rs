//! What is particular to TypeScript and JavaScript. `languages.rs` compares them with Rust, and
//! `python.rs` tests the cache that the interpreters share.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

const IMPORTS: &str = "import { any, files, host, log, now, project, scope, server } from 'plan';";

fn typescript(source: &str) -> Script {
    Script::new("deploy.ts", &format!("{IMPORTS}\n{source}\n"))
}

#[test]
fn modules_come_from_the_project_and_travel_with_a_build() {
    let entry = "#!/usr/bin/env plan\nimport { run } from '@/web';\nimport data from '../data.json';\n\
        import old from 'old';\nimport note from './note.txt' with { type: 'text' };\n\
        console.log(data.port, old(), note);\nrun();\nexport default 1;";
    let web = "import { files } from 'plan';\nimport { Name } from './names.js';\n\
        export const run = (): void => void files.directory({ path: Name.Folder });";
    let script = Script::new("deploys/site.js", entry)
        .with("jsconfig.json", r#"{ "compilerOptions": { "paths": { "@/*": ["./tasks/*"] } } }"#)
        .with("package.json", r#"{ "sideEffects": false }"#)
        .with("data.json", r#"{ "port": 80 }"#)
        .with("deploys/note.txt", "naïve")
        .with("tasks/web.ts", web)
        .with("tasks/names.ts", "\u{feff}export enum Name {\r\n Folder = '/srv/one' }")
        .with("node_modules/old/index.js", "module.exports = () => require('plan').host.name;");
    assert_eq!(script.prints(), ["80 web naïve"]);
    let (direct, built) = (script.plan(&[]).ok().says("/srv/one"), script.plan_built().ok());
    assert_eq!((direct.stdout, direct.stderr), (built.stdout, built.stderr));

    let edited = script.with("tasks/names.ts", "export enum Name { Folder = '/srv/two' }");
    edited.plan(&[]).ok().says("/srv/two").never_says("building");
}

#[test]
fn an_import_reaches_no_more_than_the_deploy_may() {
    for (path, message) in [
        ("../outside", "outside the project folder"),
        ("./link", "outside the project folder"),
        ("./.env", "hidden from deploys"),
    ] {
        let source = format!("import text from '{path}' with {{ type: 'text' }}; log.info(text);");
        let script = typescript(&source).with("../outside", "hunter2").with(".env", "hunter2");
        symlink("../outside", script.path("link")).unwrap();
        script.plan(&[]).exits(2).says(message).says("--> deploy.ts").never_says("hunter2");
    }
    let script = typescript("import '../shared';").with("../shared.ts", "console.log('shared');");
    let settings = "format = 1\n[project]\nallow = ['../shared.ts']\n";
    assert_eq!(script.with("plan.toml", settings).prints(), ["shared"]);
}

#[test]
fn what_does_not_bundle_is_explained_at_its_line() {
    for (source, message) in [
        ("const = 1;", "Expected identifier"),
        ("import './missing';", "Could not resolve \"./missing\""),
        ("import fs from 'node:fs'; fs.x;", "none of Node's modules"),
        (
            "import { filse } from 'plan'; filse;",
            "No matching export in \"plan\" for import \"filse\"",
        ),
    ] {
        typescript(source).plan(&[]).exits(2).says(message).says("--> deploy.ts:2\n");
    }
}

#[test]
fn an_exception_shows_each_of_the_users_lines() {
    let tasks = "interface Gone {\n  a: 1;\n}\nexport async function read() {\n  return JSON.parse('{');\n}";
    let script =
        typescript("import { read } from './tasks';\nconsole.log('before');\nawait read();")
            .with("tasks.ts", tasks);
    for run in [script.plan(&[]), script.plan_built()] {
        run.exits(1)
            .says("web: before")
            .says("SyntaxError: JSON.parse")
            .says("--> tasks.ts:5, on web\n  called from deploy.ts:4\n");
    }
}

#[test]
fn mistakes_are_explained_at_their_line() {
    for (source, message) in [
        ("files.directroy({ path: '/a' })", "directroy is not a function"),
        ("files.directory({ path: '/a', onwer: 'x' })", "the owner is set with `user`"),
        ("files.directory()", "needs the argument `path`"),
        ("files.directory('/a')", "files.directory takes an object, not `string`"),
        (
            "files.put({ dest: '/a', content: new Date() })",
            "`content` of files.put cannot hold `Date`",
        ),
        ("files.put({ dest: '/a', content: 2n ** 63n })", "does not fit in 64 bits"),
        ("files.put({ dest: '/a', content: '\\ud800' })", "half of a surrogate pair"),
        ("server.shell({ commands: ['a', undefined] })", "cannot hold `undefined`"),
        ("server.shell({ commands: 'a', retries: 1.5 })", "`retries`"),
        ("const a = []; a.push(a); server.shell({ commands: a })", "holds itself"),
        ("files.file({ path: '/a', when: false })", "a condition is needed, not `boolean`"),
        ("scope({ sudu: true }, () => {})", "a scope has no option `sudu`"),
        ("scope({ sudo: true }, async () => {})", "cannot return a promise"),
        ("host.data.port = 1", "cannot be changed"),
        ("host.jitter(0)", "a whole number above 0"),
        ("project.readText('../outside')", "outside the project folder"),
        ("throw new Error('\\udc80', { cause: new TypeError('first') })", "after TypeError: first"),
        ("const pattern = /(?<a>.)(?<a>.)/; log.info(pattern)", "SyntaxError"),
        ("async function main() { await 1; throw new Error('late'); } main()", "late"),
        ("Promise.resolve().then(() => { throw new Error('late'); })", "late"),
        ("setTimeout(() => { throw new Error('late'); }, 5000)", "late"),
        ("await fetch('http://127.0.0.1:1/')", "no network"),
        ("crypto.getRandomValues(new Uint8Array(8))", "plan secret generate"),
        ("crypto.randomUUID()", "plan secret generate"),
    ] {
        typescript(source).plan(&[]).exits(1).says(message).says("--> deploy.ts:2, on web");
    }
}

#[test]
fn a_condition_is_not_taken_for_a_boolean() {
    let with_steps = |source: &str| {
        typescript(&format!("const a = files.file({{ path: '/a' }}), all = [a]; {source}"))
    };
    for source in [
        "if (a.changed) log.info('x')",
        "if (!all[0].failed) log.info('x')",
        "if (files.file({ path: '/b' }).changed) log.info('x')",
        "if (host.name && a.changed) log.info('x')",
        "files.file({ path: '/b', when: a.changed || a.failed })",
        "files.file({ path: '/b', when: a.succeeded && a.changed })",
        "log.info(a.changed ? 'x' : 'y')",
    ] {
        with_steps(source).plan(&[]).exits(1).says("neither true nor false").says("deploy.ts:2");
    }
    let fair = "const use = (when) => files.file({ path: '/b', when });
        use(host.data.x ? a.changed : a.failed); use(host.data.x ?? a?.changed);
        if (use(a.changed)) use(a.changed.or(a.failed)); use(any(all.map((it) => it.changed)));";
    let plan = with_steps(fair).plan(&["--json"]).ok().json();
    assert_eq!(plan["steps"].as_array().unwrap().len(), 6);
}

#[test]
fn a_deploy_that_cannot_end_well_fails() {
    for (source, message) in [
        ("await new Promise(() => {})", "nothing will settle"),
        ("throw { code: 7 }", "the deploy threw { code: 7 }"),
        ("const f = () => 1 + f(); f()", "too much recursion"),
        ("setInterval(() => {}, 1)", "ran for more than"),
    ] {
        typescript(source).plan(&["--max-time", "2s"]).exits(1).says(message);
    }
}

#[test]
fn work_that_nothing_awaits_still_runs_in_order() {
    let script = typescript(
        "const since = () => (Date.now() - now().getTime()) / 1000;
setTimeout(() => console.log('hour', since()), 3600_000);
clearTimeout(setTimeout(() => console.log('never')));
async function main() {
  await new Promise((wake) => setTimeout(wake, 60_000));
  console.log('minute', since());
  try { await Promise.reject(new Error('seen')); } catch { console.log('caught'); }
  for await (const it of (async function* () { yield 'yielded'; })()) console.log(it);
}
main();
Promise.reject(new Error('seen')).catch(() => console.log('first'));",
    );
    assert_eq!(script.prints(), ["first", "minute 60", "caught", "yielded", "hour 3600"]);
}

#[test]
fn whole_numbers_are_integers_and_large_ones_stay_exact() {
    let script = typescript(
        "server.shell({ commands: new Set(['a']), retries: 6 / 2, chdir: undefined });
files.template({ src: 'show.j2', dest: '/a', vars: { list: [2.0, 0.5, host.data.big] } });
console.log(typeof host.data.big, typeof host.data.small);",
    );
    let script = script.with("show.j2", "{{ list | join(' ') }}");
    let rendered = plan_core::Digest::of(b"2 0.5 9007199254740993").to_string();
    let flags = ["--json", "--data", "big=9007199254740993", "--data", "small=1"];
    let plan = script.plan(&flags).ok().says("bigint number").says(&rendered).json();
    assert_eq!(plan["steps"][0]["args"], json!({ "commands": ["a"] }));
}

#[test]
fn the_console_becomes_the_log() {
    let script = typescript(
        "const loop = { list: [1, 'a'], map: new Map([['k', null]]) }; loop.self = loop;
console.log('%s=%d', 'a', 1, loop);
console.debug('hidden');
console.warn('careful');",
    );
    assert_eq!(script.prints(), [r#"a=1 { list: [1, "a"], map: { k: null }, self: [Circular] }"#]);
    script.plan(&[]).says("warning: careful\n  --> deploy.ts:5");
}

/// The figures are fixed, so an interpreter that another machine built must give them too.
#[test]
fn nothing_of_the_machine_that_built_the_interpreter_remains() {
    let script =
        typescript("console.log(Math.random(), performance.now(), new Date().toString());");
    let mut command = script.command();
    let run = Run::of(command.env("TZ", "Asia/Tokyo")).ok();
    run.says("web: 0.5733975801238915 0 Sun Mar 17 2030 17:46:40 GMT+0000");
}

#[test]
fn a_missing_toolchain_gets_the_command_that_installs_it() {
    let script = typescript("");
    let empty = script.path("../tools");
    fs::create_dir(&empty).unwrap();
    Run::of(script.command().env("PLAN_TOOLS_DIR", &empty).env("PATH", &empty))
        .exits(2)
        .says(&format!("npm install --prefix {}/javascript ", empty.display()))
        .says("@bytecodealliance/jco@");
}
