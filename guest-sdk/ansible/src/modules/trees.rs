//! Modules that bring many files.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::attributes::with_attributes;
use super::get_url::{download, name_in};
use super::{Arguments, Module, Step, Work};
use crate::project;
use crate::stop::Result;

pub const UNARCHIVE: Module = Module {
    names: "unarchive",
    arguments: with_attributes!(
        "src dest copy creates remote_src exclude include extra_opts validate_certs keep_newer list_files decrypt io_buffer_size"
    ),
    translate: unarchive,
};

/// Those from `checksum` on say only how the files travel.
pub const SYNCHRONIZE: Module = Module {
    names: "synchronize",
    arguments: "src dest mode archive delete recursive links copy_links perms times owner group existing_only dirs rsync_opts \
        checksum compress partial delay_updates rsync_path rsync_timeout set_remote_user use_ssh_args verify_host private_key dest_port ssh_connection_multiplexing",
    translate: synchronize,
};

fn unarchive(args: &Arguments) -> Result<Work> {
    args.only_as("keep_newer=false list_files=false")?;
    let (given, dest, creates) =
        (args.required("src")?, args.required("dest")?, args.filled("creates")?);
    let is_remote = args.is("remote_src", !args.is("copy", true)?)?;
    let mut steps = Vec::new();
    let src = if !is_remote {
        project::shown(&args.source("src", "files")?).to_owned()
    } else if given.contains("://") {
        // The plan is made from the archive, so the host keeps it.
        let mut hasher = DefaultHasher::new();
        given.hash(&mut hasher);
        let kept = format!("~/.cache/plan/archives/{:016x}-{}", hasher.finish(), name_in(&given));
        steps.push(download(&given, &kept, args)?.with("creates", creates.clone()));
        kept
    } else {
        given.clone()
    };
    let (mut strip, mut exclude) = (0, args.names("exclude")?);
    for (option, value) in
        options(args, "extra_opts", &["--strip-components", "--strip", "--exclude"])?
    {
        match option.as_str() {
            "--strip-components" | "--strip" => {
                strip =
                    value.parse().map_err(|_| args.wrong("extra_opts", "a count of components"))?
            }
            "--exclude" => exclude.push(value),
            "--no-same-owner" | "--show-stored-names" => {}
            _ => return Err(args.unsupported(&format!("`{option}` in `extra_opts`"))),
        }
    }
    // tar's patterns see the whole of a member's name.
    let stripped =
        |name: &String| match name.trim_start_matches("./").splitn(strip + 1, '/').nth(strip) {
            Some(rest) => rest.to_owned(),
            None => name.clone(),
        };
    let step = Step::new("files.unarchive")
        .with("dest", &*dest)
        .with("src", src)
        .with("remote_src", is_remote)
        .with("creates", creates)
        .with("strip_components", strip)
        .with("exclude", Vec::from_iter(exclude.iter().map(stripped)))
        .with("include", Vec::from_iter(args.names("include")?.iter().map(stripped)))
        .with("dir_mode", args.mode("mode")?);
    steps.push(step.attributed(args)?);
    Ok(Work::of(steps).describing(args, &dest).returning("dest", dest).returning("src", given))
}

/// Each with its value, which for those that `take_one` may be the next word.
fn options(args: &Arguments, name: &str, take_one: &[&str]) -> Result<Vec<(String, String)>> {
    let words =
        args.names(name)?.into_iter().flat_map(|item| shlex::split(&item).unwrap_or(vec![item]));
    let (mut words, mut options) = (words, Vec::new());
    while let Some(word) = words.next() {
        options.push(match word.split_once('=') {
            Some((option, value)) => (option.to_owned(), value.to_owned()),
            None if take_one.contains(&word.as_str()) => (word, words.next().unwrap_or_default()),
            None => (word, String::new()),
        });
    }
    Ok(options)
}

fn synchronize(args: &Arguments) -> Result<Work> {
    args.only_as(
        "mode=push copy_links=false existing_only=false dirs=false links=true perms=true",
    )?;
    let (src, mut dest) = (args.source("src", "files")?, args.required("dest")?);
    if !project::is_folder(&src) {
        return Ok(Step::new("files.put")
            .with("dest", dest)
            .with("src", project::shown(&src))
            .with("mode", true)
            .into());
    }
    if !args.is("recursive", args.is("archive", true)?)? {
        return Err(args.unsupported("a folder, and no `recursive`"));
    }
    if !args.required("src")?.ends_with('/') {
        dest = format!("{}/{}", dest.trim_end_matches('/'), project::file_name(&src));
    }
    let mut step = Step::new("files.sync").with("dest", dest).with("src", project::shown(&src));
    let (mut exclude, mut delete) = (Vec::new(), args.is("delete", false)?);
    for (option, value) in options(args, "rsync_opts", &["--exclude", "--chown"])? {
        match option.as_str() {
            "--exclude" => exclude.push(value),
            "--delete" => delete = true,
            "--chown" => {
                let mut names = value.split(':').map(|it| Some(it).filter(|it| !it.is_empty()));
                step =
                    step.with("user", names.next().flatten()).with("group", names.next().flatten());
            }
            "--no-motd" | "--quiet" | "-q" | "--omit-dir-times" | "--no-owner" | "--no-group" => {}
            _ => return Err(args.unsupported(&format!("`{option}` in `rsync_opts`"))),
        }
    }
    Ok(step.with("delete", delete).with("exclude", exclude).into())
}
