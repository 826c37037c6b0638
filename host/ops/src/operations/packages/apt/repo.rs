use plan_core::{Diagnostic, Verb};

use super::lists::SOURCES;
use super::paragraphs;
use super::sources::{Source, SourceFile, read_all};
use crate::model::{Body, Follow, Host, Operation, Prefetch, Stop, WriteOptions};
use crate::operations::files::edit::lines::Lines;
use crate::operations::packages::shared::config;
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that apt has a source, or that it does not.
    ///
    /// It is unchanged if any `.list` or `.sources` file gives the same packages with the same
    /// options. A line of its own file that it supersedes is replaced. It does not refresh the
    /// lists: put `apt.update` after it, which sees the change even with a `cache_time`.
    pub struct Repo {
        /// A line such as `deb [signed-by=/etc/apt/keyrings/a.gpg] https://example.com/apt stable main`.
        #[needs(Code)] src: String,
        /// Whether it should be there. It is removed from every `.list` and `.sources` file, whatever its options,
        /// and a file of `sources.list.d` that this leaves empty is removed too.
        present: bool = true,
        /// Write it to `/etc/apt/sources.list.d/FILENAME.list`, not to `/etc/apt/sources.list`.
        #[needs(Nothing)] filename: Option<String> = None,
    }
}

impl Operation for Repo {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        self.src = self.src.trim().to_owned();
        self.entry()?;
        self.filename.iter().try_for_each(|name| config::check_file_name("filename", name))
    }

    /// Without the options, and without a password that the URI may hold.
    fn subject(&self) -> String {
        let Ok(Source { kind, uri, suite, .. }) = self.entry() else { return String::new() };
        let bare = uri
            .split_once("://")
            .and_then(|(scheme, rest)| Some(format!("{scheme}://{}", rest.rsplit_once('@')?.1)));
        format!("{kind} {} {suite}", bare.unwrap_or(uri))
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let wanted = self.entry()?;

        if self.present { self.add(host, &wanted) } else { remove(host, &wanted) }
    }
}

impl Repo {
    fn entry(&self) -> Result<Source, Diagnostic> {
        Source::from_line(&self.src).filter(|_| !self.src.contains(['\n', '\r'])).ok_or_else(|| {
            Diagnostic::new("`src` must be one line of a sources.list")
                .hint("write `deb [OPTIONS] URI SUITE COMPONENT…`, or end SUITE in `/` and give no component")
        })
    }

    fn add(&self, host: &mut Host<'_>, wanted: &Source) -> Result<(), Stop> {
        let path = match &self.filename {
            Some(name) => config::path_in(SOURCES[1], name, ".list"),
            None => HostPath::new(SOURCES[0]),
        };
        let (place, files) = together!(
            host.paths().own_subject(&path, Follow::Yes, Prefetch::Contents),
            read_all(host)
        )?;
        if place.missing.iter().any(|folder| folder.bytes() == b"/etc/apt") {
            return Err(Stop::error("the host has no apt: /etc/apt does not exist"));
        }
        let entries =
            || files.iter().flat_map(|file| file.entries.iter().map(move |entry| (file, entry)));
        let is_same = |(file, entry): (&SourceFile, &Source)| {
            // `apt modernize-sources` names the key of a line that named none.
            let is_added = |name: &str| {
                name == "signed-by" && !file.has_lines && !wanted.options.contains_key(name)
            };
            let options = entry.options.iter().filter(|(name, _)| !is_added(name));
            entry.covers(wanted) && options.eq(&wanted.options)
        };
        if entries().any(is_same) {
            return Ok(());
        }
        // Lines that disagree on these stop every apt command on the host.
        let disagrees = |entry: &Source| {
            ["signed-by", "trusted"]
                .into_iter()
                .find(|name| entry.options.get(*name) != wanted.options.get(*name))
        };
        for (file, entry) in entries().filter(|(_, entry)| entry.shares_suite(wanted)) {
            let is_replaced = file.place.path == place.path && wanted.covers(entry);
            if let Some(option) = disagrees(entry).filter(|_| !is_replaced) {
                return Err(Diagnostic::new(format!(
                    "{} has this suite with another `{option}`, and apt would refuse both",
                    file.place.path
                ))
                .hint("remove that source first, with `present` set to false")
                .into());
            }
        }
        let old = host.paths().contents_or_empty(&place)?;
        let mut file = Lines::parse(&old)?;
        let is_superseded = |line: &[u8]| entry_of(line).is_some_and(|entry| wanted.covers(&entry));
        let first = file.lines.iter().position(|line| is_superseded(line.text));
        file.lines.retain(|line| !is_superseded(line.text));
        let at = first.unwrap_or(file.lines.len());
        file.splice(at..at, [self.src.as_bytes()]);
        let edit = &[if first.is_some() { Verb::Replace } else { Verb::Add }.the("source")];
        let options = WriteOptions { edit, ..WriteOptions::default() };
        config::write(host, &place, Body::bytes(file.into_bytes()), options)
    }
}

fn entry_of(line: &[u8]) -> Option<Source> {
    Source::from_line(&String::from_utf8_lossy(line))
}

fn remove(host: &mut Host<'_>, unwanted: &Source) -> Result<(), Stop> {
    let has_it = |file: &SourceFile| {
        file.entries.iter().any(|entry| entry.covers(unwanted) || unwanted.covers(entry))
    };
    let files: Vec<SourceFile> = read_all(host)?.into_iter().filter(has_it).collect();
    if files.is_empty() {
        host.wait_for_commands();
    }
    for SourceFile { place, bytes, has_lines, entries } in files {
        let has_more =
            entries.iter().any(|entry| entry.covers(unwanted) && !unwanted.covers(entry));
        let cannot = |how: &str| {
            Diagnostic::new(format!("{} has this source {how}", place.path))
                .hint("edit or remove that file with a `files` operation")
        };
        if has_more {
            return Err(cannot("with other components").into());
        }
        let rest = if has_lines {
            let mut file = Lines::parse(&bytes)?;
            file.lines.retain(|line| !entry_of(line.text).is_some_and(|it| unwanted.covers(&it)));
            file.into_bytes()
        } else {
            let rest = str::from_utf8(&bytes).ok().and_then(|it| paragraphs::without(it, unwanted));
            rest.ok_or_else(|| cannot("in a paragraph that would have to be split"))?.into_bytes()
        };
        let count = entries.iter().filter(|entry| unwanted.covers(entry)).count();
        let edit = &[Verb::Remove.counted(count, "source")];
        if rest.trim_ascii().is_empty() && place.path.below(&HostPath::new(SOURCES[1])).is_some() {
            config::remove(host, &place)?;
        } else {
            let options = WriteOptions { edit, ..WriteOptions::default() };
            config::write(host, &place, Body::bytes(rest), options)?;
        }
    }
    Ok(())
}
