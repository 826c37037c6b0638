use plan_core::Diagnostic;
use plan_core::shell::quote;

use super::environment::default_python;
use crate::HostPath;
use crate::catalogue::Operation;
use crate::model::{Attributes, Body, Follow, Host, Kind, Place, Stop, Want, WriteOptions};
use crate::operations::packages::shared::command::{flags, stdout_of};
use crate::schema::Name;
use crate::toolbox::with_tools;

fields! {
    /// Creates or removes a Python virtual environment, with `python -m venv`.
    pub struct Venv {
        /// Its directory.
        path: HostPath => Code,
        /// The Python that creates it. One that exists keeps its own.
        python: Name = default_python() => Code,
        /// Let it see the system's packages.
        site_packages: bool = false => Nothing,
        /// When creating it, copy the interpreter and do not link to it.
        always_copy: bool = false => Nothing,
        /// Whether it should be there. A directory that is not a virtual environment is never removed.
        present: bool = true => Nothing,
    }
}

impl Operation for Venv {
    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if !self.present {
            return self.remove(host);
        }
        let (site_packages, always_copy) = (self.site_packages, self.always_copy);
        let recipe = Recipe { python: &self.python, site_packages, always_copy };
        let path = host.absolute(&self.path)?;
        if recipe.ensure(host, &path)? == Standing::New {
            return Ok(());
        }
        let place = host.subject(&path.join(CONFIG), Follow::Yes, Want::Contents)?;
        let old = String::from_utf8_lossy(&host.contents(&place)?).into_owned();
        let is_setting =
            |line: &&str| line.split('=').next().is_some_and(|name| name.trim() == SITE_PACKAGES);
        if old.lines().find(is_setting).is_some_and(|line| line.to_lowercase().ends_with("true"))
            == site_packages
        {
            return Ok(());
        }
        let rest: String =
            old.lines().filter(|line| !is_setting(line)).flat_map(|line| [line, "\n"]).collect();
        let new = format!("{rest}{SITE_PACKAGES} = {site_packages}\n");
        let edit = format!("set {SITE_PACKAGES} to {site_packages}");
        let options = WriteOptions { edit: Some(&edit), ..WriteOptions::default() };
        host.ensure_file(&place, Body::bytes(new.into_bytes()), &Attributes::default(), options)
    }
}

const CONFIG: &str = "pyvenv.cfg";
const SITE_PACKAGES: &str = "include-system-site-packages";

impl Venv {
    fn remove(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let place = host.subject(&self.path, Follow::No, Want::Nothing);
        let config = host.locate(&self.path.join(CONFIG), Follow::Yes, Want::Nothing);
        let (place, config) = (place?, config?);
        match place.kind() {
            None => host.doubt_after_opaque(),
            Some(Kind::Directory) if place.path.is_system_folder() => {
                let problem =
                    format!("refusing to remove {}, one of the system's own folders", place.path);
                return Err(
                    host.refuse(Diagnostic::new(problem).hint("is a value in the path empty?"))
                );
            }
            Some(Kind::Directory) if config.node.is_some() => host.remove(&place, false)?,
            Some(Kind::Directory) => {
                return Err(Stop::error(format!(
                    "{} is not a virtual environment: it has no {CONFIG}",
                    place.path
                )));
            }
            Some(_) => return Err(place.is_not("directory").into()),
        }
        Ok(())
    }
}

#[derive(PartialEq, Eq)]
pub enum Standing {
    Existing,
    /// This step or an earlier one creates it, so it cannot be asked anything yet.
    New,
}

pub struct Recipe<'a> {
    pub python: &'a Name,
    pub site_packages: bool,
    pub always_copy: bool,
}

impl Recipe<'_> {
    /// Creates the environment at an absolute path, unless it is there or will be.
    pub fn ensure(&self, host: &mut Host<'_>, path: &HostPath) -> Result<Standing, Stop> {
        let key = format!(
            "venv:{}",
            path.components().map(|name| format!("/{}", HostPath::new(name))).collect::<String>()
        );
        if let Some((step, has_site_packages)) = host.foreseen(&key) {
            if has_site_packages.is_none_or(|has| self.site_packages && has != true.into()) {
                host.doubt_after(&step);
            }
            return Ok(Standing::New);
        }
        let folder = host.locate(path, Follow::Yes, Want::Nothing);
        // An attempt that failed leaves all but pip, and a Python that was removed leaves a dead link.
        let parts =
            [(CONFIG, Want::Contents), ("bin/pip", Want::Nothing), ("bin/python", Want::Nothing)]
                .map(|(name, want)| host.locate(&path.join(name), Follow::Yes, want));
        let (folder, parts) = (folder?, parts.into_iter().collect::<Result<Vec<Place>, Stop>>()?);
        match [0, 1, 2].map(|index| parts[index].node.is_some()) {
            [true, true, true] => return Ok(Standing::Existing),
            [true, _, false] => {
                return Err(Diagnostic::new(format!("the Python of {path} is gone"))
                    .hint("remove the environment, so that it is created again")
                    .into());
            }
            _ if folder.kind().is_some_and(|kind| *kind != Kind::Directory) => {
                return Err(folder.is_not("directory").into());
            }
            _ => {}
        }
        if folder.blocked.is_some() {
            host.ensure_parents(&folder, &Attributes::default(), false)?;
        }
        let python = quote(self.python);
        let check =
            host.settled_output(format!("cd / && {python} -B -c 'import ensurepip, venv'"))?;
        let flags =
            flags([(self.site_packages, "--system-site-packages"), (self.always_copy, "--copies")]);
        // Made here, so that later steps know of them, and a want of permission shows in the plan.
        for path in folder.missing.iter().chain(folder.node.is_none().then_some(&folder.path)) {
            let place =
                Place { path: path.clone(), node: None, missing: Vec::new(), blocked: None };
            host.ensure_directory(&place, &Attributes::default())?;
        }
        host.reason(format!("create the virtual environment {path}"));
        host.run(format!("{python} -I -m venv {flags}{}", path.quoted()));
        host.run(with_tools(&format!("tool_label -R {}", path.quoted())));
        host.assume(key, self.site_packages);
        host.predict_unknown(&folder);
        if check.status == 1 {
            return Err(Diagnostic::new(format!(
                "{} cannot create virtual environments",
                self.python
            ))
            .hint("on Debian and Ubuntu, install `python3-venv`")
            .into());
        }
        stdout_of(check, &self.python.0)?;
        Ok(Standing::New)
    }
}
