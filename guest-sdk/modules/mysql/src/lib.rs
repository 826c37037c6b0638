//! Users, roles, databases, grants, plugins and settings of MariaDB and MySQL.

mod account;
mod authentication;
mod database;
mod grant;
mod held;
mod levels;
mod listing;
mod plugin;
mod role;
mod server;
mod setting;
mod setting_value;
mod sql;
mod user;

use plan_sdk::Module;

plan_sdk::module!(module);

fn module() -> Module {
    let resources = [
        user::resource(),
        role::resource(),
        database::resource(),
        grant::resource(),
        plugin::resource(),
        setting::resource(),
    ];
    let module = Module::new("mysql")
        .doc("Users, roles, databases, grants, plugins and settings of MariaDB and MySQL.");
    resources.into_iter().map(server::with_login_arguments).fold(module, Module::resource)
}

#[test]
fn the_description_is_current() {
    snapshot::check(module(), env!("CARGO_MANIFEST_DIR"));
}
