//! apt's sources and keys.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::attributes::removal;
use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const APT_REPOSITORY: Module = Module {
    names: "apt_repository",
    arguments: "repo state filename mode update_cache|update-cache update_cache_retries update_cache_retry_max_delay install_python_apt validate_certs codename",
    translate: apt_repository,
};

pub const APT_KEY: Module = Module {
    names: "apt_key",
    arguments: "url id data file keyring keyserver state validate_certs",
    translate: apt_key,
};

/// From `allow_downgrade_to_insecure` on, they are the file's fields, in its order.
pub const DEB822_REPOSITORY: Module = Module {
    names: "deb822_repository",
    arguments: "state mode allow_downgrade_to_insecure allow_insecure allow_weak architectures by_hash check_date check_valid_until components \
        date_max_future enabled inrelease_path languages name pdiffs signed_by suites targets trusted types uris",
    translate: deb822_repository,
};

const FOLDER: &str = "/etc/apt/sources.list.d";

fn apt_repository(args: &Arguments) -> Result<Work> {
    let (repo, present) = (args.required("repo")?, args.is_present()?);
    if repo.starts_with("ppa:") {
        return Err(args
            .unsupported("a PPA")
            .hint("give its `deb` line, and its key to `apt_key`"));
    }
    let filename = args.filled("filename")?.unwrap_or_else(|| name_for(&repo));
    let source = Step::new("apt.repo")
        .with("src", &*repo)
        .with("present", present)
        .with("filename", &*filename);
    let mut steps = vec![source];
    if let Some(mode) = args.mode("mode")?.filter(|_| present) {
        let step = Step::new("files.attributes").with("path", format!("{FOLDER}/{filename}.list"));
        steps.push(step.with("mode", mode).with("must_exist", false));
    }
    steps.extend(args.is("update_cache", true)?.then(|| Step::new("apt.update").after_change()));
    Ok(Work::of(steps)
        .returning("repo", repo)
        .returning("state", if present { "present" } else { "absent" }))
}

/// The words of its URI, without the scheme and the login.
fn name_for(line: &str) -> String {
    let rest = line
        .split_once(']')
        .map_or(line.trim().trim_start_matches("deb-src").trim_start_matches("deb"), |it| it.1);
    let uri = rest.split_whitespace().next().unwrap_or_default();
    let place = uri.split_once("://").map_or(uri, |it| it.1);
    let words = place
        .split_once('@')
        .map_or(place, |it| it.1)
        .split(|it: char| !it.is_ascii_alphanumeric());
    Vec::from_iter(words.filter(|it| !it.is_empty())).join("_")
}

/// `apt-key` is gone from Debian 13, so each key has a file of its own.
fn apt_key(args: &Arguments) -> Result<Work> {
    args.only_as("validate_certs=true")?;
    let id =
        args.filled("id")?.map(|id| id.trim_start_matches("0x").replace(' ', "").to_uppercase());
    let (data, file, url) = (args.filled("data")?, args.filled("file")?, args.filled("url")?);
    let name = match (&id, data.as_ref().or(file.as_ref()).or(url.as_ref())) {
        (Some(id), _) => id[id.floor_char_boundary(id.len().saturating_sub(8))..].to_owned(),
        (None, Some(source)) => {
            let mut hasher = DefaultHasher::new();
            source.hash(&mut hasher);
            format!("{:016x}", hasher.finish())
        }
        (None, None) => return Err(args.missing("url")),
    };
    let (keyring, own) = (args.filled("keyring")?, format!("/etc/apt/trusted.gpg.d/key-{name}"));
    if !args.is_present()? {
        args.only_as("keyring=")?;
        return Ok(Work::of(["gpg", "asc"].map(|ending| removal(&format!("{own}.{ending}")))));
    }
    if let Some(data) = data {
        args.only_as("keyring=")?;
        return Ok(Step::new("files.put")
            .with("dest", format!("{own}.asc"))
            .with("content", data)
            .with("mode", "644")
            .into());
    }
    if keyring.as_deref() == Some("/etc/apt/trusted.gpg") {
        return Err(args
            .unsupported("the shared `keyring`")
            .hint("leave it out, or give the key a file of its own"));
    }
    let step = Step::new("apt.key").with("dest", keyring.unwrap_or(format!("{own}.gpg")));
    Ok(match (file, url, args.filled("keyserver")?.zip(id)) {
        (Some(file), ..) => step.with("src", file).with("remote_src", true),
        (_, Some(url), _) => step.with("src", url),
        (.., Some((server, id))) if id.len() >= 40 => {
            step.with("keyserver", server).with("keyid", id)
        }
        (.., Some(_)) => {
            return Err(args
                .unsupported("a short `id` and a `keyserver`")
                .hint("give the whole fingerprint"));
        }
        _ => return Err(args.missing("url")),
    }
    .into())
}

fn deb822_repository(args: &Arguments) -> Result<Work> {
    let name = args.required("name")?.to_lowercase();
    let slug = Vec::from_iter(
        name.split(|it: char| it == '_' || it.is_whitespace()).filter(|it| !it.is_empty()),
    )
    .join("-");
    let slug = slug.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "");
    let (dest, key_file) = (format!("{FOLDER}/{slug}.sources"), |ending: &str| {
        format!("/etc/apt/keyrings/{slug}.{ending}")
    });
    if !args.is_present()? {
        return Ok(Work::of([&dest, &key_file("asc"), &key_file("gpg")].map(|path| removal(path)))
            .returning("dest", dest));
    }
    let (mut steps, mut text, mut key) = (Vec::new(), String::new(), None);
    for field in DEB822_REPOSITORY
        .arguments
        .split_whitespace()
        .skip(2)
        .filter(|it| args.has(it) || *it == "types")
    {
        let value = match field {
            "types" if !args.has(field) => "deb".to_owned(),
            "architectures" | "components" | "languages" | "suites" | "targets" | "types"
            | "uris" => args.list(field)?.join(" "),
            "name" | "date_max_future" | "inrelease_path" => args.required(field)?,
            "signed_by" => match args.required(field)? {
                block if block.contains('\n') => block
                    .trim()
                    .lines()
                    .map(|line| {
                        format!(
                            "\n {}",
                            Some(line.trim()).filter(|it| !it.is_empty()).unwrap_or(".")
                        )
                    })
                    .collect(),
                url if url.contains("://") => {
                    let file =
                        key.insert(key_file(if url.ends_with(".gpg") { "gpg" } else { "asc" }));
                    steps.push(Step::new("apt.key").with("dest", &**file).with("src", url));
                    file.clone()
                }
                path => key.insert(path).clone(),
            },
            _ => if args.is(field, false)? { "yes" } else { "no" }.to_owned(),
        };
        text += &format!(
            "{}:{}{value}\n",
            title(field),
            if value.is_empty() || value.starts_with('\n') { "" } else { " " }
        );
    }
    let file = Step::new("files.put").with("dest", &*dest).with("content", &*text);
    steps.push(file.with("mode", args.mode("mode")?.unwrap_or("644".into())));
    Ok(Work::of(steps)
        .returning("dest", dest)
        .returning("repo", text)
        .returning("key_filename", key))
}

fn title(field: &str) -> String {
    match field {
        "name" => "X-Repolib-Name".to_owned(),
        "uris" => "URIs".to_owned(),
        _ => Vec::from_iter(field.split('_').map(|word| word[..1].to_uppercase() + &word[1..]))
            .join("-"),
    }
}
