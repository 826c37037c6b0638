//! `find`.

use plan_data::jinja::python_regex;
use plan_sdk::Value as Wire;

use super::stat::describe;
use super::{Arguments, Module, Work};
use crate::engine::text_of;
use crate::stop::{Result, Stop};
use crate::template::{start_time, trouble};
use crate::{project, vars};

pub const FIND: Module = Module {
    names: "find",
    arguments: "paths|path|name patterns|pattern excludes|exclude use_regex contains read_whole_file file_type recurse depth hidden follow age size limit",
    translate: find,
};

type Matcher = Box<dyn Fn(&str) -> bool>;

fn matchers(arguments: &Arguments, name: &str) -> Result<Vec<Matcher>> {
    let is_regex = arguments.is("use_regex", false)?;
    let matcher = |pattern: &String| -> Result<Matcher> {
        if is_regex {
            let regex = python_regex(&format!("^(?:{pattern})")).map_err(trouble::explain)?;
            return Ok(Box::new(move |name| regex.is_match(name).unwrap_or(false)));
        }
        let glob = globset::Glob::new(pattern)
            .map_err(|error| Stop::failed(error.to_string()))?
            .compile_matcher();
        Ok(Box::new(move |name| glob.is_match(name)))
    };
    arguments.list(name)?.iter().map(matcher).collect()
}

/// Such as `-2d`, which is at most two days. Gives whether an amount passes.
fn bound(
    arguments: &Arguments,
    name: &str,
    units: &[(char, i64)],
) -> Result<Option<impl Fn(i64) -> bool + use<>>> {
    let Some(text) = arguments.text(name)?.map(|it| it.to_lowercase()) else { return Ok(None) };
    let (digits, unit) = units
        .iter()
        .find_map(|(letter, unit)| Some((text.strip_suffix(*letter)?, *unit)))
        .unwrap_or((&text, 1));
    let limit = digits
        .parse::<i64>()
        .map_err(|_| arguments.wrong(name, "a number, perhaps with a unit"))?
        * unit;
    Ok(Some(move |amount| if limit < 0 { amount <= -limit } else { amount >= limit }))
}

fn find(arguments: &Arguments) -> Result<Work> {
    let (host, recurses, follows) =
        (&arguments.host, arguments.is("recurse", false)?, arguments.is("follow", false)?);
    let (wanted, excluded, shows_hidden) = (
        matchers(arguments, "patterns")?,
        matchers(arguments, "excludes")?,
        arguments.is("hidden", false)?,
    );
    let (folders, depth) = (
        arguments.list("paths")?,
        arguments.integer("depth")?.map_or(usize::MAX, |it| it as usize),
    );
    let kinds = host.facts(
        folders
            .iter()
            .map(|it| ("files.stat", plan_sdk::map! { "path" => it, "follow" => true }))
            .collect(),
    )?;
    let folders = Vec::from_iter(
        folders.iter().zip(kinds).filter(|it| it.1["kind"] == "directory".into()).map(|it| it.0),
    );
    let listings = host.facts(
        folders
            .iter()
            .map(|it| ("files.entries", plan_sdk::map! { "path" => *it, "recursive" => recurses }))
            .collect(),
    )?;
    let (mut paths, mut examined) = (Vec::new(), 0);
    for (folder, listing) in folders.iter().zip(listings) {
        let Wire::List(names) = listing else { continue };
        examined += names.len();
        let is_taken = |path: &String| {
            let name = project::file_name(path);
            (shows_hidden || !name.starts_with('.'))
                && path.matches('/').count() < depth
                && (wanted.is_empty() || wanted.iter().any(|it| it(name)))
                && !excluded.iter().any(|it| it(name))
        };
        paths.extend(
            names
                .iter()
                .map(text_of)
                .filter(is_taken)
                .map(|it| format!("{}/{it}", folder.trim_end_matches('/'))),
        );
    }
    let found = host.facts(
        paths
            .iter()
            .map(|it| ("files.stat", plan_sdk::map! { "path" => it, "follow" => follows }))
            .collect(),
    )?;
    let kind =
        arguments.choice("file_type", &["file", "directory", "link", "any"])?.unwrap_or("file");
    let age = bound(
        arguments,
        "age",
        &[('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)],
    )?;
    let size = bound(
        arguments,
        "size",
        &[('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)],
    )?;
    let (now, mut files) = (start_time("%s")?.parse::<i64>().unwrap_or(0), Vec::new());
    for (path, found) in
        paths.iter().zip(&found).filter(|it| kind == "any" || it.1["kind"] == kind.into())
    {
        let number = |key| match found[key] {
            Wire::Int(number @ 0..) => Ok(number),
            _ => Err(Stop::Unknown),
        };
        let is_file = found["kind"] == "file".into();
        if age.as_ref().map_or(Ok(true), |passes| number("mtime").map(|it| passes(now - it)))?
            && size
                .as_ref()
                .filter(|_| is_file)
                .map_or(Ok(true), |passes| number("size").map(passes))?
            && (!is_file || has_content(arguments, path)?)
        {
            files.push(vars::map(describe(arguments, path, found)?));
        }
    }
    files.truncate(arguments.integer("limit")?.map_or(usize::MAX, |it| it as usize));
    Ok(Work::default()
        .returning("matched", files.len())
        .returning("examined", examined)
        .returning("files", files)
        .returning("msg", "All paths examined"))
}

fn has_content(arguments: &Arguments, path: &str) -> Result<bool> {
    let Some(pattern) = arguments.text("contains")? else { return Ok(true) };
    let pattern = if arguments.is("read_whole_file", false)? {
        pattern
    } else {
        format!("(?m)^(?:{pattern})")
    };
    let text = text_of(&arguments.host.fact("files.contents", plan_sdk::map! { "path" => path })?);
    Ok(python_regex(&pattern).map_err(trouble::explain)?.is_match(&text).unwrap_or(false))
}
