use super::*;
use crate::database::absent;
use crate::server::{Checks, secret};

fn logs_in(host: &DatabaseHost, user: &str, password: &str) -> bool {
    let client = format!("mariadb -h 127.0.0.1 -u {user} '-p{password}' -e 'SELECT 1'");
    host.host.run(&client).status.success()
}

pub fn are_made_mended_and_dropped(host: &DatabaseHost) {
    host.sql("SET GLOBAL general_log_file = 'all.log', general_log = ON");
    host.set_secret("db", "c4nary one");
    let watcher = role("watcher", json!({ "global_privileges": ["process", "slave monitor"] }));
    let deputy = role(
        "deputy",
        json!({ "global_privileges": ["all"], "grant_option": true, "roles": ["watcher"] }),
    );
    let app = user(
        "app",
        json!({
            "password": secret("db"), "roles": ["watcher"], "default_role": "watcher",
            "locked": false, "require_tls": false, "connection_limit": 5,
        }),
    );
    host.changes(json!([watcher, deputy, app]));
    assert!(logs_in(host, "app", "c4nary one"));
    assert!(host.sql("SHOW GRANTS FOR deputy").contains("ALL PRIVILEGES ON *.*"));

    host.sql("GRANT SUPER ON *.* TO app@localhost WITH GRANT OPTION");
    host.plan(&["--check"]).exits(3).says("revoke SUPER, GRANT OPTION on *.*");
    host.finds(
        "ALTER USER app@localhost IDENTIFIED VIA unix_socket REQUIRE SSL
           WITH MAX_USER_CONNECTIONS 9 ACCOUNT LOCK;
         GRANT deputy TO app@localhost; SET DEFAULT ROLE deputy FOR app@localhost;
         GRANT FILE ON *.* TO watcher;",
        &[
            "unix_socket → mysql_native_password",
            "require_tls true → false",
            "9 → 5",
            "locked true → false",
            "leave deputy",
            "deputy → watcher",
            "revoke FILE",
        ],
    );

    host.set_secret("db", "c4nary two");
    host.plan(&["--check", "--diff-private"]).exits(3).says("password").never_says("c4nary");
    host.converge();
    assert!(logs_in(host, "app", "c4nary two") && !logs_in(host, "app", "c4nary one"));

    host.sql("SET GLOBAL general_log = OFF");
    let log = host.sh("cat /var/lib/mysql/all.log");
    assert!(log.contains("CREATE USER") && !log.contains("c4nary"));

    // One that is made again has nothing of the old one.
    host.goes_as_planned(json!([absent(&app), app, app]), "change change unchanged");
    host.changes(json!([absent(&watcher), absent(&deputy), absent(&app)]));
    assert_eq!(host.sql("SELECT count(*) FROM mysql.user WHERE User IN ('app', 'watcher')"), "0");
}

pub fn the_admin_keeps_its_way_in(host: &DatabaseHost) {
    let root = user(
        "root",
        json!({ "global_privileges": ["all"], "grant_option": true, "password": "root-key" }),
    );
    host.refuses(root.clone(), "the way that it logs in");
    host.changes(json!([with(&root, json!({ "socket_login": true }))]));

    host.sh("umask 077; printf '[client]\\npassword=root-key\\n' > /root/login.cnf");
    let login = json!({ "login_host": "127.0.0.1", "login_port": 3306, "login_user": "root", "login_file": "/root/login.cnf" });
    host.changes(json!([database("rented", login.clone())]));
    host.refuses(with(&setting("max_connections", "200"), login), "option_folder");
}

pub fn have_grants_on_every_level(host: &DatabaseHost) {
    let hash = host.sql("CREATE USER ''@localhost, shop@a, shop@b; SELECT PASSWORD('p')");
    let shop = |more: Value| with(&user("shop", json!({ "every_host": true })), more);
    let grants = json!({ "*.*": ["REPLICATION CLIENT"], "my_db.*": ["select", "GRANT"] });
    host.changes(json!([
        shop(json!({ "password_hash": hash, "grants": grants })),
        absent(&user("", json!({})))
    ]));
    host.changes(json!([shop(
        json!({ "grants": { "other.*": ["insert"] }, "grants_mode": "add" })
    )]));
    let shown = host.sql("SHOW GRANTS FOR shop@b");
    for words in [
        &hash,
        "BINLOG MONITOR",
        "SELECT ON `my_db`.* TO `shop`@`b` WITH GRANT",
        "INSERT ON `other`",
    ] {
        assert!(shown.contains(words), "{shown}");
    }
    host.changes(json!([shop(json!({ "grants": {} }))]));
    assert_eq!(host.sql("SHOW GRANTS FOR shop@a").lines().count(), 1);
}
