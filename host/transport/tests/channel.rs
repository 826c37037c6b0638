//! Each trap of a long-lived shell, over a real sshd, on dash and on BusyBox.

use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use plan_core::Privilege;
use plan_core::shell::{print, quote, supervised};
use plan_test_hosts::{Flavour, Proxy, Sshd, SshdOptions};
use plan_transport::{Order, Remote, Reply, Script, Settings, Shell, Ssh, Status, Target, Upload};

fn ssh(sshd: &Sshd) -> Ssh {
    Ssh { hostname: "host".into(), config_file: Some(sshd.ssh_config().into()), ..Ssh::default() }
}

async fn open(ssh: Ssh) -> Shell {
    Shell::open(&Target::Ssh(ssh), Settings::default()).await.unwrap()
}

fn command(text: &str) -> Script {
    Script { supervised: true, ..Script::new(supervised(":", text)).keep(1 << 20) }
}

fn upload(text: &str, bytes: &[u8]) -> Script {
    let upload =
        Upload { length: bytes.len() as u64, reader: Box::new(Cursor::new(bytes.to_vec())) };
    Script { upload: Some(upload), ..Script::new(text) }
}

async fn run(shell: &mut Shell, script: Script) -> Reply {
    shell.run(&Privilege::LOGIN, vec![script], Order::Independent).await.unwrap().remove(0)
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..1000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("never true: {what}");
}

/// Runs `test` on both flavours, and then checks that the channel is still in step.
async fn on_each(test: impl AsyncFn(&mut Shell, &Path)) {
    for flavour in Flavour::ALL {
        let sshd = Sshd::start(flavour);
        let mut shell = open(ssh(&sshd)).await;
        test(&mut shell, sshd.home()).await;
        let reply = run(&mut shell, Script::new("echo out; echo err >&2")).await;
        assert_eq!(
            (&reply.stdout[..], &reply.stderr[..]),
            (&b"out\n"[..], &b"err\n"[..]),
            "{flavour:?}"
        );
        Box::new(shell).close().await;
    }
}

fn every_byte(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index * 7 + index / 256) as u8).collect()
}

#[tokio::test]
async fn uploads_arrive_whole_though_the_shell_reads_ahead() {
    on_each(async |shell, home| {
        let sizes = [0, 1, 4095, 300_001];
        let scripts = sizes.map(|size| upload(&format!("cat > {size}"), &every_byte(size)));
        shell.run(&Privilege::LOGIN, scripts.into(), Order::Chained).await.unwrap();
        for size in sizes {
            assert!(
                std::fs::read(home.join(size.to_string())).unwrap() == every_byte(size),
                "{size}"
            );
        }
    })
    .await;
}

#[tokio::test]
async fn the_rest_of_a_failed_upload_never_runs() {
    on_each(async |shell, home| {
        let payload = "\ntouch ran\n".repeat(50_000);
        for sink in ["cat > missing/file", "cat > /dev/full", "exit 3"] {
            assert!(!run(shell, upload(sink, payload.as_bytes())).await.succeeded());
        }
        run(shell, Script::new(":")).await;
        assert!(!home.join("ran").exists());
    })
    .await;
}

#[tokio::test]
async fn any_bytes_survive_quoting() {
    on_each(async |shell, _| {
        let all = [&b"-n %s \\n '\"$(x)`y`\n"[..], &every_byte(512)].concat();
        assert_eq!(run(shell, Script::new(print(&all))).await.stdout, all);
        let word: Vec<u8> = all.into_iter().filter(|&byte| byte != 0).chain(*b"\xff\n\n").collect();
        assert_eq!(
            run(shell, Script::new(format!("printf %s {}", quote(&word)))).await.stdout,
            word
        );
    })
    .await;
}

#[tokio::test]
async fn a_command_cannot_read_or_upset_the_protocol() {
    on_each(async |shell, _| {
        for (text, status, stdout) in [
            ("cat; read line; echo after", 0, "after\n"),
            ("printf 'no newline'; exit 7", 7, "no newline"),
            ("echo 'unclosed", 2, ""),
            ("exec >&- 2>&- <&-; exit 1", 1, ""),
            ("kill -KILL 0", 137, ""),
            ("echo \"$__plan_mark end 0\"; (echo x >&9) || exit 4", 4, " end 0\n"),
            ("echo a > /dev/stdout; echo b > /dev/stdout", 0, "a\nb\n"),
        ] {
            let reply = run(shell, command(text)).await;
            let status = Status::Exited(status);
            assert_eq!(
                (reply.status, String::from_utf8_lossy(&reply.stdout)),
                (status, stdout.into()),
                "{text}"
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_daemon_neither_holds_the_step_nor_writes_into_later_ones() {
    on_each(async |shell, home| {
        let daemon =
            "(until [ -e go ]; do echo noise; echo noise >&2; sleep 0.01; done; touch survived) &";
        assert!(run(shell, command(daemon)).await.succeeded());
        let reply = run(shell, command("sleep 0.1; echo clean; touch go")).await;
        assert_eq!((&reply.stdout[..], &reply.stderr[..]), (&b"clean\n"[..], &b""[..]));
        eventually("the daemon survived", || home.join("survived").exists()).await;
    })
    .await;
}

async fn time_out_a_stubborn_child(shell: &mut Shell) {
    let stubborn = "sh -c 'trap \"\" TERM; echo $$; exec sleep 300' & wait";
    let reply =
        run(shell, Script { timeout: Some(Duration::from_secs(1)), ..command(stubborn) }).await;
    assert_eq!(reply.status, Status::TimedOut);
    let pid: u32 = String::from_utf8(reply.stdout).unwrap().trim().parse().unwrap();
    let state = || std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    eventually("the child is dead", || state().is_empty() || state().contains(") Z ")).await;
}

#[tokio::test]
async fn a_timeout_kills_the_whole_process_group() {
    on_each(async |shell, _| time_out_a_stubborn_child(shell).await).await;
}

#[tokio::test]
async fn a_shell_like_a_macs_takes_empty_uploads_and_kills_groups_without_setsid() {
    let noise = r#"mkdir bin
        for tool in cat env sleep; do ln -s "$(command -v $tool)" bin; done
        ln -s "$(command -v bash)" bin/sh
        printf '#!/bin/sh\n[ "$2" != 0 ] && exec %s "$@"\n' "$(command -v head)" > bin/head
        chmod +x bin/head
        PATH=$PWD/bin"#;
    let options = SshdOptions { noise: Some(noise.to_owned()), ..SshdOptions::default() };
    let sshd = Sshd::start_with(Flavour::Dash, options);
    let mut shell = open(ssh(&sshd)).await;
    for bytes in [&b""[..], b"some"] {
        assert_eq!(run(&mut shell, upload("cat", bytes)).await.stdout, bytes);
    }
    time_out_a_stubborn_child(&mut shell).await;
    let reply = run(&mut shell, command("command -v setsid; echo out; exit 3")).await;
    assert_eq!(reply.status, Status::Exited(3));
    assert_eq!((&reply.stdout[..], &reply.stderr[..]), (&b"out\n"[..], &b""[..]));
}

#[tokio::test]
async fn endless_output_is_stopped() {
    on_each(async |shell, _| assert_eq!(run(shell, command("yes")).await.status, Status::Flooded))
        .await;
}

#[tokio::test]
async fn a_chain_stops_at_its_first_failure() {
    on_each(async |shell, home| {
        let scripts = vec![Script::new("false"), upload("cat > a", b"x"), command("touch b")];
        assert_eq!(shell.run(&Privilege::LOGIN, scripts, Order::Chained).await.unwrap().len(), 1);
        assert!(!home.join("a").exists() && !home.join("b").exists());
    })
    .await;
}

#[tokio::test]
async fn a_login_banner_is_no_part_of_any_reply() {
    for flavour in Flavour::ALL {
        let noise = Some("echo Welcome; printf 'done\\033[2J'; echo warning >&2".to_owned());
        let sshd = Sshd::start_with(flavour, SshdOptions { noise, ..SshdOptions::default() });
        let reply = run(&mut open(ssh(&sshd)).await, Script::new("echo out")).await;
        assert_eq!((&reply.stdout[..], &reply.stderr[..]), (&b"out\n"[..], &b""[..]));
    }
}

#[tokio::test]
async fn a_request_that_is_cut_short_never_starts() {
    for flavour in Flavour::ALL {
        let sshd = Sshd::start(flavour);
        let proxy = Proxy::start(sshd.port());
        proxy.cut_after(Some(200_000));
        let mut shell = open(Ssh { port: Some(proxy.port()), ..ssh(&sshd) }).await;
        shell.at_exit("touch ended").await.unwrap();
        run(&mut shell, Script::new(":")).await;
        let scripts =
            vec![Script::new("touch ran"), Script::new(format!(": {}", "x".repeat(400_000)))];
        let broken = shell.run(&Privilege::LOGIN, scripts, Order::Chained).await.unwrap_err();
        assert_eq!(broken.error.message, "the connection was lost");
        eventually("the shell ended", || sshd.home().join("ended").exists()).await;
        assert!(!sshd.home().join("ran").exists());
    }
}

#[tokio::test]
async fn a_new_host_key_is_accepted_unless_the_config_says_otherwise() {
    let sshd = Sshd::start(Flavour::Dash);
    let usual = std::fs::read_to_string(sshd.ssh_config()).unwrap();
    let usual: Vec<&str> =
        usual.lines().filter(|line| !line.contains("StrictHostKeyChecking")).collect();
    for (setting, accepted) in
        [("", true), ("StrictHostKeyChecking ask", false), ("StrictHostKeyChecking yes", false)]
    {
        let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
        let (config, known) = (folder.path().join("config"), folder.path().join("known"));
        std::fs::write(&config, format!("{setting}\n{}", usual.join("\n"))).unwrap();
        let ssh =
            Ssh { config_file: Some(config), known_hosts_file: Some(known.clone()), ..ssh(&sshd) };
        let opened = Shell::open(&Target::Ssh(ssh), Settings::default()).await;
        assert_eq!((opened.is_ok(), known.exists()), (accepted, accepted), "{setting}");
    }
}
