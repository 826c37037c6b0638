//! Modules that change a part of a file.

use super::attributes::with_attributes;
use super::patterns::{escape, replacement};
use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const LINEINFILE: Module = Module {
    names: "lineinfile",
    arguments: with_attributes!(
        "path|dest|destfile|name regexp|regex search_string state line|value backrefs insertafter insertbefore create backup firstmatch validate"
    ),
    translate: lineinfile,
};

pub const BLOCKINFILE: Module = Module {
    names: "blockinfile",
    arguments: with_attributes!(
        "path|dest|destfile|name state marker block|content insertafter insertbefore create backup marker_begin marker_end append_newline prepend_newline validate"
    ),
    translate: blockinfile,
};

pub const REPLACE: Module = Module {
    names: "replace",
    arguments: with_attributes!(
        "path|dest|destfile|name regexp replace after before backup encoding validate"
    ),
    translate: replace,
};

pub const INI_FILE: Module = Module {
    names: "ini_file",
    arguments: with_attributes!(
        "path|dest section option value values backup state exclusive no_extra_spaces ignore_spaces create allow_no_value modify_inactive_option follow"
    ),
    translate: ini_file,
};

fn edit(kind: &'static str, args: &Arguments) -> Result<Step> {
    let step = Step::new(kind)
        .with("path", args.required("path")?)
        .with("backup", args.is("backup", false)?);
    step.with("validate", args.filled("validate")?).attributed(args)
}

/// For a step that adds lines.
fn placed(mut step: Step, args: &Arguments) -> Result<Step> {
    for (name, argument) in [("insertafter", "insert_after"), ("insertbefore", "insert_before")] {
        step = match args.filled(name)?.as_deref() {
            None | Some("EOF") => step,
            Some("BOF") => step.with("at_start", true),
            Some(_) => step.with(argument, args.line_pattern(name)?),
        };
    }
    let creates = args.is("create", false)?;
    let end = if args.is("firstmatch", false)? { "first_match" } else { "last_match" };
    Ok(step.with("create", creates).with("create_remote_dir", creates).with(end, true))
}

fn lineinfile(args: &Arguments) -> Result<Work> {
    let search = args.text("search_string")?.map(|text| format!("(?:{})", escape(&text)));
    let (pattern, line) = (args.line_pattern("regexp")?.or(search), args.content("line")?);
    let step = edit("files.line", args)?.with("pattern", pattern.clone()).with("every_line", true);
    if !args.is_present()? {
        return Ok(step
            .with("present", false)
            .with("line", line.filter(|_| pattern.is_none()))
            .into());
    }
    let (line, expands) = (line.ok_or_else(|| args.missing("line"))?, args.is("backrefs", false)?);
    let line = if expands { args.line_replacement("regexp", &line)? } else { line };
    Ok(placed(step, args)?.with("line", line).with("expand", expands).into())
}

fn blockinfile(args: &Arguments) -> Result<Work> {
    let marker = args.text("marker")?.unwrap_or("# {mark} ANSIBLE MANAGED BLOCK".into());
    let step = edit("files.block", args)?.with("marker", marker);
    let step = step.with("begin", args.text("marker_begin")?).with("end", args.text("marker_end")?);
    Ok(match args.content("block")?.filter(|block| !block.is_empty()) {
        Some(block) if args.is_present()? => placed(step, args)?
            .with("content", block)
            .with("blank_before", args.is("prepend_newline", false)?)
            .with("blank_after", args.is("append_newline", false)?),
        _ => step.with("present", false),
    }
    .into())
}

fn replace(args: &Arguments) -> Result<Work> {
    args.only_as("encoding=utf-8")?;
    let bound = |name| args.filled(name)?.map_or(Ok(None), |_| args.pattern(name));
    let within = match (bound("after")?, bound("before")?) {
        (None, None) => None,
        (Some(after), Some(before)) => Some(format!("(?s-m){after}(?P<part>.*?){before}")),
        (after, before) => Some(format!(
            "(?s-m){}(?P<part>.*){}",
            after.unwrap_or_default(),
            before.unwrap_or_default()
        )),
    };
    let pattern = args.pattern("regexp")?.ok_or_else(|| args.missing("regexp"))?;
    let step = edit("files.replace", args)?
        .with("pattern", pattern)
        .with("within", within)
        .with("every_line", true);
    Ok(step.with("replace", replacement(&args.content("replace")?.unwrap_or_default())).into())
}

fn ini_file(args: &Arguments) -> Result<Work> {
    let (present, key, may_be_alone) =
        (args.is_present()?, args.filled("option")?, args.is("allow_no_value", false)?);
    let mut values =
        args.content("value")?.map_or_else(|| args.list("values"), |value| Ok(vec![value]))?;
    if present && key.is_some() && values.is_empty() && !may_be_alone {
        return Err(args.missing("value"));
    }
    values.retain(|_| key.is_some());
    let step = edit("files.ini_lines", args)?
        .with("section", args.filled("section")?)
        .with("key", key)
        .with("values", values)
        .with("present", present)
        .with("exclusive", args.is("exclusive", true)? && !(present && may_be_alone))
        .with("separator", args.is("no_extra_spaces", false)?.then_some("="))
        .with("keep_spacing", args.is("ignore_spaces", false)?)
        .with("uncomment", args.is("modify_inactive_option", true)?)
        .with("create", args.is("create", true)?);
    let path = args.required("path")?;
    Ok(Work::from(step).describing(args, &path).returning("path", path))
}
