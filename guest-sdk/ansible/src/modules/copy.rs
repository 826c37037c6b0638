//! `copy` and `template`.

use plan_data::yaml;
use plan_sdk::Value as Wire;

use super::{Arguments, Module, Step, Work};
use crate::stop::{Result, Stop};
use crate::template::{self, Syntax, secrets};
use crate::{engine, project, vars};

pub const COPY: Module = Module {
    names: "copy",
    arguments: "dest src content owner group mode directory_mode backup force validate remote_src decrypt follow local_follow unsafe_writes",
    translate: copy,
};

pub const TEMPLATE: Module = Module {
    names: "template",
    arguments: "dest src owner group mode backup force validate follow unsafe_writes output_encoding newline_sequence trim_blocks lstrip_blocks \
        block_start_string block_end_string variable_start_string variable_end_string comment_start_string comment_end_string",
    translate: template,
};

/// Where the file of this name goes, as far as `dest` itself tells.
fn destination(arguments: &Arguments, name: &str) -> Result<String> {
    match arguments.required("dest")? {
        dest if !dest.ends_with('/') => Ok(dest),
        _ if name.is_empty() => Err(arguments.wrong("dest", "a file, where there is `content`")),
        folder => Ok(folder + name),
    }
}

fn owned(step: Step, arguments: &Arguments) -> Result<Step> {
    let name = |key| arguments.text(key).map(|it| it.filter(|it| !it.is_empty()));
    Ok(step.with("user", name("owner")?).with("group", name("group")?))
}

/// `source` is the step's `src` or `content`.
fn put(arguments: &Arguments, dest: &str, source: (&str, Wire)) -> Result<Work> {
    let mode = arguments.mode("mode")?;
    let name = arguments.text("src")?.map(|it| project::file_name(&it).to_owned());
    if mode.as_deref() == Some("preserve") && source.0 != "src" {
        return Err(arguments.unsupported("`mode: preserve`"));
    }
    let step =
        owned(Step::new("files.put").with("dest", dest).with(source.0, source.1), arguments)?
            .with(
                "name_in_folder",
                name.filter(|_| !arguments.required("dest").is_ok_and(|it| it.ends_with('/'))),
            )
            .with("mode", mode)
            .with("create_remote_dir", arguments.required("dest")?.ends_with('/'))
            .with("validate", arguments.text("validate")?.filter(|it| !it.is_empty()))
            .with("backup", arguments.flag("backup")?)
            .with("follow", arguments.is("follow", false)?)
            .with("overwrite", arguments.flag("force")?.filter(|it| !it));
    Ok(Work::from(step).returning("dest", dest).returning("path", dest).returning("state", "file"))
}

fn copy(arguments: &Arguments) -> Result<Work> {
    let source = match (arguments.value("content"), arguments.text("src")?) {
        (Some(content), None) => {
            let is_data = vars::is_map(content) || vars::is_list(content);
            let content = if is_data {
                template::expression(
                    "it | to_json",
                    &arguments.scope.with_own([("it", content.clone())]),
                )?
            } else {
                content.clone()
            };
            return put(
                arguments,
                &destination(arguments, "")?,
                ("content", template::to_text(&content)?.into()),
            );
        }
        (None, Some(source)) => source,
        _ => return Err(Stop::failed("`copy` needs either `src` or `content`")),
    };
    if arguments.is("remote_src", false)? {
        return copy_on_host(arguments, &source);
    }
    let path = arguments.source("src", "files")?;
    if project::is_folder(&path) {
        return copy_folder(arguments, &path, source.ends_with('/'));
    }
    let (shown, dest) = (project::shown(&path), destination(arguments, project::file_name(&path))?);
    match arguments.is("decrypt", true)?
        && engine::ask_controller("is-vault", shown, None) == Wire::Bool(true)
    {
        true => put(
            arguments,
            &dest,
            ("content", secrets::named(&yaml::vault::name(shown, "")).to_string().into()),
        ),
        false => put(arguments, &dest, ("src", shown.into())),
    }
}

fn refuse(arguments: &Arguments, names: &[&str], with: &str) -> Result<()> {
    let is_given = |name: &&&str| arguments.value(name).is_some_and(minijinja::Value::is_true);
    names
        .iter()
        .find(is_given)
        .map_or(Ok(()), |name| Err(arguments.unsupported(&format!("`{name}` and {with}"))))
}

fn copy_folder(arguments: &Arguments, path: &str, only_contents: bool) -> Result<Work> {
    refuse(arguments, &["validate", "backup"], "a folder")?;
    if !arguments.is("force", true)? {
        return Err(arguments.unsupported("`force: false` and a folder"));
    }
    let dest = arguments.required("dest")?;
    let dest = if only_contents {
        dest
    } else {
        format!("{}/{}", dest.trim_end_matches('/'), project::file_name(path))
    };
    // Ansible does not take a file's mode along, unless it is told to.
    let mode =
        Some(arguments.mode("mode")?.unwrap_or("644".to_owned())).filter(|it| it != "preserve");
    let step = owned(
        Step::new("files.sync").with("dest", &dest).with("src", project::shown(path)),
        arguments,
    )?;
    Ok(Work::from(step.with("mode", mode).with("dir_mode", arguments.mode("directory_mode")?))
        .returning("dest", dest))
}

fn copy_on_host(arguments: &Arguments, source: &str) -> Result<Work> {
    refuse(arguments, &["validate", "backup", "directory_mode"], "`remote_src`")?;
    let dest = if source.ends_with('/') {
        arguments.required("dest")?
    } else {
        destination(arguments, project::file_name(source))?
    };
    let stat = |path: &str| {
        arguments.host.fact("files.stat", plan_sdk::map! { "path" => path, "follow" => true })
    };
    let is_into_folder = !source.ends_with('/')
        && dest == arguments.required("dest")?
        && stat(&dest)?["kind"] == "directory".into();
    let dest = if is_into_folder { format!("{dest}/{}", project::file_name(source)) } else { dest };
    let trimmed = |path: &str| {
        Some(path.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(path).to_owned()
    };
    if !arguments.is("force", true)?
        && arguments.host.fact("files.stat", plan_sdk::map! { "path" => &dest })? != Wire::Null
    {
        return Ok(Work::default().returning("dest", dest));
    }
    let step = Step::new("files.copy")
        .with("dest", trimmed(&dest))
        .with("src", trimmed(source))
        .with("overwrite", true);
    Ok(Work::from(
        owned(step, arguments)?.with("mode", arguments.mode("mode")?.filter(|it| it != "preserve")),
    )
    .returning("dest", dest))
}

fn template(arguments: &Arguments) -> Result<Work> {
    if arguments.text("output_encoding")?.is_some_and(|it| !it.eq_ignore_ascii_case("utf-8")) {
        return Err(arguments.unsupported("another `output_encoding` than UTF-8"));
    }
    let mut syntax = Syntax::default();
    for name in arguments
        .values
        .keys()
        .filter(|it| ["_string", "_blocks", "_sequence"].iter().any(|ending| it.ends_with(ending)))
    {
        syntax.set(name, &arguments.required(name)?)?;
    }
    let path = arguments.source("src", "templates")?;
    let dest = destination(arguments, project::file_name(&path))?;
    put(
        arguments,
        &dest,
        ("content", template::render_file(&path, &arguments.scope, &syntax, Some(&dest))?.into()),
    )
}
