use serde_json::json;

use crate::support::{data, load, names, ssh};

#[test]
fn two_hosts_may_share_one_endpoint() {
    let inventory = load(include_str!("two-containers.yml"));
    assert_eq!(names(&inventory), ["server01/incus01", "server01/incus02"]);
    assert_eq!(data(&inventory, "server01/incus02")["users"], json!(["user-5"]));
    let ssh = ssh(&inventory, "server01/incus01");
    assert_eq!((ssh.hostname.as_str(), ssh.port), ("server01.example.com", Some(2222)));
    assert_eq!(ssh.user.as_deref(), Some("pyinfra+incus01"));
}

#[test]
fn a_connection_variable_of_the_wrong_type_has_a_place() {
    let folder = crate::support::Folder::with(&[("i.yml", "all:\n hosts:\n  a: {ssh_port: x}\n")]);
    let inventory = folder.load();
    let error = inventory.connection(inventory.find("a").unwrap()).unwrap_err();
    assert_eq!(folder.relative(error.place.unwrap()), "i.yml:3:7");
}
