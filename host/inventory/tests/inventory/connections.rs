use plan_inventory::{Connection, Privilege, Route, Ssh};

use crate::support::*;

fn connection(line: &str) -> Result<Connection, String> {
    let folder = Folder::with(&[("hosts", &format!("[g]\n{line}\n"))]);
    let inventory = folder.load();
    inventory.connection(inventory.hosts().next().unwrap()).map_err(|error| folder.relative(error))
}

#[test]
fn ansible_and_pyinfra_names_mean_the_same() {
    let expected = Ssh {
        hostname: "192.0.2.1".into(),
        port: Some(22),
        user: Some("me".into()),
        key: Some("/k".into()),
        password: Some("007".into()),
        strict_host_key_checking: Some("no".into()),
        ..Ssh::default()
    };
    for line in [
        "h ssh_hostname=192.0.2.1 ssh_port=22 ssh_user=me ssh_key=/k ssh_password=007 \
         ssh_strict_host_key_checking=no",
        "h:22 ansible_host=me@192.0.2.1 ansible_ssh_private_key_file=/k ansible_ssh_pass=007 \
         ansible_host_key_checking=False",
    ] {
        assert_eq!(connection(line).unwrap().route, Route::Ssh(expected.clone()));
    }
}

#[test]
fn a_windows_host_has_its_own_names() {
    let inventory = load(
        "a ansible_shell_type=cmd win_username=Administrator win_password=hunter2\n\
         b ssh_shell=pwsh\nc ansible_shell_type=fish\nd\n",
    );
    let shells = ["a", "b", "c", "d"].map(|host| ssh(&inventory, host).shell);
    assert_eq!(shells, [Some("powershell"), Some("pwsh"), Some("sh"), None]);
    let Ssh { user, password, .. } = ssh(&inventory, "a");
    assert_eq!((user.as_deref(), password.as_deref()), (Some("Administrator"), Some("hunter2")));
    let data = inventory.data(inventory.hosts().next().unwrap()).unwrap();
    assert!(data.get("win_username").is_some() && data.get("win_password").is_none());
    assert!(connection("h ssh_shell=powershel").unwrap_err().contains("powershell"));
}

#[test]
fn the_strongest_place_wins_whichever_name_it_uses() {
    let inventory = load("a ansible_port=2\nb ansible_port=None\nc\n[all:vars]\nssh_port=1\n");
    assert_eq!(["a", "b", "c"].map(|host| ssh(&inventory, host).port), [Some(2), None, Some(1)]);
}

#[test]
fn ssh_arguments_are_split_as_a_shell_would() {
    let inventory = load(
        "h ansible_ssh_extra_args=-4\n[all:vars]\n\
         ansible_ssh_common_args='-o ProxyCommand=\"ssh -W %h:%p jump\"'\n",
    );
    assert_eq!(ssh(&inventory, "h").extra_args, ["-o", "ProxyCommand=ssh -W %h:%p jump", "-4"]);
}

#[test]
fn routes_other_than_ssh() {
    let container = |engine: &str| Route::Container { engine: engine.into(), name: "db".into() };
    for (line, route) in [
        ("@local", Route::Local),
        ("h ansible_connection=local", Route::Local),
        ("@docker/db", container("docker")),
        ("h ansible_connection=docker ansible_docker_host=db", container("docker")),
        ("@podman/db", container("podman")),
        ("db ansible_connection=community.docker.docker", container("docker")),
        ("h ansible_connection=podman ansible_host=db", container("podman")),
    ] {
        assert_eq!(connection(line).unwrap().route, route, "{line}");
    }
}

#[test]
fn privilege_comes_from_either_tool() {
    let none = Privilege::default;
    let app = || Some("app".to_owned());
    for (data, privilege) in [
        ("ansible_become_user=app", none()),
        ("ansible_become=true _sudo=false", none()),
        ("_sudo=true ansible_become=false", none()),
        (
            "ansible_become=yes ansible_become_user=app",
            Privilege { sudo: true, sudo_user: app(), ..none() },
        ),
        ("_sudo=True _sudo_user=app", Privilege { sudo: true, sudo_user: app(), ..none() }),
        (
            "ansible_become=1 ansible_become_method=su",
            Privilege { su_user: Some("root".into()), ..none() },
        ),
        ("ansible_become=on ansible_become_method=doas", Privilege { doas: true, ..none() }),
        (
            "ansible_become=1 ansible_sudo_user=app ansible_su_user=x",
            Privilege { sudo: true, sudo_user: app(), ..none() },
        ),
        ("_su_user=app", Privilege { su_user: app(), ..none() }),
        ("_sudo_password='a b;$c'", Privilege { password: Some("a b;$c".into()), ..none() }),
    ] {
        assert_eq!(connection(&format!("h {data}")).unwrap().privilege, privilege, "{data}");
    }
}

#[test]
fn a_bad_setting_is_refused_with_its_place() {
    for (line, words) in [
        ("-oProxyCommand", "the host name starts with `-`"),
        ("me@-x", "the host name starts with `-`"),
        ("'a b'", "holds whitespace"),
        ("@docker/--privileged", "the container name starts with `-`"),
        ("@vagrant/x", "no way to reach"),
        ("h ansible_host=-x", "`ansible_host` starts with `-`"),
        ("h ssh_user=-x", "`ssh_user` starts with `-`"),
        ("h ssh_user=\"'a\\x1b'\"", "control character"),
        ("h _sudo_user=-x", "`_sudo_user` starts with `-`"),
        ("h ssh_port=65536", "must be a port"),
        ("h ssh_port=True", "must be a port"),
        ("h ssh_key=[1]", "`ssh_key` must be text"),
        ("h _sudo=maybe", "true or false"),
        ("h ssh_strict_host_key_checking=never", "accept-new"),
        ("h ansible_connection=winrm", "one that plan supports"),
        ("h ansible_become=true ansible_become_method=runas", "one that plan supports"),
        ("h ansible_ssh_args=\"-o 'x\"", "never closed"),
        ("h ansible_host={{nothing}}", "`nothing`, which is not defined"),
    ] {
        let error = connection(line).unwrap_err();
        assert_has(&error, words);
        assert_has(&error, "--> hosts:2");
    }
}

#[test]
fn a_path_is_relative_to_the_file_that_sets_it() {
    let folder = Folder::with(&[
        ("i/hosts", "a ssh_key=./id ssh_config_file=~/config ssh_known_hosts_file=Cargo.toml\nb\n"),
        ("i/host_vars/b.yml", "ssh_key: id"),
    ]);
    let inventory = folder.load();
    let a = ssh(&inventory, "a");
    assert_eq!(a.key, Some(folder.path("i/id")));
    assert_eq!(a.config_file, Some(std::env::home_dir().unwrap().join("config")));
    // This one exists only in the working folder.
    assert_eq!(a.known_hosts_file, Some(std::path::absolute("Cargo.toml").unwrap()));
    assert_eq!(ssh(&inventory, "b").key, Some(folder.path("i/host_vars/id")));
}

#[test]
fn key_files_are_those_of_every_host() {
    let folder = Folder::with(&[
        ("hosts", "a ssh_key=/own\n[web]\nb\nc\n[all:vars]\nssh_key=/{{ inventory_hostname }}\n"),
        (
            "group_vars/web",
            "ansible_ssh_args: -o IdentityFile=/id -o ProxyCommand='ssh -i /jump j'",
        ),
        ("host_vars/c", "ansible_private_key_file: /late"),
    ]);
    let inventory = folder.load();
    let keys =
        || inventory.key_files().iter().map(|key| key.display().to_string()).collect::<Vec<_>>();
    assert_eq!(keys(), ["/a", "/b", "/c", "/id", "/jump", "/own"]);
    ssh(&inventory, "c");
    assert_eq!(keys(), ["/a", "/b", "/c", "/id", "/jump", "/late", "/own"]);
}
