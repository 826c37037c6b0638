use super::*;
use crate::database::absent;
use crate::server::{Checks, secret};

fn logs_in(host: &DatabaseHost, role: &str, password: &str) -> bool {
    let psql = format!("PGPASSWORD='{password}' psql -w -h 127.0.0.1 -U {role} postgres -c ''");
    host.host.run(&psql).status.success()
}

pub fn are_made_mended_and_dropped(host: &DatabaseHost) {
    host.sql("ALTER SYSTEM SET log_statement = 'all'; SELECT pg_reload_conf();");
    host.set_secret("db", "c4nary one");
    let staff = role("staff", json!({ "inherit": false }));
    let app = role(
        "app",
        json!({
            "login": true, "password": secret("db"), "member_of": ["staff"],
            "connection_limit": 5, "valid_until": "2099-01-31",
        }),
    );
    host.changes(json!([staff, app]));
    assert!(logs_in(host, "app", "c4nary one"));

    host.sql("ALTER ROLE app SUPERUSER");
    host.plan(&["--check"]).exits(3).says("superuser true → false");
    host.finds(
        "ALTER ROLE app CONNECTION LIMIT 9 VALID UNTIL 'infinity'; REVOKE staff FROM app;
         GRANT pg_monitor TO first WITH ADMIN OPTION; GRANT pg_monitor TO app GRANTED BY first;",
        &["connection_limit 9 → 5", "valid_until", "leave pg_monitor", "join staff"],
    );

    host.set_secret("db", "c4nary twö");
    host.plan(&["--check", "--diff-private"]).exits(3).says("password").never_says("c4nary");
    host.converge();
    assert!(logs_in(host, "app", "c4nary twö") && !logs_in(host, "app", "c4nary one"));

    host.changes(json!([role("app", json!({ "attributes": ["CREATEDB"] }))]));
    assert_eq!(
        host.sql("SELECT rolcanlogin AND rolcreatedb FROM pg_roles WHERE rolname = 'app'"),
        "t"
    );

    // A hash of the older kind counts, unless the step names a scheme.
    host.changes(json!([with(&app, json!({ "password_scheme": "md5" }))]));
    assert_eq!(host.sql("SELECT left(rolpassword, 3) FROM pg_authid WHERE rolname = 'app'"), "md5");
    assert_eq!(host.steps(json!([app])).verdicts(), "unchanged");

    let log = host.sh("cat /var/log/postgresql/*.log");
    assert!(log.contains("PASSWORD 'SCRAM-SHA-256$") && !log.contains("c4nary"));
    host.sql("ALTER SYSTEM RESET log_statement; SELECT pg_reload_conf();");

    host.changes(json!([absent(&staff), absent(&app)]));
    assert_eq!(host.sql("SELECT count(*) FROM pg_roles WHERE rolname IN ('app', 'staff')"), "0");
}

pub fn a_managed_server_is_reached_without_a_superuser(host: &DatabaseHost) {
    host.sql("CREATE ROLE boss LOGIN CREATEROLE CREATEDB PASSWORD 'boss-key'");
    host.sh("umask 077; echo '*:*:*:boss:boss-key' > /root/boss");
    let login = json!({
        "login_host": "127.0.0.1", "login_port": 5432, "login_user": "boss",
        "login_file": "/root/boss", "login_options": { "sslmode": "disable" },
    });
    let tenant =
        with(&role("tenant", login.clone()), json!({ "login": true, "password": secret("db") }));
    host.changes(json!([tenant, database("rented", login.clone())]));
    host.set_secret("db", "c4nary three");
    host.mends(&["password"]);
    assert!(logs_in(host, "tenant", "c4nary three"));

    host.refuses(with(&role("boss", login.clone()), json!({ "login": true })), "would lose");
    host.refuses(setting("work_mem", "8MB", login), "no superuser");
}
