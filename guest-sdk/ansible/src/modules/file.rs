use super::attributes::{self, removal, with_attributes};
use super::{Arguments, Module, Step, Work};
use crate::project;
use crate::stop::Result;

pub const FILE: Module = Module {
    names: "file",
    arguments: with_attributes!(
        "path|dest|name state src recurse force follow modification_time access_time"
    ),
    translate: file,
};

fn file(args: &Arguments) -> Result<Work> {
    let (path, recurse) = (args.required("path")?, args.is("recurse", false)?);
    let state = args.choice("state", &["absent", "directory", "file", "hard", "link", "touch"])?;
    let state = state.unwrap_or(if recurse { "directory" } else { "file" });
    if recurse && state != "directory" {
        return Err(args.wrong("state", "`directory`, for `recurse`"));
    }
    let follow = args.is("follow", true)?;
    let on = |kind| Step::new(kind).with("path", &*path);
    let set_attributes =
        || on("files.attributes").with("follow", follow).with("any_folder", true).attributed(args);
    let touches = touches(args, state == "touch")?;
    let mut steps = match state {
        "absent" => vec![removal(&path)],
        "file" => vec![set_attributes()?],
        "directory" => {
            let step = on("files.directory").with("recursive", recurse).with("parents_alike", true);
            vec![step.with("any_folder", true).attributed(args)?]
        }
        "touch" => {
            let step = on("files.file")
                .with("touch", touches)
                .with("create_remote_dir", false)
                .attributed(args)?;
            vec![if touches { step.every_time() } else { step }]
        }
        "hard" => vec![
            on("files.hard_link")
                .with("target", args.required("src")?)
                .with("force", args.is("force", false)?),
        ],
        _ => {
            let link = on("files.link")
                .with("target", args.required("src")?)
                .with("create_remote_dir", false);
            vec![
                link.with("force", args.is("force", false)?)
                    .with("force_backup", false)
                    .with("spare_contents", true),
            ]
        }
    };
    let is_link = ["link", "hard"].contains(&state);
    if is_link && attributes::are_given(args) {
        steps.push(set_attributes()?.with("must_exist", false));
    }
    let mut work = Work::of(steps).describing(args, &path);
    work = work.returning(if is_link || state == "touch" { "dest" } else { "path" }, &*path);
    Ok(match args.text("src")?.filter(|_| is_link) {
        Some(src) => work.returning("src", src),
        None => work,
    })
}

/// The times can be now, for `touch`, or stay.
fn touches(args: &Arguments, is_touch: bool) -> Result<bool> {
    let mut touches = false;
    for name in ["modification_time", "access_time"] {
        match args.text(name)?.as_deref() {
            Some("preserve") => {}
            None => touches |= is_touch,
            Some("now") if is_touch => touches = true,
            Some(_) => return Err(args.unsupported(&format!("a time in `{name}`"))),
        }
    }
    Ok(touches)
}

pub const FETCH: Module = Module {
    names: "fetch",
    arguments: "src dest flat fail_on_missing validate_checksum",
    translate: fetch,
};

/// `plan` writes only below `downloads/HOST/`.
fn fetch(args: &Arguments) -> Result<Work> {
    let (src, dest) = (args.required("src")?, args.required("dest")?);
    let name = match (args.is("flat", false)?, dest.ends_with('/')) {
        (false, _) => format!("{dest}/{src}"),
        (true, true) => format!("{dest}/{}", project::file_name(&src)),
        (true, false) => dest,
    };
    let name = project::shown(&project::join("/", &name)).trim_start_matches('/').to_owned();
    let step = Step::new("files.get").with("src", &*src).with("dest", name);
    Ok(Work::from(step.with("must_exist", args.is("fail_on_missing", true)?))
        .returning("file", src))
}
