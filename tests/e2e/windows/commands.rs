use super::*;

#[test]
fn a_host_whose_shell_is_powershell_is_found_out_and_gives_its_facts() {
    let world = World::over(Sshd::windows(DefaultShell::PowerShell));
    let fact = |name: &str| json!({ "fact": name });
    world.steps(json!([
        fact("server.os"),
        fact("server.arch"),
        fact("server.home"),
        fact("server.linux_distribution"),
        { "fact": "server.command", "command": "\"$($PSVersionTable.PSEdition) $env:USERNAME\"; exit 3" },
    ]));
    world
        .plan(&[])
        .ok()
        .says(r#"server.os: Text("Windows")"#)
        .says(r#"server.arch: Text("x86_64")"#)
        .says(r#"server.home: Text("C:\\Users\\tester")"#)
        .says("server.linux_distribution: Null")
        .says(r#"("status", Int(3)), ("stdout", Text("Core tester\n")), ("stderr", Text(""))"#);
    assert_eq!(world.sshd().log().matches("Accepted publickey").count(), 2);
}

#[test]
fn a_command_runs_once() {
    let world = windows();
    steps(
        &world,
        json!([{ "op": "server.shell", "commands": "Set-Content a.txt hello", "creates": "a.txt" }]),
    );
    assert_eq!(world.converge(), "changed");
    assert_eq!(world.read(format!("{PROFILE}/a.txt")), "hello\n");
}
