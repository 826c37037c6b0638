//! libFuzzer, on the target that `PLAN_FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

use plan_fuzz::Target;

static TARGET: LazyLock<&Target> =
    LazyLock::new(|| plan_fuzz::target(&std::env::var("PLAN_FUZZ_TARGET").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    (TARGET.run)(input);
});
