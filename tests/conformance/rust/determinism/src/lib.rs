//! Reports what could differ between runs, and what it can reach beyond its project.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::TcpStream;
use std::time::UNIX_EPOCH;

use plan_sdk::{host, now, project, server};

plan_sdk::deploy!(|| {
    let say = |text: String| server::shell("true").name(text).emit();
    let reached = |reached: bool| if reached { "reached" } else { "nothing" };

    say(format!("time {}", now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()));
    // The standard library has no other source of random numbers.
    say(format!("random {}", RandomState::new().hash_one(0)));
    let map: HashMap<String, ()> = (0..20).map(|number| (number.to_string(), ())).collect();
    say(format!("order {}", map.into_keys().collect::<Vec<String>>().join(",")));

    let socket = TcpStream::connect(("127.0.0.1", host::data::<u16>("port")));
    say(format!("network {}", reached(socket.is_ok())));
    say(format!("environment {}", reached(std::env::var_os("PLAN_CONFORMANCE").is_some())));
    let outside: String = host::data("outside");
    let is_read = std::fs::read(&outside).is_ok() || project::read(&outside).is_ok();
    say(format!("outside {}", reached(is_read)));
});
