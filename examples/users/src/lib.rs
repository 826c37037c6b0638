//! Each host loops over its own list of users.

use plan_sdk::{host, server};

plan_sdk::deploy!(|| {
    for login in host::data::<Vec<String>>("users") {
        server::shell(format!("echo {login}"))
            .name(format!("Create {login} user on {}", host::name()))
            .emit();
    }
});
