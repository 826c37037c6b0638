use super::{Arguments, Module, Step, Work};
use crate::stop::Result;
use crate::vars;

pub const PIP: Module = Module {
    names: "pip",
    arguments: "name version requirements virtualenv virtualenv_site_packages virtualenv_command virtualenv_python state extra_args editable chdir \
        executable break_system_packages",
    translate: pip,
};

fn pip(args: &Arguments) -> Result<Work> {
    let state = args
        .choice("state", &["present", "absent", "latest", "forcereinstall"])?
        .unwrap_or("present");
    if state == "forcereinstall" {
        return Err(args.unsupported("`forcereinstall`"));
    }
    let (mut names, version) = (requirements(args)?, args.filled("version")?);
    if let Some(version) = &version {
        let [name] = &mut names[..] else {
            return Err(args.wrong("name", "one package, for `version`"));
        };
        *name += &if version.starts_with(|it: char| it.is_ascii_digit()) {
            format!("=={version}")
        } else {
            version.clone()
        };
    }
    let (virtualenv, file, python) =
        (args.filled("virtualenv")?, args.filled("requirements")?, python(args)?);
    let mut extra_args = args.words("extra_args")?;
    let upgrades = extra_args.extract_if(.., |it| it == "-U" || it == "--upgrade").count() > 0;
    let breaks = extra_args.extract_if(.., |it| it == "--break-system-packages").count() > 0;
    extra_args.extend(args.is("editable", false)?.then(|| "-e".to_owned()));
    let mut steps = Vec::new();
    if args.is("virtualenv_site_packages", false)? && virtualenv.is_some() {
        steps.push(
            Step::new("pip.venv")
                .with("path", virtualenv.clone())
                .with("python", python.clone())
                .with("site_packages", true),
        );
    }
    if !names.is_empty() || file.is_some() {
        let step = Step::new("pip.packages")
            .with("packages", (!names.is_empty()).then(|| names.clone()))
            .with("requirements", file)
            .with("present", state != "absent")
            .with("latest", state == "latest" || upgrades && state != "absent" && version.is_none())
            .with("virtualenv", virtualenv.clone())
            .with("python", python)
            .with("break_system_packages", breaks || args.is("break_system_packages", false)?)
            .with("extra_args", extra_args);
        steps.push(step);
    }
    let chdir = args.filled("chdir")?;
    let work = Work::of(steps.into_iter().map(|step| step.option("chdir", chdir.clone())));
    Ok(work.returning("name", names).returning("state", state).returning("virtualenv", virtualenv))
}

/// A comma may also stand between the bounds of a version, or between extras.
fn requirements(args: &Arguments) -> Result<Vec<String>> {
    let mut names: Vec<String> = Vec::new();
    let is_list = args.value("name").is_some_and(vars::is_list);
    for part in args.names("name")? {
        let goes_on = |last: &&mut String| {
            part.starts_with(['<', '>', '=', '!', '~']) || last.contains('[') && !last.contains(']')
        };
        match names.last_mut().filter(|_| !is_list).filter(goes_on) {
            Some(last) => *last += &format!(",{part}"),
            None => names.push(part),
        }
    }
    Ok(names)
}

/// The one beside a given pip, or that makes the environment.
fn python(args: &Arguments) -> Result<Option<String>> {
    let command = args.words("virtualenv_command")?;
    let of_pip = args.filled("executable")?.and_then(|pip| {
        let (start, version) = pip.rsplit_once("pip")?;
        Some(format!("{start}python{}", if version.is_empty() { "3" } else { version }))
    });
    let of_command = command.first().filter(|_| command.iter().any(|it| it == "-m")).cloned();
    Ok(args.filled("virtualenv_python")?.or(of_command).or(of_pip))
}
