//! Inventories. An input is a file, then its extension, `group_vars/all.yml`, a `--limit` and a `--data`.

use std::fs;

use bstr::ByteSlice;
use plan_inventory::{Inventory, LoadOptions, Unread};

const EXTENSIONS: [&str; 3] = ["ini", "yml", "json"];
/// The rest of a large range is like its start.
const MOST_HOSTS: usize = 20;

pub fn run(input: &[u8]) -> bool {
    let mut parts = crate::parts(input);
    let [content, extension, shared, limit, data] =
        [(); 5].map(|()| parts.next().unwrap_or_default());
    let extension =
        EXTENSIONS.into_iter().find(|it| it.as_bytes() == extension).unwrap_or_default();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hosts").with_extension(extension);
    fs::write(&path, content).unwrap();
    if !shared.is_empty() {
        fs::create_dir(folder.path().join("group_vars")).unwrap();
        fs::write(folder.path().join("group_vars/all.yml"), shared).unwrap();
    }
    Unread::of(&path, &content.to_str_lossy());
    let data = (!data.is_empty()).then(|| data.to_str_lossy().into_owned());
    let options = LoadOptions { data: data.into_iter().collect(), ..LoadOptions::default() };
    let Ok(inventory) = Inventory::load(&[path.display().to_string()], &options) else {
        return false;
    };
    // With `@`, a limit names a file of this machine.
    let _ = inventory.select(Some(&limit.to_str_lossy().replace('@', "")), &[]);
    for host in inventory.hosts().take(MOST_HOSTS) {
        let _ = (inventory.data(host), inventory.origins(host), inventory.connection(host));
        assert_eq!(inventory.find(inventory.name(host)), Some(host));
    }
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let read = |path: &str| fs::read_to_string(crate::in_repository(path)).unwrap();
    let tested = |name: &str| read(&format!("host/inventory/tests/inventory/{name}"));
    let ini = "[web]\nweb[01:03].example:2222 ansible_user=me a='b c' # why\n[::1]:22\n\
        [web:vars]\nansible_ssh_common_args=-o ProxyJump=j\nlist=[1, {'a': None}]\n[all:children]\nweb\n";
    let files = [
        (ini.to_owned(), "ini"),
        (tested("literals.ini"), "ini"),
        (tested("anchors.yml"), "yml"),
        (tested("references.yml"), "yml"),
        (tested("two-containers.yml"), ""),
        (read("tests/released/0.1.0/inventory.json"), "json"),
    ];
    let shared =
        "x: \"{{ inventory_hostname | upper }}\"\ny: !unsafe '{{ x }}'\nz: !vault |\n  0\n";
    let limit = "all:&web[0:1]:!~^db.*,w*";
    files
        .iter()
        .map(|(file, extension)| crate::join([file, *extension, shared, limit, "a=1"]))
        .collect()
}
