//! The modules that ask the host one thing.

use base64::Engine;
use indexmap::IndexMap;
use minijinja::Value;
use plan_core::shell::quote_all;
use plan_sdk::Value as Wire;

use super::{Arguments, Module, Work};
use crate::engine::text_of;
use crate::stop::Result;
use crate::vars;

pub const PING: Module = Module {
    names: "ping",
    arguments: "data",
    translate: |arguments| {
        Ok(Work::default().returning("ping", arguments.text("data")?.unwrap_or("pong".to_owned())))
    },
};
pub const SLURP: Module = Module { names: "slurp", arguments: "src|path", translate: slurp };
pub const GETENT: Module =
    Module { names: "getent", arguments: "database key split service fail_key", translate: getent };
pub const PACKAGE_FACTS: Module =
    Module { names: "package_facts", arguments: "manager strategy", translate: package_facts };
pub const SERVICE_FACTS: Module =
    Module { names: "service_facts", arguments: "", translate: service_facts };

fn failure(message: String) -> Work {
    Work::default().returning("failed", true).returning("msg", message)
}

fn with_fact(name: &'static str, value: Value) -> Work {
    Work { facts: vec![(name, value)], ..Work::default() }
}

fn slurp(arguments: &Arguments) -> Result<Work> {
    let path = arguments.required("src")?;
    let bytes = match arguments.host.fact("files.contents", plan_sdk::map! { "path" => &path })? {
        Wire::Text(text) => text.into_bytes(),
        Wire::Bytes(bytes) => bytes,
        _ => return Ok(failure(format!("file not found: {path}"))),
    };
    let content = base64::engine::general_purpose::STANDARD.encode(bytes);
    Ok(Work::default()
        .returning("content", content)
        .returning("encoding", "base64")
        .returning("source", path))
}

fn getent(arguments: &Arguments) -> Result<Work> {
    let (database, key) = (arguments.required("database")?, arguments.text("key")?);
    let service = arguments.text("service")?.into_iter().flat_map(|it| ["-s".to_owned(), it]);
    let printed = arguments.host.look(&format!(
        "getent {}",
        quote_all(service.chain([database.clone()]).chain(key.clone()))
    ))?;
    let has_colons = ["passwd", "shadow", "group", "gshadow"].contains(&&*database);
    let separator = arguments.text("split")?.or(has_colons.then(|| ":".to_owned()));
    let mut rows = IndexMap::<String, Vec<Value>>::new();
    for line in printed.stdout.lines() {
        let fields: Vec<&str> = separator
            .as_ref()
            .map_or_else(|| line.split_whitespace().collect(), |it| line.split(it).collect());
        fields.split_first().into_iter().for_each(|(name, rest)| {
            rows.entry(name.to_string()).or_default().push(rest.iter().copied().collect())
        });
    }
    let found = match (printed.status, key) {
        (0, _) => vars::map(rows.into_iter().map(|(name, rows)| {
            (name, if let [only] = &rows[..] { only.clone() } else { rows.into() })
        })),
        (2, Some(key)) if !arguments.is("fail_key", true)? => vars::map([(key, ().into())]),
        (2, _) => {
            return Ok(failure(
                "One or more supplied key could not be found in the database.".to_owned(),
            ));
        }
        (status, _) => {
            return Ok(failure(format!("getent exited with {status}: {}", printed.stderr.trim())));
        }
    };
    Ok(with_fact(format!("getent_{database}").leak(), found))
}

fn package_facts(arguments: &Arguments) -> Result<Work> {
    let managers = [
        ("dpkg", "deb.packages", "apt"),
        ("rpm", "rpm.packages", "rpm"),
        ("apk", "apk.packages", "apk"),
        ("pacman", "pacman.packages", "pacman"),
    ];
    let script = format!(
        "for p in {}; do command -v $p >/dev/null && echo $p; done",
        managers.map(|it| it.0).join(" ")
    );
    let (programs, wanted) =
        (arguments.host.look_before_run(&script)?.stdout, arguments.list("manager")?);
    let is_wanted = |source: &str| {
        wanted.is_empty()
            || wanted.iter().any(|it| {
                it == "auto"
                    || it == source
                    || source == "rpm" && ["dnf", "dnf5", "yum", "zypper"].contains(&&**it)
            })
    };
    let Some((_, fact, source)) = managers
        .into_iter()
        .find(|it| is_wanted(it.2) && programs.lines().any(|program| program == it.0))
    else {
        return Ok(failure("the host has no package manager of that kind".to_owned()));
    };
    let Wire::Map(packages) = arguments.host.fact(fact, plan_sdk::map! {})? else {
        return Ok(Work::default());
    };
    let describe = |name: &str, version: &Wire| {
        let version = text_of(version);
        let parts = version
            .rsplit(':')
            .next()
            .and_then(|it| it.rsplit_once('-'))
            .filter(|_| source == "rpm");
        let fields =
            [("name", name), ("version", parts.map_or(&*version, |it| it.0)), ("source", source)]
                .into_iter()
                .chain(parts.map(|it| ("release", it.1)));
        vars::map(fields.map(|(key, it)| (key, it.into())))
    };
    let versions = |(name, versions): (String, Wire)| {
        let all = if let Wire::List(all) = versions { all } else { vec![versions] };
        (name.clone(), all.iter().map(|it| describe(&name, it)).collect())
    };
    Ok(with_fact("packages", vars::map(packages.into_iter().map(versions))))
}

fn service_facts(arguments: &Arguments) -> Result<Work> {
    let Wire::Map(units) = arguments.host.fact("systemd.units", plan_sdk::map! {})? else {
        return Ok(Work::default());
    };
    let service = |(name, unit): &(String, Wire)| {
        let state = if unit["sub"] == "running".into() { "running" } else { "stopped" };
        let status = Some(text_of(&unit["enablement"]))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| text_of(&unit["active"]));
        (
            name.clone(),
            vars::map([
                ("name", name.into()),
                ("state", state.into()),
                ("status", status.into()),
                ("source", "systemd".into()),
            ]),
        )
    };
    Ok(with_fact(
        "services",
        vars::map(units.iter().filter(|it| it.0.ends_with(".service")).map(service)),
    ))
}
