//! The `tls` module, against this machine's `openssl`.

use std::fs;
use std::process::Command;

use crate::server::{Checks, on_gnu_and_busybox};
use crate::support::*;

/// Runs it in the host's folder.
fn sh(world: &World, script: &str) -> Run {
    Run::of(Command::new("sh").args(["-ec", script]).current_dir(world.path("")))
}

fn with(mut step: Value, more: Value) -> Value {
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

fn key(world: &World, name: &str) -> Value {
    json!({ "op": "tls.key", "path": world.path(format!("{name}.key")) })
}

fn made(world: &World, op: &str, name: &str, more: Value) -> Value {
    let path = world.path(format!("{name}.{}", if op == "tls.csr" { "csr" } else { "crt" }));
    with(json!({ "op": op, "path": path, "key": world.path(format!("{name}.key")) }), more)
}

fn authority(world: &World) -> Value {
    made(world, "tls.ca", "ca", json!({ "common_name": "Ann's \"CA\"; $(é) a/b+c\\" }))
}

fn leaf(world: &World) -> Value {
    let (ca, ca_key) = (world.path("ca.crt"), world.path("ca.key"));
    let names = ["web.example", "*.Web.example", "192.0.2.1", "2001:db8:0::1"];
    made(world, "tls.certificate", "web", json!({ "names": names, "ca": ca, "ca_key": ca_key }))
}

fn chain(world: &World, of_leaf: Value) {
    let leaf = with(leaf(world), of_leaf);
    world.steps(json!([key(world, "ca"), authority(world), key(world, "web"), leaf]));
}

const VERIFY: &str = "openssl verify -x509_strict -purpose sslserver -CAfile ca.crt \
                      -verify_hostname a.web.example -verify_ip 2001:db8::1 web.crt";

#[test]
fn a_key_a_ca_and_a_certificate_are_made_in_one_go_and_follow_each_other() {
    for world in on_gnu_and_busybox() {
        chain(&world, json!({}));
        assert_eq!(world.verdicts(), "change change change change");
        assert_eq!(world.converge(), "changed changed changed changed");
        sh(&world, VERIFY).ok();
        sh(&world, "ls -A").says("ca.crt\nca.key\nweb.crt\nweb.key\n").never_says(".plan");
        assert_eq!([world.mode("web.key"), world.mode("web.crt")], [0o600, 0o644]);

        for (drift, verdicts, words) in [
            ("chmod 644 web.key", "unchanged unchanged change unchanged", "600"),
            ("rm web.key", "unchanged unchanged change change", "its key differs"),
            ("rm ca.crt", "unchanged change unchanged unchanged", "create the certificate"),
            ("rm ca.key", "change change unchanged change", "its issuer differs"),
        ] {
            sh(&world, drift).ok();
            assert_eq!(world.verdicts(), verdicts, "{drift}");
            world.mends(&[words]);
            sh(&world, VERIFY).ok();
        }
    }
}

#[test]
fn a_certificate_is_replaced_for_what_differs_and_keeps_its_mode_and_link() {
    let world = World::local();
    chain(&world, json!({}));
    world.converge();
    sh(&world, "mv web.crt real; ln -s real web.crt; chmod 640 real").ok();
    let key_before = world.read("web.key");
    let mut arguments = json!({});
    for (more, cause) in [
        (json!({ "names": ["web.example"] }), "its names differ"),
        (json!({ "organization": "Shop" }), "its subject differs"),
        (json!({ "usage": "both" }), "its usage differs"),
        (json!({ "days": 90 }), "its lifetime differs"),
        (json!({ "ca": null, "ca_key": null }), "its issuer differs"),
    ] {
        arguments = with(arguments, more);
        chain(&world, arguments.clone());
        world.mends(&[&format!("replace the certificate, since {cause}")]);
    }
    sh(&world, "test -L web.crt; openssl verify -CAfile real real").ok();
    assert_eq!((world.mode("real"), world.read("web.key")), (0o640, key_before));

    let gone = |step| with(step, json!({ "present": false }));
    world.steps(json!([gone(authority(&world)), gone(key(&world, "ca"))]));
    assert_eq!(world.converge(), "changed changed");
    assert!(!world.has("ca.crt") && !world.has("ca.key"));
}

#[test]
fn an_intermediate_ca_signs_a_clients_certificate() {
    let world = World::local();
    let signed = |op: &str, name: &str, by: &str, more: Value| {
        let (ca, ca_key) = (world.path(format!("{by}.crt")), world.path(format!("{by}.key")));
        with(
            made(&world, op, name, more),
            json!({ "common_name": name, "ca": ca, "ca_key": ca_key }),
        )
    };
    let mut steps = Vec::from(["ca", "middle", "ann"].map(|name| key(&world, name)));
    steps.push(authority(&world));
    steps.push(signed("tls.ca", "middle", "ca", json!({})));
    steps.push(signed("tls.certificate", "ann", "middle", json!({ "usage": "client" })));
    world.steps(steps.into()).converge();
    let verify = "openssl verify -x509_strict -CAfile ca.crt -untrusted middle.crt -purpose";
    sh(&world, &format!("{verify} sslclient ann.crt")).ok();
    sh(&world, &format!("{verify} sslserver ann.crt")).exits(2);
}

#[test]
fn a_certificate_is_renewed_before_it_expires() {
    let world = World::local();
    chain(&world, json!({ "days": 30 }));
    world.converge();
    let after = |days: u32| {
        let time = sh(&world, &format!("date -u -d '+{days} days' +%FT%TZ")).ok().stdout;
        world.plan(&["--now", time.trim()]).ok()
    };
    after(19).says("No changes.");
    let renewal = after(21).says("renew the certificate, since it is valid only until 20");
    assert_eq!(renewal.stdout, after(400).stdout);

    // `openssl ca` can date one back: this has two of its 30 days left.
    sh(&world, r#"
        printf '[ca]\ndefault_ca=c\n[c]\ndatabase=index\nnew_certs_dir=.\nserial=serial\npolicy=p\n' >config
        printf 'default_md=sha256\ncopy_extensions=copyall\nx509_extensions=e\n[p]\nCN=supplied\n' >>config
        printf '[e]\nauthorityKeyIdentifier=keyid\n' >>config
        : >index; echo 01 >serial
        openssl x509 -x509toreq -copy_extensions copyall -in web.crt -signkey web.key -out request
        openssl ca -batch -notext -config config -cert ca.crt -keyfile ca.key -in request -out web.crt \
            -startdate "$(date -u -d '-28 days' +%y%m%d%H%M%SZ)" -enddate "$(date -u -d '+2 days' +%y%m%d%H%M%SZ)"
    "#).ok();
    world.mends(&["renew the certificate"]);
    sh(&world, &format!("{VERIFY}; openssl x509 -checkend 2500000 -in web.crt")).ok();
}

#[test]
fn each_kind_of_key_signs_and_none_is_replaced_unasked() {
    let world = World::local();
    let name = "new folder/it's; \"a\"";
    let steps = |of_key: Value| {
        let names = json!({ "names": ["a.example", "::1"] });
        let (certificate, request) = (
            made(&world, "tls.certificate", name, names.clone()),
            made(&world, "tls.csr", name, names),
        );
        world.steps(json!([with(key(&world, name), of_key), certificate, request]))
    };
    assert_eq!(steps(json!({})).converge(), "changed changed changed");
    for algorithm in ["rsa-2048", "ed25519", "ecdsa-p384"] {
        steps(json!({ "algorithm": algorithm })).plan(&[]).exits(1).says("`replace` discards it");
        steps(json!({ "algorithm": algorithm, "replace": true }))
            .mends(&["remove the", "replace the request, since its key differs"]);
    }
    assert_eq!(steps(json!({})).verdicts(), "unchanged unchanged unchanged");
    sh(&world, "openssl req -verify -noout -text -in new*/*.csr").ok().says("DNS:a.example");
    world.steps(json!([made(&world, "tls.csr", name, json!({ "present": false }))]));
    assert_eq!(world.converge(), "changed");
}

#[test]
fn a_key_is_private_from_the_start_and_a_failure_leaves_the_old_file() {
    let world = World::local();
    let log = world.scratch("modes");
    world.wrap_tool(
        "openssl",
        &format!("$real \"$@\" || exit\n[ $1 != genpkey ] || stat -c %a . new >>{log:?}"),
    );
    chain(&world, json!({}));
    world.converge();
    assert_eq!(fs::read_to_string(log).unwrap(), "700\n600\n700\n600\n");

    let before = world.read("web.crt");
    world.wrap_tool(
        "openssl",
        "[ $2 != -req ] || { echo half >new; echo no room >&2; exit 1; }\n$real \"$@\"",
    );
    chain(&world, json!({ "days": 9 }));
    world.apply(&[]).exits(1).says("no room");
    assert_eq!(world.read("web.crt"), before);
    sh(&world, "ls -A").never_says(".plan");
}

#[test]
fn bad_arguments_and_other_files_are_refused() {
    let world = World::local();
    chain(&world, json!({}));
    world.converge();
    sh(&world, "cat web.crt web.key >both; echo text >text; openssl pkey -in web.key -aes128 -passout pass:x -out locked").ok();
    let path = |name: &str| world.path(name);
    for (step, more, words) in [
        (key(&world, "web"), json!({ "mode": "644" }), "every user"),
        (key(&world, "web"), json!({ "path": path("text") }), "is not a private key"),
        (key(&world, "web"), json!({ "path": path("locked") }), "has a passphrase"),
        (leaf(&world), json!({ "path": path("locked") }), "is not a certificate"),
        (leaf(&world), json!({ "path": path("both"), "days": 9 }), "or a key too"),
        (leaf(&world), json!({ "names": ["a,DNS:b"] }), "neither a host name nor an IP address"),
        (leaf(&world), json!({ "names": [] }), "needs `names`"),
        (leaf(&world), json!({ "renew_days": 365 }), "less than `days`"),
        (leaf(&world), json!({ "key": path("none") }), "there is no key at"),
        (leaf(&world), json!({ "ca": path("both") }), "is not the certificate of a CA"),
        (leaf(&world), json!({ "ca_key": path("web.key"), "days": 9 }), "is not the key of"),
    ] {
        world.steps(json!([with(step, more)])).plan(&[]).exits(1).says(words);
    }
}

#[test]
fn round_trips_do_not_grow_with_certificates() {
    let world = World::ssh(Flavour::Dash);
    let trips = |count: usize| {
        let pair = |number: usize| {
            let name = number.to_string();
            [key(&world, &name), made(&world, "tls.certificate", &name, json!({ "names": ["a"] }))]
        };
        world.steps((0..count).flat_map(pair).collect()).plan(&["--stats"]).ok().round_trips()
    };
    assert_eq!(trips(2), trips(20));
}

#[test]
fn dh_parameters_are_made_anew_only_for_another_size() {
    let world = World::local();
    for bits in [512, 640] {
        world.steps(json!([{ "op": "tls.dh_parameters", "path": world.path("dh.pem"), "bits": bits, "mode": "640" }]));
        world.mends(&[&format!("parameters of {bits} bits")]);
        sh(&world, "openssl dhparam -in dh.pem -noout -text").says(&format!("({bits} bit)"));
    }
    assert_eq!(world.mode("dh.pem"), 0o640);
}
