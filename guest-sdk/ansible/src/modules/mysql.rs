use plan_core::shell::{quote, quote_all};
use plan_sdk::{Value as Wire, map};

use super::{Arguments, Module, Step, Work};
use crate::stop::Result;
use crate::template::secrets;
use crate::vars;

macro_rules! with_login {
    ($own:literal) => {
        concat!($own, " login_user login_password login_host login_port login_unix_socket config_file check_implicit_admin connect_timeout sql_log_bin")
    };
}

pub const DB: Module = Module {
    names: "mysql_db",
    arguments: with_login!("name|db state encoding collation target"),
    translate: database,
};

pub const USER: Module = Module {
    names: "mysql_user",
    arguments: with_login!(
        "name|user host host_all state password encrypted update_password plugin plugin_auth_string plugin_hash_string priv \
        append_privs subtract_privs locked tls_requires resource_limits column_case_sensitive"
    ),
    translate: user,
};

/// The client takes it from a variable.
pub fn login_password(args: &Arguments, step: Step, variable: &str, file: &str) -> Result<Step> {
    match args.content("login_password")?.filter(|it| !it.is_empty()) {
        // What a command prints is withheld once it has been given a secret.
        Some(password) if secrets::is_in(&password) => Err(args
            .unsupported("a secret as `login_password`")
            .hint(format!("put it in {file} with an earlier task"))),
        password => Ok(step.option("env", password.map(|it| map! { variable => it }))),
    }
}

/// Each is an argument, and the client's option. Without any, it takes the usual socket.
fn login(args: &Arguments) -> Result<Vec<(&'static str, &'static str, Wire)>> {
    args.only_as("sql_log_bin=true")?;
    let socket = args.filled("login_unix_socket")?;
    let host = args.filled("login_host")?.filter(|it| it != "localhost" && socket.is_none());
    let port = args.integer("login_port")?.filter(|it| *it != 3306 && socket.is_none());
    let file = args
        .filled("config_file")?
        .filter(|it| !["~/.my.cnf", "/root/.my.cnf"].contains(&it.as_str()));
    let all = [
        ("login_file", "defaults-extra-file", file.into()),
        ("login_socket", "socket", socket.into()),
        ("login_host", "host", host.into()),
        ("login_port", "port", port.into()),
        ("login_user", "user", args.filled("login_user")?.into()),
    ];
    Ok(all.into_iter().filter(|it| it.2 != Wire::Null).collect())
}

fn logged_in(args: &Arguments, step: Step) -> Result<Step> {
    let step = login(args)?.into_iter().fold(step, |step, (name, _, value)| step.with(name, value));
    login_password(args, step, "MYSQL_PWD", "~/.my.cnf")
}

fn database(args: &Arguments) -> Result<Work> {
    let (names, state) = (
        args.names("name")?,
        args.choice("state", &["present", "absent", "import", "dump"])?.unwrap_or("present"),
    );
    let mut steps = Vec::new();
    for name in names.iter().filter(|it| state != "dump" && (*it != "all" || state != "import")) {
        let step = Step::new("mysql.database")
            .with("database", &**name)
            .with("present", state != "absent")
            .with("alter", false);
        steps.push(logged_in(
            args,
            step.with("charset", args.filled("encoding")?)
                .with("collation", args.filled("collation")?),
        )?);
    }
    if ["import", "dump"].contains(&state) {
        let step =
            Step::new("server.shell").with("commands", transfer(args, state, &names)?).every_time();
        steps.push(login_password(args, step, "MYSQL_PWD", "~/.my.cnf")?);
    }
    Ok(Work::of(steps).returning("db", names.join(" ")).returning("db_list", names))
}

fn transfer(args: &Arguments, state: &str, names: &[String]) -> Result<String> {
    let target = args.required("target")?;
    let packer = [(".gz", "gzip"), (".bz2", "bzip2"), (".xz", "xz"), (".zst", "zstd")]
        .into_iter()
        .find(|it| target.ends_with(it.0));
    let option = |(_, option, value): (_, &str, Wire)| {
        format!("--{option}={}", crate::engine::from_wire(value))
    };
    let (options, target, is_all) =
        (quote_all(login(args)?.into_iter().map(option)), quote(&target), names == ["all"]);
    if state == "import" {
        let client = format!(
            "\"$(command -v mariadb || echo mysql)\" {options} {}",
            quote_all(names.iter().filter(|_| !is_all))
        );
        return Ok(packer.map_or(format!("{client} <{target}"), |(_, it)| {
            format!("{it} -t {target} && {it} -dc {target} | {client}")
        }));
    }
    let which = if is_all {
        "--all-databases".to_owned()
    } else {
        format!("{}{}", if names.len() > 1 { "--databases " } else { "" }, quote_all(names))
    };
    let dump =
        format!("\"$(command -v mariadb-dump || echo mysqldump)\" {options} --quick {which}");
    Ok(packer.map_or(format!("{dump} >{target}"), |(_, it)| format!("[ -z \"$({{ {{ {dump} || echo failed >&3; }} | {it} >{target} || echo failed; }} 3>&1)\" ]")))
}

fn user(args: &Arguments) -> Result<Work> {
    args.only_as("tls_requires= resource_limits=")?;
    let (name, present) = (args.required("name")?, args.is_present()?);
    let mut step = Step::new("mysql.user").with("user", &*name).with("host", args.filled("host")?);
    step = step.with("every_host", args.is("host_all", false)?).with("present", present);
    if present {
        let is_given = args.value("priv").is_some_and(minijinja::Value::is_true);
        let mode = if args.is("subtract_privs", false)? {
            "revoke"
        } else if args.is("append_privs", false)? || !is_given {
            "add"
        } else {
            "exact"
        };
        step = authenticated(args, step)?
            .with("locked", args.flag("locked")?)
            .with("grants", grants(args)?)
            .with("grants_mode", mode);
    }
    Ok(Work::from(logged_in(args, step)?).returning("user", name))
}

fn authenticated(args: &Arguments, step: Step) -> Result<Step> {
    let filled = |name| Ok(args.content(name)?.filter(|it| !it.is_empty()));
    let (password, hash) = match args.is("encrypted", false)? {
        true => (None, args.filled("password")?),
        false => (
            filled("password")?.or(filled("plugin_auth_string")?),
            args.filled("plugin_hash_string")?,
        ),
    };
    let step = match args.filled("plugin")?.as_deref() {
        None => step,
        Some("unix_socket" | "auth_socket") => step.with("socket_login", true),
        Some(plugin @ ("mysql_native_password" | "caching_sha2_password")) => {
            step.with("password_plugin", plugin)
        }
        Some(plugin) => return Err(args.unsupported(&format!("the `plugin` {plugin}"))),
    };
    let updates = args.choice("update_password", &["always", "on_create"])? != Some("on_create");
    Ok(step
        .with("password", password)
        .with("password_hash", hash)
        .with("update_password", updates)
        .with("allow_no_password", true)
        .with("allow_lockout", true))
}

/// From `shop.*:SELECT,INSERT/*.*:PROCESS`, or a map of those.
fn grants(args: &Arguments) -> Result<Wire> {
    let levels = match args.value("priv") {
        Some(levels) if vars::is_map(levels) => args.map("priv")?,
        _ => {
            let split = |part: &str| {
                part.rsplit_once(':')
                    .map(|(level, names)| (level.trim().to_owned(), names.to_owned()))
            };
            let text = args.text("priv")?.unwrap_or_default();
            let levels: Option<_> =
                text.split('/').filter(|it| !it.trim().is_empty()).map(split).collect();
            levels.ok_or_else(|| args.wrong("priv", "like `shop.*:SELECT,INSERT/*.*:PROCESS`"))?
        }
    };
    if levels.iter().any(|(level, names)| {
        names.contains('(') || ["FUNCTION ", "PROCEDURE "].iter().any(|it| level.starts_with(it))
    }) {
        return Err(args.unsupported("privileges on columns or routines"));
    }
    Ok(Wire::Map(
        levels
            .into_iter()
            .map(|(level, names)| (level, names.split(',').map(str::trim).collect()))
            .collect(),
    ))
}
