//! SSH's keys, and the files that list them.

use plan_core::shell::quote;

use super::attributes::{removal, with_attributes};
use super::patterns::escape;
use super::{Arguments, Module, Step, Work};
use crate::stop::{Result, Stop};

pub const AUTHORIZED_KEY: Module = Module {
    names: "authorized_key",
    arguments: "user key state path manage_dir key_options exclusive comment validate_certs follow",
    translate: authorized_key,
};

pub const KNOWN_HOSTS: Module = Module {
    names: "known_hosts",
    arguments: "name|host key path state hash_host",
    translate: known_hosts,
};

pub const OPENSSH_KEYPAIR: Module = Module {
    names: "openssh_keypair",
    arguments: with_attributes!(
        "path state type size comment force regenerate passphrase private_key_format backend"
    ),
    translate: openssh_keypair,
};

fn key_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// What stands before a key, its type, the key, and its comment.
fn parts(line: &str) -> Option<[&str; 4]> {
    let (start, rest) = line.split_at(line.find(" AAAA")?);
    let (before, kind) = start.trim_end().rsplit_once(' ').unwrap_or(("", start));
    let (key, comment) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
    Some([before, kind, key, comment])
}

fn authorized_key(args: &Arguments) -> Result<Work> {
    let (user, present, mut text) =
        (args.required("user")?, args.is_present()?, args.required("key")?);
    if ["http://", "https://", "file://"].iter().any(|scheme| text.starts_with(scheme)) {
        text = fetched(args, &text)?;
    }
    let (options, comment) = (args.text("key_options")?, args.text("comment")?);
    let rewritten =
        |line: &str| match parts(line).filter(|_| options.is_some() || comment.is_some()) {
            Some([own_options, kind, key, own_comment]) => [
                options.as_deref().unwrap_or(own_options),
                kind,
                key,
                comment.as_deref().unwrap_or(own_comment),
            ]
            .join(" ")
            .trim()
            .to_owned(),
            None => line.to_owned(),
        };
    let mut step = Step::new("server.user_authorized_keys")
        .with("user", &*user)
        .with("public_keys", Vec::from_iter(key_lines(&text).map(rewritten)))
        .with("present", present)
        .with("delete_keys", present && args.is("exclusive", false)?);
    if let Some((folder, name)) =
        args.filled("path")?.as_ref().map(|path| path.rsplit_once('/').unwrap_or((".", path)))
    {
        step = step
            .with("authorized_key_directory", format!("{folder}/"))
            .with("authorized_key_filename", name);
    }
    Ok(Work::from(step).returning("user", user))
}

fn fetched(args: &Arguments, url: &str) -> Result<String> {
    let (url, [curl, wget]) = (
        quote(url),
        if args.is("validate_certs", true)? { ["", ""] } else { ["-k", "--no-check-certificate"] },
    );
    let script = format!(
        "if command -v curl >/dev/null; then curl -gfsSL -m 60 {curl} {url}; else wget -q -T 60 -O - {wget} {url}; fi"
    );
    // An earlier step may bring the program, or the server.
    let printed = match args.host.look_before_run(&script)? {
        printed if printed.status == 0 => printed,
        _ => args.host.look(&script)?,
    };
    match printed.status {
        0 => Ok(printed.stdout),
        _ => Err(Stop::failed(format!("the host cannot fetch {url}: {}", printed.stderr.trim()))),
    }
}

fn known_hosts(args: &Arguments) -> Result<Work> {
    args.only_as("hash_host=false")?;
    let (path, key) = (
        args.filled("path")?.unwrap_or("~/.ssh/known_hosts".into()),
        args.text("key")?.unwrap_or_default(),
    );
    let (host, present) = (
        format!(r"^(\S*,)?{}(,\S*)?\s", escape(&args.required("name")?.to_lowercase())),
        args.is_present()?,
    );
    let step = |pattern: String| {
        Step::new("files.line")
            .with("path", &*path)
            .with("pattern", pattern)
            .with("present", present)
    };
    let for_line = |line: &str| {
        let [hosts, kind, key, _] =
            parts(line).ok_or_else(|| args.wrong("key", "lines of a `known_hosts` file"))?;
        let (kind, key) = (escape(kind), escape(key));
        Ok(match (present, hosts.starts_with('|')) {
            (false, _) => step(format!(r"{host}+{kind}\s+{key}")),
            // A hashed name differs each time.
            (true, true) => step(format!(r"^\|.*\s{kind}\s+{key}"))
                .with("line", line)
                .with("keep_matches", true),
            (true, false) => step(format!(r"{host}+{kind}\s")).with("line", line),
        })
    };
    match key_lines(&key).map(for_line).collect::<Result<Vec<_>>>()? {
        steps if !steps.is_empty() => Ok(Work::of(steps)),
        _ if present => Err(args.missing("key")),
        _ => Ok(step(host.clone()).into()),
    }
}

/// Whether a key that differs is made anew.
pub fn regenerates(args: &Arguments) -> Result<bool> {
    args.only_as("force=false passphrase=")?;
    match args.choice(
        "regenerate",
        &["never", "fail", "partial_idempotence", "full_idempotence", "always"],
    )? {
        Some("always") => Err(args.unsupported("`regenerate: always`")),
        choice => Ok(!matches!(choice, Some("never" | "fail"))),
    }
}

fn openssh_keypair(args: &Arguments) -> Result<Work> {
    args.only_as("private_key_format=auto")?;
    let path = args.required("path")?;
    if !args.is_present()? {
        return Ok(Work::of([removal(&path), removal(&format!("{path}.pub"))]));
    }
    let algorithm = args.filled("type")?.unwrap_or("rsa".into());
    let bits = match algorithm.as_str() {
        "ed25519" => 256,
        "ecdsa" => args.integer("size")?.unwrap_or(256),
        _ => args.integer("size")?.unwrap_or(4096),
    };
    let step = Step::new("server.ssh_key")
        .with("path", &*path)
        .with("algorithm", &*algorithm)
        .with("bits", bits);
    let step = step
        .with("comment", args.text("comment")?)
        .with("replace", regenerates(args)?)
        .attributed(args)?;
    let (host, public) = (args.host.clone(), quote(format!("{path}.pub")));
    let work = Work::from(step)
        .returning("filename", path)
        .returning("type", algorithm)
        .returning("size", bits);
    Ok(work.returning_on_demand(&["public_key", "fingerprint", "comment"], move || {
        let printed = host.look(&format!("cat {public} && ssh-keygen -l -f {public}"))?.stdout;
        let mut lines = printed.lines();
        let [_, kind, key, comment] = lines.next().and_then(parts).unwrap_or_default();
        let fingerprint = lines.next().and_then(|line| line.split(' ').nth(1));
        Ok(vec![
            ("public_key", format!("{kind} {key}").into()),
            ("comment", comment.into()),
            ("fingerprint", fingerprint.into()),
        ])
    }))
}
