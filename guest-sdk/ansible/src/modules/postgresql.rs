use plan_sdk::Value as Wire;

use super::mysql::login_password;
use super::{Arguments, Module, Step, Work};
use crate::stop::Result;
use crate::template::secrets;

/// Every name is quoted, whatever `trust_input` says.
macro_rules! with_login {
    ($own:literal) => {
        concat!($own, " state login_user|login login_password login_host|host login_port|port login_unix_socket|unix_socket ssl_mode \
            ca_cert|ssl_rootcert ssl_cert ssl_key trust_input")
    };
}

pub const DB: Module = Module {
    names: "postgresql_db",
    arguments: with_login!(
        "name|db owner template encoding lc_collate lc_ctype conn_limit maintenance_db force"
    ),
    translate: database,
};

pub const USER: Module = Module {
    names: "postgresql_user",
    arguments: with_login!(
        "name|user password encrypted role_attr_flags expires conn_limit no_password_changes login_db|db fail_on_user|fail_on_role"
    ),
    translate: user,
};

pub const PRIVS: Module = Module {
    names: "postgresql_privs",
    arguments: with_login!(
        "roles|role login_db|db|database privs|priv type objs|obj schema target_roles grant_option|admin_option fail_on_role"
    ),
    translate: privileges,
};

fn logged_in(args: &Arguments, step: Step) -> Result<Step> {
    let host = args.filled("login_host")?;
    let socket = args
        .filled("login_unix_socket")?
        .filter(|_| host.as_ref().is_none_or(|it| it == "localhost"));
    let mut options = Vec::new();
    for (name, keyword) in [
        ("ssl_mode", "sslmode"),
        ("ca_cert", "sslrootcert"),
        ("ssl_cert", "sslcert"),
        ("ssl_key", "sslkey"),
    ] {
        options.extend(args.filled(name)?.map(|value| (keyword.to_owned(), value.into())));
    }
    let step = step
        .with("present", args.is_present()?)
        .with("login_host", socket.or(host))
        .with("login_port", args.integer("login_port")?)
        .with("login_user", login_user(args)?)
        .with("login_options", (!options.is_empty()).then_some(Wire::Map(options)));
    login_password(args, step, "PGPASSWORD", "~/.pgpass")
}

fn login_user(args: &Arguments) -> Result<String> {
    Ok(args.filled("login_user")?.unwrap_or("postgres".into()))
}

fn database(args: &Arguments) -> Result<Work> {
    args.only_as("force=false")?;
    if let Some(state @ ("dump" | "restore" | "rename")) = args.text("state")?.as_deref() {
        return Err(args.unsupported(&format!("the `state` {state}")));
    }
    let (name, locale) = (args.required("name")?, args.filled("lc_collate")?);
    if locale != args.filled("lc_ctype")? {
        return Err(args.unsupported("`lc_collate` and `lc_ctype` that differ"));
    }
    let step = Step::new("postgres.database")
        .with("database", &*name)
        .with("owner", args.filled("owner")?)
        .with("template", args.filled("template")?)
        .with("encoding", args.filled("encoding")?)
        .with("locale", locale)
        .with(
            "connection_limit",
            args.filled("conn_limit")?.map_or(Ok(None), |_| args.integer("conn_limit"))?,
        )
        .with("login_database", args.filled("maintenance_db")?);
    Ok(Work::from(logged_in(args, step)?).returning("db", name))
}

/// A role belongs to the whole server, so `login_db` makes no difference.
fn user(args: &Arguments) -> Result<Work> {
    args.only_as("fail_on_user=true")?;
    let (name, password) =
        (args.required("name")?, args.content("password")?.filter(|it| !it.is_empty()));
    let is_hash = |text: &String| {
        !secrets::is_in(text)
            && (text.starts_with("SCRAM-SHA-256$") || text.starts_with("md5") && text.len() == 35)
    };
    let step = Step::new("postgres.role")
        .with("role", &*name)
        .with(
            if password.as_ref().is_some_and(is_hash) { "password_hash" } else { "password" },
            password,
        )
        .with("update_password", !args.is("no_password_changes", false)?)
        .with("attributes", args.names("role_attr_flags")?)
        .with("valid_until", args.filled("expires")?)
        .with("connection_limit", args.integer("conn_limit")?);
    Ok(Work::from(logged_in(args, step)?).returning("user", name))
}

fn privileges(args: &Arguments) -> Result<Work> {
    args.only_as("fail_on_role=true")?;
    let (database, objects, schema) =
        (args.required("login_db")?, args.names("objs")?, args.filled("schema")?);
    let grant = |database: &str| {
        Step::new("postgres.grant").with("database", database).with("exclusive", false)
    };
    let targets: Vec<Step> = match args.filled("type")?.as_deref().unwrap_or("table") {
        "database" if objects.is_empty() => vec![grant(&database)],
        _ if objects.is_empty() => return Err(args.missing("objs")),
        "database" => objects.iter().map(|name| grant(name)).collect(),
        "schema" => objects
            .iter()
            .map(|name| grant(&database).with("objects", "schema").with("schema", &**name))
            .collect(),
        kind @ ("table" | "sequence") => {
            let names = (objects != ["ALL_IN_SCHEMA"]).then_some(objects);
            vec![
                grant(&database)
                    .with("objects", format!("{kind}s"))
                    .with("schema", schema)
                    .with("names", names),
            ]
        }
        "default_privs" => default_privileges(args, &database, &objects, schema)?,
        kind => return Err(args.unsupported(&format!("the `type` {kind}"))),
    };
    let mut steps = Vec::new();
    for role in args.names("roles")? {
        for target in &targets {
            let step = target.clone().with("role", &*role).with("privileges", args.names("privs")?);
            steps.push(logged_in(args, step.with("grant_option", args.flag("grant_option")?))?);
        }
    }
    Ok(Work::of(steps))
}

fn default_privileges(
    args: &Arguments,
    database: &str,
    kinds: &[String],
    schema: Option<String>,
) -> Result<Vec<Step>> {
    let schema = schema.or(Some("public".into())).filter(|it| it != "not-specified");
    let creators = Some(args.names("target_roles")?)
        .filter(|it| !it.is_empty())
        .unwrap_or(vec![login_user(args)?]);
    let mut steps = Vec::new();
    for kind in kinds.iter().map(|it| it.to_lowercase()) {
        if !["tables", "sequences"].contains(&kind.as_str()) {
            return Err(args.unsupported(&format!("default privileges on {kind}")));
        }
        let step = Step::new("postgres.default_privileges")
            .with("database", database)
            .with("objects", kind)
            .with("schema", schema.clone());
        steps.extend(creators.iter().map(|creator| step.clone().with("creator", &**creator)));
    }
    Ok(steps)
}
