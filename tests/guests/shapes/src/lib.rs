//! The shapes of deploy that are hardest on the model and the merge. The benchmark grows each.

use plan_sdk::{files, host, server};

plan_sdk::deploy!(|| {
    let (name, steps) = (host::name(), host::data::<u32>("steps"));
    match host::data::<String>("shape").as_str() {
        "long" => {
            let root: String = host::data("root");
            for n in 0..steps {
                files::put(format!("{root}/folder{}/file{n}", n / 100))
                    .content(format!("{n}"))
                    .emit();
            }
        }
        "names" => {
            for n in 0..steps {
                server::shell("true").name(format!("Step {n} of {name}")).emit();
            }
        }
        "orders" => {
            for n in shuffled(steps, host::jitter()) {
                server::shell("true").name(format!("Step {n}")).emit();
            }
        }
        other => panic!("no such shape: {other}"),
    }
});

fn shuffled(count: u32, mut seed: u64) -> Vec<u32> {
    let mut numbers: Vec<u32> = (0..count).collect();
    numbers.sort_by_cached_key(|_| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        seed
    });
    numbers
}
