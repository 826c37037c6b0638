//! The file that a step makes, and those that it reads.

use plan_sdk::resource::{Check, Command, File, Refusal};
use plan_sdk::{Function, Value};

pub fn with_ownership(function: Function, usual_mode: Option<&str>, mode_doc: &str) -> Function {
    function
        .optional("user", "text", (), "The file's owner.")
        .optional("group", "text", (), "The file's group.")
        .optional("mode", "mode", usual_mode, mode_doc)
        .optional("present", "boolean", true, "With `false`, remove the file.")
}

/// One spelling for each path, as steps know each other's files by it.
pub fn path_in(args: &Value, argument: &str) -> Result<Option<String>, Refusal> {
    let Some(path) = args[argument].to::<Option<String>>() else { return Ok(None) };
    if !path.starts_with('/') {
        return Err(format!("`{argument}` must be an absolute path").into());
    }
    let parts: Vec<&str> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    Ok(Some(format!("/{}", parts.join("/"))))
}

/// What `openssl` shows of a file.
pub struct Pem {
    /// Such as `CERTIFICATE`, for each block of the file.
    pub labels: Vec<String>,
    /// Empty if `openssl` could not read it.
    pub public: String,
}

impl Pem {
    pub fn probe(path: &str, openssl: &[&str]) -> Command {
        Command::new(["sh", "-c", include_str!("look.sh"), "sh", path]).args(openssl)
    }

    /// `None` for a file that is missing or empty.
    pub fn read(check: &mut Check, path: &str, openssl: &[&str]) -> Result<Option<Pem>, Refusal> {
        check.probe_ahead(Pem::probe(path, openssl));
        need_openssl(check)?;
        let text = check.probe(Pem::probe(path, openssl)).succeeded()?;
        Ok((!text.is_empty()).then(|| Pem {
            labels: text
                .lines()
                .filter_map(|it| it.strip_prefix("holds "))
                .map(String::from)
                .collect(),
            public: text.find("-----BEGIN").map_or("", |start| &text[start..]).to_owned(),
        }))
    }
}

pub fn need_openssl(check: &mut Check) -> Result<(), Refusal> {
    match check.has_program("openssl") {
        true => Ok(()),
        false => Err(Refusal::new("the host has no `openssl`").hint("install that package first")),
    }
}

pub struct Output {
    pub path: String,
    user: Option<String>,
    group: Option<String>,
    pub mode: Option<u32>,
}

impl Output {
    pub fn new(args: &Value) -> Result<Output, Refusal> {
        let mode = match &args["mode"] {
            Value::Text(text) => {
                Some(u32::from_str_radix(text, 8).map_err(|_| "`mode` must be octal")?)
            }
            other => other.to(),
        };
        let (user, group): (Option<String>, Option<String>) =
            (args["user"].to(), args["group"].to());
        if user.iter().chain(&group).any(|it| it.is_empty() || it.contains(':')) {
            return Err("`user` and `group` cannot be empty, or hold a colon".into());
        }
        Ok(Output { path: path_in(args, "path")?.unwrap_or_default(), user, group, mode })
    }

    /// For a file whose content stays.
    pub fn keep(&self, check: &mut Check) {
        let mut file = File::existing(&self.path);
        if let Some(user) = &self.user {
            file = file.user(user);
        }
        if let Some(group) = &self.group {
            file = file.group(group);
        }
        if let Some(mode) = self.mode {
            file = file.mode(&format!("{mode:03o}"));
        }
        if file != File::existing(&self.path) {
            check.write(file);
        }
    }

    /// The command for a script that writes the file, as `draft.sh` describes. An old file passes on
    /// its owner and mode, and a link stays a link.
    pub fn draft(&self, check: &mut Check, script: &str) -> Command {
        let old = check.stat(&self.path);
        let folder = &self.path[..self.path.rfind('/').unwrap_or(0).max(1)];
        if old.is_none() && check.stat(folder).is_none() {
            check.write(File::directory(folder));
        }
        let old = old.as_ref();
        let user = self.user.as_ref().or(old.map(|it| &it.user));
        let group = self.group.as_ref().or(old.map(|it| &it.group));
        let owner = user.cloned().unwrap_or_default()
            + &group.map(|it| format!(":{it}")).unwrap_or_default();
        let mode = format!("{:o}", self.mode.or(old.map(|it| it.mode)).unwrap_or(0o644));
        let place = old.map_or(&self.path, |it| &it.path);
        let script = format!("{}{script}", include_str!("draft.sh"));
        Command::new([
            "sh",
            "-c",
            &script,
            "sh",
            place,
            &owner,
            &mode,
            old.map_or("none", |_| "some"),
        ])
        .contained()
        .touches([place])
    }
}
