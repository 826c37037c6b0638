//! Does what the host's `steps` say, so that one build serves most tests.
//!
//! A step is a map. `op` or `fact` names the call, a key that starts with `_` is an option, and the
//! rest are arguments. `{"hex": "ff"}` stands for bytes. A condition is `{"changed": 0}` and the
//! like, where the number counts the host's steps from 0. `@line` sets the source line.

use plan_sdk::{Condition, Step, Value, all, any, fact, host, info, operation, section};

plan_sdk::deploy!(|| {
    let mut emitted: Vec<Option<Step>> = Vec::new();
    for (line, step) in (1..).zip(host::data::<Vec<Value>>("steps")) {
        emitted.push(run(&step, step["@line"].to::<Option<u32>>().unwrap_or(line), &emitted));
    }
});

fn run(step: &Value, line: u32, emitted: &[Option<Step>]) -> Option<Step> {
    let Value::Map(entries) = step else { panic!("a step must be a map") };
    let entries =
        entries.iter().filter(|(key, _)| !["op", "fact", "@line"].contains(&key.as_str()));
    if let Some(name) = step.get("section") {
        section(name.to::<String>());
    } else if let Some(index) = step.get("will_change") {
        info!("will change: {}", earlier(index, emitted).will_change());
    } else if let Some(name) = step.get("fact") {
        let call = entries.fold(fact(name.to::<String>()), |call, (key, value)| {
            match key.strip_prefix('_') {
                Some(option) => call.option(option, with_bytes(value)),
                None => call.arg(key, with_bytes(value)),
            }
        });
        info!("{}: {:?}", name.to::<String>(), call.at("deploy", line).get::<Value>());
    } else {
        let call =
            entries.fold(operation(step["op"].to::<String>()), |call, (key, value)| {
                match key.strip_prefix('_') {
                    Some("when") => call.when(condition(value, emitted)),
                    Some(option) => call.option(option, with_bytes(value)),
                    None => call.arg(key, with_bytes(value)),
                }
            });
        return Some(call.at("deploy", line).emit());
    }
    None
}

fn earlier(index: &Value, emitted: &[Option<Step>]) -> Step {
    emitted[index.to::<usize>()].expect("an operation")
}

fn condition(value: &Value, emitted: &[Option<Step>]) -> Condition {
    let Value::Map(entries) = value else { panic!("a condition must be a map") };
    let (tag, inner) = &entries[0];
    let parts = || inner.to::<Vec<Value>>().into_iter().map(|part| condition(&part, emitted));
    match tag.as_str() {
        "changed" => earlier(inner, emitted).changed(),
        "succeeded" => earlier(inner, emitted).succeeded(),
        "failed" => earlier(inner, emitted).failed(),
        "any" => any(parts()),
        "all" => all(parts()),
        "not" => !condition(inner, emitted),
        other => panic!("no such condition: {other}"),
    }
}

fn with_bytes(value: &Value) -> Value {
    let Some(hex) = value["hex"].to::<Option<String>>() else { return value.clone() };
    let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).expect("hex digits");
    Value::Bytes((0..hex.len()).step_by(2).map(byte).collect())
}
