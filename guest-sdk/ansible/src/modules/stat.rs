//! `stat`.

use minijinja::Value;
use plan_core::shell::quote;
use plan_sdk::Value as Wire;

use super::{Arguments, Module, Values, Work};
use crate::engine::{from_wire, text_of};
use crate::playbook::document::Document;
use crate::stop::{Result, Stop};
use crate::{project, vars};

pub const STAT: Module = Module {
    names: "stat",
    arguments: "path|dest|name follow get_checksum checksum_algorithm|checksum|checksum_algo get_mime|mime|mime_type|mime-type get_attributes|attr|attributes",
    translate: stat,
};

/// Whether the task's file, or another of its role, has this word.
pub fn is_mentioned(arguments: &Arguments, word: &str) -> bool {
    arguments.host.path.last().is_some_and(|it| Document::is_mentioned_near(&it.file, word))
}

/// From the fact `files.stat`. A path that a pending step writes has no time yet.
pub fn describe(arguments: &Arguments, path: &str, found: &Wire) -> Result<Values> {
    let (kind, mode) =
        (text_of(&found["kind"]), u32::from_str_radix(&text_of(&found["mode"]), 8).unwrap_or(0));
    let bits = [
        ("rusr", 0o400),
        ("wusr", 0o200),
        ("xusr", 0o100),
        ("rgrp", 0o40),
        ("wgrp", 0o20),
        ("xgrp", 0o10),
        ("roth", 4),
        ("woth", 2),
        ("xoth", 1),
        ("isuid", 0o4000),
        ("isgid", 0o2000),
    ];
    let kinds = [("isreg", "file"), ("isdir", "directory"), ("islnk", "link")];
    let mut values = vec![("path", path.into()), ("mode", format!("{mode:04o}").into())];
    values.extend(bits.map(|(name, bit)| (name, (mode & bit != 0).into())));
    values.extend(kinds.map(|(name, own)| (name, (kind == own).into())));
    if kind != "special" {
        values.extend(["isblk", "ischr", "isfifo", "issock"].map(|name| (name, false.into())));
    } else if ["isblk", "ischr", "isfifo", "issock"].iter().any(|it| is_mentioned(arguments, it)) {
        let letter = arguments.host.look(&format!("ls -dlL -- {}", quote(path)))?.stdout;
        values.extend(
            [("isblk", 'b'), ("ischr", 'c'), ("isfifo", 'p'), ("issock", 's')]
                .map(|(name, own)| (name, letter.starts_with(own).into())),
        );
    }
    for (name, own) in [
        ("uid", "uid"),
        ("gid", "gid"),
        ("pw_name", "user"),
        ("gr_name", "group"),
        ("size", "size"),
        ("mtime", "mtime"),
    ] {
        match &found[own] {
            Wire::Int(-1) if is_mentioned(arguments, name) => return Err(Stop::Unknown),
            Wire::Int(-1) => {}
            value => values.push((name, from_wire(value.clone()))),
        }
    }
    Ok(values)
}

fn stat(arguments: &Arguments) -> Result<Work> {
    let path = arguments.required("path")?;
    let found = match path.as_str() {
        "" => Wire::Null,
        _ => arguments.host.fact(
            "files.stat",
            plan_sdk::map! { "path" => &path, "follow" => arguments.is("follow", false)? },
        )?,
    };
    let mut values = vec![("exists", Value::from(found != Wire::Null))];
    if found == Wire::Null {
        return Ok(Work::default().returning("stat", vars::map(values)));
    }
    values.extend(describe(arguments, &path, &found)?);
    let look = |command: String| arguments.host.look(&command);
    if let Wire::Text(target) = &found["target"] {
        let is_resolved = is_mentioned(arguments, "lnk_source");
        let source = if is_resolved {
            look(format!("readlink -f -- {}", quote(&path)))?.stdout
        } else {
            String::new()
        };
        let source = Some(source.trim_end().to_owned())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| project::join(project::parent(&path), target));
        values.extend([("lnk_target", target.into()), ("lnk_source", source.into())]);
    }
    for (name, flag) in [("readable", 'r'), ("writeable", 'w'), ("executable", 'x')]
        .into_iter()
        .filter(|it| is_mentioned(arguments, &format!("stat.{}", it.0)))
    {
        values.push((name, (look(format!("test -{flag} {}", quote(&path)))?.status == 0).into()));
    }
    if found["kind"] == "file".into()
        && arguments.is("get_checksum", true)?
        && [".checksum", "'checksum'", "\"checksum\""].iter().any(|it| is_mentioned(arguments, it))
    {
        let algorithm = arguments
            .choice("checksum_algorithm", &["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])?
            .unwrap_or("sha1");
        values.push((
            "checksum",
            look(format!("{algorithm}sum < {}", quote(&path)))?.stdout.split(' ').next().into(),
        ));
    }
    Ok(Work::default().returning("stat", vars::map(values)))
}
