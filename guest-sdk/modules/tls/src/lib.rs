//! Keys and certificates that are made on the host.

mod certificate;
mod csr;
mod dh_parameters;
mod identity;
mod key;
mod output;
mod profile;

use plan_sdk::Module;

plan_sdk::module!(module);

fn module() -> Module {
    Module::new("tls")
        .doc("Keys and certificates that are made on the host.")
        .resource(certificate::describe_authority())
        .resource(certificate::describe())
        .resource(csr::describe())
        .resource(dh_parameters::describe())
        .resource(key::describe())
}

#[test]
fn the_description_is_current() {
    snapshot::check(module(), env!("CARGO_MANIFEST_DIR"));
}
