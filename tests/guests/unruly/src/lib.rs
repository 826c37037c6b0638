//! Misbehaves in the way that its host's name says.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use plan_sdk::{Value, facts, files, host, info, operation, project, scope, server};

static ZEROED: [AtomicU8; 8 << 20] = [const { AtomicU8::new(0) }; 8 << 20];
static PRESET: AtomicU8 = AtomicU8::new(7);

plan_sdk::deploy!(|| match host::name().split('.').next().unwrap_or_default() {
    "loop" => loop {
        black_box(());
    },
    "panic" => panic!("no such luck"),
    "recurse" => drop(recurse(0)),
    "memory" => drop(black_box((0..2000).map(|_| vec![1u8; 1 << 20]).collect::<Vec<_>>())),
    "records" => loop {
        server::shell("true").emit();
    },
    "bytes" => loop {
        files::put("/f").content(vec![b'x'; 1 << 20]).emit();
    },
    "nesting" => {
        let deep = (0..100).fold(Value::Null, |inner, _| Value::from([inner]));
        operation("server.shell").arg("commands", deep).emit();
    }
    "log" => loop {
        info!("{}", "x".repeat(1000));
    },
    "forgetful" => drop(server::shell("true")),
    "snoop" => {
        for path in host::data::<Vec<String>>("paths") {
            info!("{path}: {:?}", project::read(&path).map(|bytes| bytes.text()));
        }
        info!("data: {:?}", host::all_data());
    }
    "hashes" => {
        let padding = black_box(host::name().repeat(50));
        let order: Vec<String> =
            (0..20).map(|n| (n.to_string(), ())).collect::<HashMap<_, _>>().into_keys().collect();
        server::shell(format!("echo {} {:?}", order.join(" "), plan_sdk::now()))
            .name("Order")
            .emit();
        drop(padding);
    }
    "residue" => {
        // Every other page, which is the hardest pattern to reset.
        let is_zero = ZEROED.iter().step_by(8192).all(|byte| byte.swap(1, Relaxed) == 0);
        assert!(is_zero && PRESET.swap(0, Relaxed) == 7, "an earlier host's memory is still here");
    }
    "scoped" => scope().env([("A", "outer"), ("B", "outer")]).run(|| {
        let first = server::shell("true").env([("B", "own")]).emit();
        let said = facts::server::command("echo $A").get().stdout;
        scope()
            .when(first.failed())
            .run(|| server::shell(format!("echo {said}")).when(first.changed()).emit());
    }),
    _ => drop(server::shell("true").name("Fine").emit()),
});

fn recurse(depth: u64) -> u64 {
    let frame = black_box([depth; 8]);
    if black_box(true) { recurse(depth + 1) + black_box(frame)[0] } else { 0 }
}
