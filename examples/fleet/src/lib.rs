//! 100 operations a host: 90 that every host shares, and 10 of its own.

use plan_sdk::{host, server};

plan_sdk::deploy!(|| {
    let name = host::name();
    for n in 0..90 {
        server::shell(format!("echo {n}")).name(format!("Shared step {n}")).emit();
    }
    for n in 0..10 {
        server::shell(format!("echo {n} {name}")).name(format!("Own step {n}")).emit();
    }
});
