//! `pause`, `wait_for` and `wait_for_connection`.

use plan_core::shell::quote;

use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const PAUSE: Module =
    Module { names: "pause", arguments: "seconds minutes prompt echo", translate: pause };

pub const WAIT_FOR: Module = Module {
    names: "wait_for",
    arguments: "host port path state delay timeout sleep connect_timeout search_regex msg",
    translate: wait_for,
};

/// `plan` has the connection by then, and a reboot waits for it by itself.
pub const WAIT_FOR_CONNECTION: Module = Module {
    names: "wait_for_connection",
    arguments: "delay timeout sleep connect_timeout",
    translate: |_| Ok(Work::default()),
};

fn sleep(seconds: i64) -> Step {
    Step::new("server.shell").with("commands", format!("sleep {seconds}")).routine()
}

fn pause(arguments: &Arguments) -> Result<Work> {
    match arguments.integer("seconds")?.or(arguments.integer("minutes")?.map(|it| it * 60)) {
        Some(seconds) => Ok(sleep(seconds.max(1)).into()),
        None => Err(arguments.unsupported("no time, since nobody is asked during an apply")),
    }
}

fn wait_for(arguments: &Arguments) -> Result<Work> {
    let state = arguments
        .choice("state", &["started", "stopped", "present", "absent", "drained"])?
        .unwrap_or("started");
    let (is_wanted, timeout) =
        (matches!(state, "started" | "present"), arguments.integer("timeout")?.unwrap_or(300));
    let (host, interval) = (
        arguments.text("host")?.unwrap_or("127.0.0.1".to_owned()),
        arguments.integer("sleep")?.unwrap_or(1).max(1),
    );
    let is_own = ["127.0.0.1", "localhost", "0.0.0.0", "::1"].contains(&&*host);
    let wait = match (
        arguments.integer("port")?,
        arguments.text("path")?,
        arguments.text("search_regex")?,
    ) {
        _ if state == "drained" => return Err(arguments.unsupported("`state: drained`")),
        (Some(_), _, Some(_)) => return Err(arguments.unsupported("`port` and `search_regex`")),
        (Some(port), None, _) if is_wanted => {
            let host = if host.contains(':') { format!("[{host}]") } else { host };
            Step::new("server.healthy")
                .with("url", format!("tcp://{host}:{port}"))
                .with("within", timeout)
                .with("interval", interval)
                .with("try_timeout", arguments.integer("connect_timeout")?)
        }
        (Some(port), None, _) if is_own => Step::new("server.wait")
            .with("port", port)
            .with("listening", false)
            .with("within", timeout),
        (Some(_), ..) => {
            return Err(arguments
                .unsupported("a port of another host that is to close, or with a `path` too"));
        }
        (None, Some(path), pattern) => {
            let test = pattern.map_or(format!("test -e {}", quote(&path)), |it| {
                format!("grep -qsP -e {} {}", quote(it), quote(&path))
            });
            let test = if is_wanted { test } else { format!("! {test}") };
            let command = format!("until {test}; do sleep {interval}; done");
            Step::new("server.shell")
                .with("commands", command)
                .with("unless", test)
                .option("timeout", timeout)
        }
        (None, None, _) => sleep(timeout),
    };
    let delay = arguments.integer("delay")?.filter(|it| *it > 0).map(sleep);
    Ok(Work::of(delay.into_iter().chain([wait.routine()])).returning("state", state))
}
