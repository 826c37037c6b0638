use std::fs;
use std::net::TcpListener;

use super::*;

/// Ends a quoted string, expands, or escapes, in PowerShell or in cmd.exe.
const AWKWARD: &str = "a'b\u{2019}c\"d\u{201d} $(exit 9) `n %PATH% & ^ é 日本 😀";

#[test]
fn a_host_whose_shell_is_powershell_is_found_out_and_gives_its_facts() {
    let world = World::over(Sshd::windows(DefaultShell::PowerShell));
    let fact = |name: &str| json!({ "fact": name });
    let command = |command: &str| with(fact("server.command"), "command", command);
    let system = rustix::system::uname();
    let run = world
        .write(home("Notes/a.txt"), utf16("one\r\ntwo\r\n"))
        .steps(json!([
            fact("server.os"),
            fact("server.arch"),
            fact("server.home"),
            fact("server.hostname"),
            fact("server.kernel_version"),
            fact("server.linux_distribution"),
            fact("hardware.cpus"),
            fact("hardware.memory"),
            fact("hardware.addresses"),
            { "fact": "server.which", "command": "powershell" },
            { "fact": "server.which", "command": "power*" },
            { "fact": "files.entries", "path": "~\\", "recursive": true },
            { "fact": "files.stat", "path": r"Notes\a.txt" },
            { "fact": "files.find_in_file", "path": r"C:\Users\tester\Notes\a.txt", "pattern": "^t" },
            command("\"$($PSVersionTable.PSEdition) $env:USERNAME\"; 'é' * 300; exit 3"),
            command("Write-Host said; [pscustomobject]@{ Name = 'row' }; Get-Item missing; 'not reached'"),
        ]))
        .plan(&[])
        .ok()
        .says(r#"server.os: Text("Windows")"#)
        .says(r#"server.arch: Text("x86_64")"#)
        .says(r#"server.home: Text("C:\\Users\\tester")"#)
        .says(&format!("server.hostname: Text({:?})", system.nodename()))
        .says(&format!("server.kernel_version: Text(\"{:.3}", system.release().to_str().unwrap()))
        .says("server.linux_distribution: Null")
        .says(r#"("address", Text("127.0.0.1")), ("prefix", Int(8)), ("scope", Text("host"))"#)
        .says(&format!("server.which: Text({:?})", world.path("bin/powershell")))
        .says("server.which: Null")
        .says(r#"files.entries: List([Text("Notes"), Text("Notes/a.txt")])"#)
        .says(&format!(r#"("size", Int(22)), ("mtime", Int({}))"#, modified(&world, "Notes/a.txt")))
        .says(r#"files.find_in_file: List([Text("two")])"#)
        .says(&format!(r#"Int(3)), ("stdout", Text("Core tester\n{}\n")), ("stderr", Text(""))"#, "é".repeat(300)))
        .says(r#"Int(1)), ("stdout", Text("said\n"#)
        .says(r#"("stderr", Text("Cannot find path"#)
        .never_says("not reached");
    for (fact, plausible) in [("cpus", 1..4096), ("memory", 256..1 << 24)] {
        let (_, rest) = run.stderr.split_once(&format!("hardware.{fact}: Int(")).unwrap();
        assert!(plausible.contains(&rest.split(')').next().unwrap().parse().unwrap()), "{run}");
    }
    assert_eq!(world.sshd().log().matches("Accepted publickey").count(), 2);
}

fn modified(world: &World, name: &str) -> i64 {
    std::os::unix::fs::MetadataExt::mtime(&world.path(home(name)).metadata().unwrap())
}

#[test]
fn commands_and_scripts_get_their_text_unchanged_and_on_no_command_line() {
    let world = windows();
    let script = "param([string]$Text, [switch]$Loud)\r\nSet-Content script.txt \"é|$Text|$Loud|$(@($input) -join ',')\"\r\n";
    let lines = r#"Get-Process | ForEach-Object CommandLine | Set-Content lines.txt
Set-Content seen.txt "$env:TOKEN|$([Console]::In.ReadToEnd())" # in-the-source"#;
    let [env, input] = ["env", "input"].map(|name| format!("in-the-{name} {AWKWARD}"));
    crate::secrets::define(&world, &[("env", &env), ("input", &input)]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    world.add_to_project("setup.ps1", utf16(script)).write(home("sub dir/kept"), "");
    steps(
        &world,
        json!([
            {
                "op": "server.shell", "commands": lines, "creates": "seen.txt", "_chdir": r"~\sub dir",
                "_env": { "TOKEN": { "@secret": "env" } }, "_stdin": { "@secret": "input" },
            },
            { "op": "server.script", "src": "setup.ps1", "args": ["-Loud", "-Text", AWKWARD], "_stdin": "x\r\ny\n", "creates": "script.txt" },
            with(shell("throw 'ran'"), "unless", "Test-Path script.txt"),
            with(shell("throw 'ran'"), "only_if", "Test-Path missing"),
            with(shell("& sh -c 'exit 7'"), "_success_exit_codes", 7),
            failing(shell("'out'; & sh -c 'echo err >&2; exit 5'")),
            failing(shell("if (")),
            failing(with(shell("1"), "_chdir", r"C:\nowhere")),
            failing(json!({ "op": "server.wait", "port": listener.local_addr().unwrap().port(), "listening": false, "within": 1 })),
            { "op": "server.wait", "port": listener.local_addr().unwrap().port() },
            { "op": "files.put", "dest": "token", "content": { "@secret": "env" } },
        ]),
    );
    let run = world
        .apply(&["--json"])
        .ok()
        .says("exited with status 5")
        .says("stdout: out")
        .says("stderr: err")
        .says("Missing")
        .says(r"cannot enter the working folder C:\nowhere")
        .says("did not close within 1 s")
        .never_says("in-the-env");
    assert_eq!(world.read(home("token")), env);
    assert_eq!(
        run.results(),
        "changed changed unchanged unchanged changed failed failed failed failed unchanged changed"
    );
    assert_eq!(
        world.read(home("sub dir/seen.txt")),
        format!("in-the-env {AWKWARD}|in-the-input {AWKWARD}\n")
    );
    assert_eq!(world.read(home("script.txt")), format!("é|{AWKWARD}|True|x,y\n"));
    let lines = world.read(home("sub dir/lines.txt"));
    assert!(lines.contains("PLAN_LAUNCHER") && !lines.contains("in-the-"), "{lines}");
}

#[test]
fn exec_passes_words_as_they_are() {
    let world = windows();
    let mut exec = world.hosts(json!({ "host": {} })).command();
    exec.args(["exec", "-i"]).arg(world.scratch("inventory.json"));
    Run::of(exec.args(["--", "Write-Output", AWKWARD])).ok().says(AWKWARD);
}

#[test]
fn a_timeout_kills_the_whole_tree_and_a_daemon_holds_nothing_up() {
    let world = windows();
    let is_alive = |name: &str| {
        let status = fs::read_to_string(format!("/proc/{}/status", world.read(home(name)).trim()));
        status.is_ok_and(|status| !status.contains("(zombie)"))
    };
    // The first try may be killed before PowerShell has started, on a busy machine.
    for seconds in [3, 10, 60] {
        steps(
            &world,
            json!([
                failing(with(
                    shell("& sh -c 'sleep 600 & echo $! > grandchild; wait'"),
                    "_timeout",
                    seconds
                )),
                shell("(Start-Process sleep 600 -PassThru).Id | Set-Content daemon"),
            ]),
        );
        let run = world.apply(&["--json"]).ok().says("was killed after its timeout");
        assert_eq!(run.results(), "failed changed");
        if world.has(home("grandchild")) {
            break;
        }
    }
    eventually("the grandchild has gone", || !is_alive("grandchild"));
    assert!(is_alive("daemon"));
}

/// PowerShell 7 is all that runs here, so its parser is asked what 5.1 would not take.
#[test]
fn nothing_that_is_sent_has_syntax_newer_than_windows_powershell() {
    let check = r#"foreach ($file in Get-ChildItem $env:SOURCES -Recurse -Filter *.ps1) {
$tokens = $null
$null = [Management.Automation.Language.Parser]::ParseFile($file.FullName, [ref]$tokens, [ref]$null)
$new = $tokens | Where-Object { $_.Kind -match '^(AndAnd|OrOr|Question.*|Clean)$' -or $_.Text -match '`[eu]|^-(Parallel|AsByteStream)$|^\$Is(Windows|Linux)$' }
"$($file.Name):$($new.Text)" }"#;
    let world = windows();
    world.write("sources/new.ps1", "$a ?? $b");
    let over = |folder| json!({ "fact": "server.command", "command": check, "_env": { "SOURCES": folder } });
    let run = steps(&world, json!([over(world.path("sources")), over(repository().join("host"))]))
        .plan(&[])
        .ok();
    let found = run.stderr.split(".ps1:").skip(1).map(|rest| rest.split('\\').next().unwrap());
    let found: Vec<&str> = found.collect();
    assert!(found[0] == "??" && found.len() > 7 && found[1..].concat().is_empty(), "{run}");
}
