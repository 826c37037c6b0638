//! Hosts with a POSIX shell. Scripts keep to what GNU's tools, uutils, BusyBox and the BSDs' share,
//! and leave the rest to the [`toolbox`].

mod acls;
mod actions;
mod attributes;
pub mod bulk;
mod confine;
mod guards;
mod identity;
mod in_place;
mod link;
pub(crate) mod mounts;
mod outline;
mod paths;
mod remove;
mod script;
mod staged;
mod strays;
mod stream;
mod system;
pub mod toolbox;
mod unpack;
mod write;

use bstr::ByteSlice;
use plan_core::{Diagnostic, shell};

use self::outline::Outline;
pub(crate) use self::paths::signature_script;
pub(crate) use self::script::escaped;
use self::script::supervised;
pub(crate) use self::script::{fetch_command, fetch_command_with};
pub(crate) use self::stream::Sink;
use super::batch::paths_of;
use super::command::Command;
use super::interface::{Backend, Features, GuardInputs, Inline, Role, ScriptCall, StatusOf};
use crate::action::Action;
use crate::filesystem::Identity;
use crate::probe::{Answer, LARGEST_READ, Output, Probe, Stop};
use crate::{Blobs, HostPath, RunOptions};

pub struct Posix;

impl Backend for Posix {
    fn features(&self) -> &'static Features {
        &Features {
            permissions: true,
            inodes: true,
            mount_table: true,
            drives: false,
            typed_links: false,
            case_sensitive: true,
            line_ending: b"\n",
        }
    }

    fn own_script(&self, probe: &Probe) -> Option<String> {
        Some(match probe {
            // uutils garbles such a name in its answer.
            Probe::Stat(path) if !path.bytes().is_utf8() => {
                paths::named_stat_script(std::slice::from_ref(path))
            }
            Probe::Digest(path) if paths::has_awkward_name(path) => {
                paths::digest_script(std::slice::from_ref(path))
            }
            Probe::Identity => identity::SCRIPT.to_owned(),
            Probe::Contents(path) => {
                format!("[ -f {0} ] && tool_head {1} < {0}", path.quoted(), LARGEST_READ + 1)
            }
            Probe::Mounts => mounts::SCRIPT.to_owned(),
            Probe::Descendants(path) => paths::descendants_script(path),
            Probe::Script(script) => format!("export LC_ALL=C\n{}", script.text),
            _ => return None,
        })
    }

    fn shared_script(&self, like: &Probe, paths: &[HostPath]) -> String {
        match like {
            Probe::Stat(_) => paths::stat_script(paths),
            Probe::Digest(_) => paths::digest_script(paths),
            _ => paths::children_script(paths),
        }
    }

    fn parse(&self, probes: &[Probe], output: &Output) -> Vec<Option<Answer>> {
        let failed = || Answer::Failed(output.complaint());
        let answers = match &probes[0] {
            Probe::Stat(_) => return paths::parse_stat(&paths_of(probes), output),
            Probe::Digest(_) => paths::parse_digests(&paths_of(probes), output),
            Probe::Children(_) => paths::parse_children(&paths_of(probes), output),
            Probe::Descendants(folder) => vec![paths::parse_descendants(folder, output)],
            Probe::Mounts => vec![mounts::parse(output)],
            Probe::Identity => {
                vec![identity::parse(output).map_or_else(failed, |it| Answer::Identity(it.into()))]
            }
            _ => vec![Answer::Failed(paths::cause(output.complaint().as_bytes()))],
        };
        answers.into_iter().map(Some).collect()
    }

    fn second_script(&self, paths: &[HostPath]) -> String {
        paths::named_stat_script(paths)
    }

    fn tree_signature_script(&self, folder: &HostPath) -> String {
        paths::tree_signature_script(folder)
    }

    fn commands(&self, action: &Action, unique: &str, small: Inline<'_>) -> Vec<Command> {
        actions::commands(action, unique, small)
    }

    fn in_bulk(
        &self,
        actions: &[Action],
        unique: &str,
        blobs: &dyn Blobs,
        singly: &dyn Fn(usize) -> Vec<Command>,
    ) -> Option<Vec<Command>> {
        bulk::commands(actions, unique, blobs, singly)
    }

    fn supervised(
        &self,
        options: &RunOptions,
        _: Role,
        text: &str,
        stdin: Option<&[u8]>,
    ) -> String {
        supervised(options, text, stdin)
    }

    fn command_line(&self, words: &[String]) -> String {
        shell::quote_all(words)
    }

    fn project_script(&self, script: &[u8], args: &[String]) -> Result<ScriptCall, Diagnostic> {
        script::project_script(script, args)
    }

    fn fetch(&self, url: &str) -> String {
        fetch_command(url)
    }

    fn guard_inputs(&self, guard: &str) -> GuardInputs {
        let outline = Outline::of(guard);
        GuardInputs {
            words: outline.words().flat_map(|word| word.split('=')).map(str::to_owned).collect(),
            is_open_ended: !outline.reads_only_what_it_names(),
            looks_for_program: outline.looks_for_program(),
        }
    }

    fn lacks_program(&self, guard: &str, output: &Output, run: StatusOf<'_>) -> Result<bool, Stop> {
        guards::lacks_program(guard, output, run)
    }

    fn absolute(
        &self,
        path: &HostPath,
        chdir: Option<&HostPath>,
        who: Result<&Identity, Stop>,
    ) -> Result<HostPath, Stop> {
        if path.bytes().starts_with(b"/") {
            return Ok(path.clone());
        }
        let Identity { folder, home, .. } = who?;
        let from = |base: &HostPath, path: &HostPath| match path.bytes() {
            [b'/', ..] => path.clone(),
            [b'~'] => home.clone(),
            [b'~', b'/', rest @ ..] => home.join(rest),
            relative => base.join(relative),
        };
        Ok(from(chdir.map(|chdir| from(folder, chdir)).as_ref().unwrap_or(folder), path))
    }
}
