//! The queries whose rows all steps share. Each server skips those in the other's comments.

use crate::sql::literal;

/// Accounts, their privileges, and databases.
pub fn server() -> String {
    let server = |is_mariadb: &str, grants_take_patterns: &str| {
        let fields = [
            is_mariadb,
            "VERSION()",
            "CURRENT_USER()",
            "@@lower_case_table_names",
            grants_take_patterns,
        ];
        select("server", &[], &fields, "")
    };
    let privileges = |kind: &str, keys: &[&str], table: &str| {
        let fields = ["PRIVILEGE_TYPE", "IS_GRANTABLE"];
        select(kind, keys, &fields, &format!("FROM information_schema.{table}"))
    };
    [
        on_mariadb(server("1", "1")),
        on_mysql(server("0", "NOT @@partial_revokes")),
        mariadb_accounts().map(on_mariadb).concat(),
        mysql_accounts().map(on_mysql).concat(),
        everywhere(privileges("global", &["GRANTEE"], "USER_PRIVILEGES")),
        everywhere(privileges("schema", &["GRANTEE", "TABLE_SCHEMA"], "SCHEMA_PRIVILEGES")),
        everywhere(privileges(
            "table",
            &["GRANTEE", "TABLE_SCHEMA", "TABLE_NAME"],
            "TABLE_PRIVILEGES",
        )),
        everywhere(select(
            "level",
            &["GRANTEE"],
            &["TABLE_SCHEMA", "'*'"],
            "FROM information_schema.SCHEMA_PRIVILEGES GROUP BY GRANTEE, TABLE_SCHEMA",
        )),
        everywhere(select(
            "level",
            &["GRANTEE"],
            &["TABLE_SCHEMA", "TABLE_NAME"],
            "FROM information_schema.TABLE_PRIVILEGES GROUP BY GRANTEE, TABLE_SCHEMA, TABLE_NAME",
        )),
        on_mariadb(select("host", &["User"], &["Host"], "FROM mysql.global_priv WHERE Host <> ''")),
        on_mysql(select("host", &["User"], &["Host"], "FROM mysql.user")),
        everywhere(select(
            "database",
            &["SCHEMA_NAME"],
            &["DEFAULT_CHARACTER_SET_NAME", "DEFAULT_COLLATION_NAME"],
            "FROM information_schema.SCHEMATA",
        )),
    ]
    .concat()
}

/// An account, as `information_schema` spells it.
fn grantee(user: &str, host: &str) -> String {
    format!("CONCAT('''', {user}, '''@''', LOWER({host}), '''')")
}

/// By their bits in `mysql.global_priv`, where the grant option is bit 10.
const MARIADB_PRIVILEGES: &str = "SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,RELOAD,SHUTDOWN,PROCESS,\
    FILE,USAGE,REFERENCES,INDEX,ALTER,SHOW DATABASES,SUPER,CREATE TEMPORARY TABLES,LOCK TABLES,EXECUTE,\
    REPLICATION SLAVE,BINLOG MONITOR,CREATE VIEW,SHOW VIEW,CREATE ROUTINE,ALTER ROUTINE,CREATE USER,\
    EVENT,TRIGGER,CREATE TABLESPACE,DELETE HISTORY,SET USER,FEDERATED ADMIN,CONNECTION ADMIN,\
    READ_ONLY ADMIN,REPLICATION SLAVE ADMIN,REPLICATION MASTER ADMIN,BINLOG ADMIN,BINLOG REPLAY,\
    SLAVE MONITOR,SHOW CREATE ROUTINE";

fn mariadb_accounts() -> [String; 5] {
    let account = grantee("User", "Host");
    let value = |path: &str| format!("JSON_VALUE(Priv, '$.{path}')");
    let is_true = |path: &str| format!("JSON_EXTRACT(Priv, '$.{path}') = 'true'");
    let other = |field: &str| format!("JSON_VALUE(Priv, CONCAT('$.auth_or[', n, '].{field}'))");
    let places = Vec::from_iter((0..8).map(|n| format!("SELECT {n} n"))).join(" UNION ");
    let bits = MARIADB_PRIVILEGES.split(',').enumerate();
    let bits = Vec::from_iter(bits.map(|(n, name)| format!("SELECT {n} n, '{name}' name")))
        .join(" UNION ");
    let access = format!("CAST({} AS UNSIGNED)", value("access"));
    [
        select(
            "account",
            &[&account],
            &[
                "Host = ''",
                &is_true("account_locked"),
                &format!("{} > 0", value("ssl_type")),
                &format!("COALESCE({}, 0)", value("max_user_connections")),
            ],
            "FROM mysql.global_priv",
        ),
        format!(
            "{} UNION ALL {}",
            select(
                "method",
                &[&account],
                &[&value("plugin"), &value("authentication_string")],
                "FROM mysql.global_priv"
            ),
            select(
                "method",
                &[&account],
                &[&other("plugin"), &other("authentication_string")],
                &format!("FROM mysql.global_priv, ({places}) p WHERE {} <> ''", other("plugin")),
            ),
        ),
        select("membership", &[&account], &["Role", "''"], "FROM mysql.roles_mapping"),
        select(
            "default_role",
            &[&account],
            &[&value("default_role")],
            &format!("FROM mysql.global_priv WHERE {} <> ''", value("default_role")),
        ),
        // `USER_PRIVILEGES` leaves roles out.
        select(
            "global",
            &[&account],
            &["name", &format!("IF({access} & 1024, 'YES', 'NO')")],
            &format!("FROM mysql.global_priv, ({bits}) b WHERE Host = '' AND {access} >> n & 1"),
        ),
    ]
}

fn mysql_accounts() -> [String; 4] {
    let account = grantee("User", "Host");
    let is_role = "Host = '%' AND account_locked = 'Y' AND authentication_string = ''";
    let fields = [is_role, "account_locked = 'Y'", "ssl_type <> ''", "max_user_connections"];
    let stored =
        "IF(plugin = 'caching_sha2_password', HEX(authentication_string), authentication_string)";
    [
        select("account", &[&account], &fields, "FROM mysql.user"),
        select("method", &[&account], &["plugin", stored], "FROM mysql.user"),
        select(
            "membership",
            &[&grantee("TO_USER", "TO_HOST")],
            &["FROM_USER", "FROM_HOST"],
            "FROM mysql.role_edges",
        ),
        select("default_role", &[&account], &["DEFAULT_ROLE_USER"], "FROM mysql.default_roles"),
    ]
}

/// Each row is a character set and a collation.
pub fn collations() -> String {
    let collations = |name: &str| {
        let table = "FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY";
        select("collation", &[name], &["CHARACTER_SET_NAME", name], table)
    };
    [
        everywhere(select(
            "usual",
            &[],
            &["@@global.character_set_server", "@@global.collation_server"],
            "",
        )),
        everywhere(select(
            "charset",
            &["CHARACTER_SET_NAME"],
            &["CHARACTER_SET_NAME", "DEFAULT_COLLATE_NAME"],
            "FROM information_schema.CHARACTER_SETS",
        )),
        everywhere(collations("COLLATION_NAME")),
        format!("/*M!101000 {} */;\n", collations("FULL_COLLATION_NAME")),
    ]
    .concat()
}

pub fn tables(database: &str) -> String {
    let from = format!("FROM information_schema.TABLES WHERE TABLE_SCHEMA = {}", literal(database));
    everywhere(select("table", &["TABLE_NAME"], &[], &from))
}

pub fn plugins() -> String {
    let is_installed = "LOWER(PLUGIN_NAME) IN (SELECT LOWER(name) FROM mysql.plugin)";
    let fields = ["PLUGIN_STATUS", is_installed];
    everywhere(select(
        "plugin",
        &["LOWER(PLUGIN_NAME)"],
        &fields,
        "FROM information_schema.PLUGINS",
    ))
}

pub fn settings() -> String {
    let name = ["LOWER(VARIABLE_NAME)"];
    let mariadb = "FROM information_schema.SYSTEM_VARIABLES WHERE VARIABLE_SCOPE <> 'SESSION ONLY'";
    let definition = [
        "VARIABLE_TYPE",
        "READ_ONLY",
        "COMMAND_LINE_ARGUMENT IS NULL",
        "NUMERIC_MIN_VALUE",
        "NUMERIC_MAX_VALUE",
        "NUMERIC_BLOCK_SIZE",
        "ENUM_VALUE_LIST",
    ];
    let from_mysql = |kind: &str, table: &str| {
        on_mysql(select(
            kind,
            &name,
            &["VARIABLE_VALUE"],
            &format!("FROM performance_schema.{table}"),
        ))
    };
    [
        on_mariadb(select("running", &name, &["GLOBAL_VALUE"], mariadb)),
        on_mariadb(select("definition", &name, &definition, mariadb)),
        from_mysql("running", "global_variables"),
        from_mysql("saved", "persisted_variables"),
    ]
    .concat()
}

fn select(kind: &str, keys: &[&str], fields: &[&str], from: &str) -> String {
    let hex = |it: &str| format!("LOWER(HEX(COALESCE(CONVERT({it} USING utf8mb4), '')))");
    let key: String = keys.iter().map(|it| format!(", ':', {}", hex(it))).collect();
    let fields: String = fields.iter().map(|it| format!(", {}", hex(it))).collect();
    format!("SELECT CONCAT('{kind}'{key}){fields} {from}")
}

fn everywhere(query: String) -> String {
    query + ";\n"
}

fn on_mariadb(query: String) -> String {
    format!("/*M! {query} */;\n")
}

/// MariaDB skips the versions that only MySQL has had.
fn on_mysql(query: String) -> String {
    format!("/*!80000 {query} */;\n")
}
