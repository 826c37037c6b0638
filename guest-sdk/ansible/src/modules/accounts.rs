//! Users and groups.

use plan_sdk::{Value as Wire, map};

use super::{Arguments, Module, Step, Values, Work};
use crate::engine::{Host, from_wire, text_of};
use crate::stop::Result;

pub const USER: Module = Module {
    names: "user",
    arguments: "name|user state uid non_unique comment group groups append shell home create_home|createhome move_home system password update_password \
        password_lock expires password_expire_min password_expire_max password_expire_warn password_expire_account_disable remove force local skeleton \
        generate_ssh_key ssh_key_bits ssh_key_type ssh_key_file ssh_key_comment ssh_key_passphrase",
    translate: user,
};

pub const GROUP: Module = Module {
    names: "group",
    arguments: "name state gid system local non_unique force",
    translate: group,
};

const LIMITS: [(&str, &str); 4] = [
    ("password_expire_min", "min_days"),
    ("password_expire_max", "max_days"),
    ("password_expire_warn", "warn_days"),
    ("password_expire_account_disable", "inactive_days"),
];

fn user(args: &Arguments) -> Result<Work> {
    args.only_as("local=false skeleton=/etc/skel")?;
    let name = args.required("name")?;
    let step = Step::new("server.user").with("user", &*name);
    if !args.is_present()? {
        let step = step.with("present", false).with("remove_home", args.is("remove", false)?);
        return Ok(Work::from(step.with("kill_processes", args.is("force", false)?))
            .returning("name", name)
            .returning("state", "absent"));
    }
    let expires = args
        .filled("expires")?
        .map(|it| it.parse::<f64>().map_err(|_| args.wrong("expires", "a number")))
        .transpose()?;
    let mut step = step
        .with("uid", args.integer("uid")?)
        .with("unique", !args.is("non_unique", false)?)
        .with("comment", args.text("comment")?)
        .with("group", args.filled("group")?)
        .with("groups", args.has("groups").then(|| args.names("groups")).transpose()?)
        .with("append", args.is("append", false)?)
        .with("shell", args.filled("shell")?)
        .with("home", args.filled("home")?)
        .with("ensure_home", args.is("create_home", true)?)
        .with("move_home", args.is("move_home", false)?)
        .with("system", args.is("system", false)?)
        .with("password", args.content("password")?)
        .with(
            "update_password",
            args.choice("update_password", &["always", "on_create"])? != Some("on_create"),
        )
        .with("locked", args.flag("password_lock")?)
        .with("expires", expires.map(|seconds| seconds.floor() as i64))
        .with("join_namesake", false)
        .with("list_primary", true);
    for (given, limit) in LIMITS {
        step = step.with(limit, args.integer(given)?);
    }
    let (mut steps, mut key) = (vec![step], None);
    if args.is("generate_ssh_key", false)? {
        args.only_as("ssh_key_passphrase= force=false")?;
        let algorithm = args.filled("ssh_key_type")?.unwrap_or("rsa".into());
        let path =
            key.insert(args.filled("ssh_key_file")?.unwrap_or(format!(".ssh/id_{algorithm}")));
        let comment = match args.text("ssh_key_comment")? {
            Some(comment) => comment,
            None => format!(
                "ansible-generated on {}",
                args.host.look_before_run("uname -n")?.stdout.trim()
            ),
        };
        let step = Step::new("server.ssh_key")
            .with("path", &**path)
            .with("account", &*name)
            .with("algorithm", algorithm);
        steps.push(
            step.with("bits", args.integer("ssh_key_bits")?.filter(|bits| *bits > 0))
                .with("comment", comment),
        );
    }
    let mut work = Work::of(steps).returning("name", &*name).returning("state", "present");
    work.returned.extend(
        args.has("groups")
            .then(|| args.names("groups"))
            .transpose()?
            .map(|it| ("groups", it.join(",").into())),
    );
    let host = args.host.clone();
    let names = &["uid", "group", "comment", "home", "shell", "ssh_key_file", "ssh_public_key"];
    Ok(work.returning_on_demand(names, move || describe(&host, &name, key.as_deref())))
}

fn describe(host: &Host, name: &str, key: Option<&str>) -> Result<Values> {
    let found = host.fact("server.users", Wire::Map(Vec::new()))?[name].clone();
    let fields = [
        ("uid", "uid"),
        ("group", "gid"),
        ("comment", "comment"),
        ("home", "home"),
        ("shell", "shell"),
    ];
    let mut values =
        Vec::from_iter(fields.map(|(name, field)| (name, from_wire(found[field].clone()))));
    if let Some(key) = key {
        let path = crate::project::join(&text_of(&found["home"]), key);
        let public =
            text_of(&host.fact("files.contents", map! { "path" => format!("{path}.pub") })?);
        values.extend([("ssh_key_file", path.into()), ("ssh_public_key", public.trim().into())]);
    }
    Ok(values)
}

fn group(args: &Arguments) -> Result<Work> {
    args.only_as("local=false non_unique=false force=false")?;
    let (name, present, system) =
        (args.required("name")?, args.is_present()?, args.is("system", false)?);
    let step = Step::new("server.group").with("group", &*name).with("present", present);
    let work = Work::from(step.with("gid", args.integer("gid")?).with("system", system))
        .returning("name", &*name);
    let host = args.host.clone();
    Ok(work
        .returning("state", if present { "present" } else { "absent" })
        .returning("system", system)
        .returning_on_demand(&["gid"], move || {
            Ok(vec![(
                "gid",
                from_wire(
                    host.fact("server.groups", Wire::Map(Vec::new()))?[&*name]["gid"].clone(),
                ),
            )])
        }))
}
