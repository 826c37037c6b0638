//! Packs probes into as few scripts as will serve them.

use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use plan_core::{Dialect, text};

use super::{Answer, LARGEST_READ, Output, Probe, identity, mounts, paths, windows};
use crate::options::Role;
use crate::{HostPath, RunOptions};

/// Keeps a command line, and what `stat` says of missing paths, within their limits.
const MOST_PATHS: usize = 1000;
const MOST_BYTES: usize = 96 << 10;

/// Long enough to hash a very large file, and yet an end for a probe of a dead mount.
const PATIENCE: Duration = Duration::from_secs(600);

/// One script and the probes that it answers, which are all of one kind.
pub struct Batch {
    pub script: String,
    /// It runs the user's own command.
    pub supervised: bool,
    pub timeout: Duration,
    /// How much of stdout to keep. Without a limit only its end is needed.
    pub keep: Option<usize>,
    probes: Vec<Probe>,
    dialect: Dialect,
}

/// Those that run the user's commands come last. [`Probe::Downloaded`] is left out.
pub fn batches(probes: impl IntoIterator<Item = Probe>, dialect: Dialect) -> Vec<Batch> {
    let is_windows = dialect == Dialect::PowerShell;
    let (mut stats, mut digests, mut folders) = (Vec::new(), Vec::new(), Vec::new());
    let mut batches = Vec::new();
    for probe in probes {
        let script = match &probe {
            _ if is_windows && let Some(script) = windows::script(&probe) => script,
            // uutils garbles such a name in its answer.
            Probe::Stat(path) if !is_windows && !path.bytes().is_utf8() => {
                paths::named_stat_script(std::slice::from_ref(path))
            }
            Probe::Stat(path) => {
                stats.push(path.clone());
                continue;
            }
            Probe::Digest(path) if is_windows || !paths::has_awkward_name(path) => {
                digests.push(path.clone());
                continue;
            }
            Probe::Children(path) => {
                folders.push(path.clone());
                continue;
            }
            Probe::Downloaded(_) => continue,
            Probe::Identity => identity::SCRIPT.to_owned(),
            Probe::Digest(path) => paths::digest_script(std::slice::from_ref(path)),
            Probe::Contents(path) => {
                format!("[ -f {0} ] && tool_head {1} < {0}", path.quoted(), LARGEST_READ + 1)
            }
            Probe::Mounts => mounts::SCRIPT.to_owned(),
            Probe::Descendants(path) => paths::descendants_script(path),
            Probe::Script(script) => format!("export LC_ALL=C\n{}", script.text),
            Probe::Command { command, stdin, options, is_fact, .. } => {
                let role = if *is_fact { Role::Command } else { Role::Guard };
                let script = match dialect {
                    Dialect::Posix => options.script(command, stdin.as_deref()),
                    Dialect::PowerShell => options.call(role, command, stdin.as_deref(), None),
                };
                batches.push(Batch {
                    supervised: true,
                    timeout: options.timeout.unwrap_or(PATIENCE),
                    keep: is_fact.then_some(LARGEST_READ),
                    ..Batch::new(script, vec![probe.clone()])
                });
                continue;
            }
        };
        batches.push(Batch::new(script, vec![probe]));
    }
    let [stat, digest, children]: [fn(&[HostPath]) -> String; 3] = match dialect {
        Dialect::Posix => [paths::stat_script, paths::digest_script, paths::children_script],
        Dialect::PowerShell => {
            [windows::stat_script, windows::digest_script, windows::children_script]
        }
    };
    batches.extend(grouped(&stats, stat, Probe::Stat));
    batches.extend(grouped(&digests, digest, Probe::Digest));
    batches.extend(grouped(&folders, children, Probe::Children));
    batches.iter_mut().for_each(|batch| batch.dialect = dialect);
    batches.sort_by_key(|batch| batch.supervised);
    batches
}

fn grouped(
    all: &[HostPath],
    script: fn(&[HostPath]) -> String,
    probe: fn(HostPath) -> Probe,
) -> Vec<Batch> {
    let batch =
        |paths: &[HostPath]| Batch::new(script(paths), paths.iter().cloned().map(probe).collect());
    command_lines(all).map(batch).collect()
}

/// Splits paths into runs that each fit on a command line.
pub(crate) fn command_lines(mut rest: &[HostPath]) -> impl Iterator<Item = &[HostPath]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fits = |path: &&HostPath| {
            // `stat` complains of any other byte as an escape of four.
            bytes += path
                .bytes()
                .iter()
                .map(|it| if it.is_ascii_graphic() { 1 } else { 4 })
                .sum::<usize>();
            bytes <= MOST_BYTES
        };
        let count = rest.iter().take(MOST_PATHS).take_while(fits).count().max(1);
        rest.split_off(..count)
    })
}

impl Batch {
    fn new(script: String, probes: Vec<Probe>) -> Batch {
        Batch {
            script,
            supervised: false,
            timeout: PATIENCE,
            keep: Some(4 * LARGEST_READ),
            probes,
            dialect: Dialect::Posix,
        }
    }

    /// The user's own command, if it runs one.
    pub fn command(&self) -> Option<&str> {
        match &self.probes[0] {
            Probe::Command { command, .. } => Some(command),
            _ => None,
        }
    }

    /// `output` is an error where the script was stopped. What it leaves open comes as a new batch.
    pub fn answers(self, output: Result<Output, String>) -> (Vec<(Probe, Answer)>, Option<Batch>) {
        let answers = match output {
            Ok(output)
                if self.dialect == Dialect::Posix && matches!(self.probes[0], Probe::Stat(_)) =>
            {
                return self.stat_answers(&output);
            }
            Ok(output) => self.parse(output),
            Err(why) => vec![Answer::Failed(why); self.probes.len()],
        };
        (self.probes.into_iter().zip(answers).collect(), None)
    }

    fn paths(&self) -> Vec<HostPath> {
        let path = |probe: &Probe| match probe {
            Probe::Stat(path) | Probe::Digest(path) | Probe::Children(path) => Some(path.clone()),
            _ => None,
        };
        self.probes.iter().filter_map(path).collect()
    }

    fn stat_answers(self, output: &Output) -> (Vec<(Probe, Answer)>, Option<Batch>) {
        let paths = self.paths();
        let (mut answers, mut unnamed) = (Vec::new(), Vec::new());
        for (answer, path) in paths::parse_stat(&paths, output).into_iter().zip(paths) {
            match answer {
                Some(answer) => answers.push((Probe::Stat(path), answer)),
                None => unnamed.push(path),
            }
        }
        (answers, grouped(&unnamed, paths::named_stat_script, Probe::Stat).pop())
    }

    fn parse(&self, output: Output) -> Vec<Answer> {
        if self.dialect == Dialect::PowerShell
            && let Some(answers) = windows::parse(&self.probes, &output)
        {
            return answers;
        }
        let paths = self.paths();
        let answer = match &self.probes[0] {
            Probe::Digest(_) => return paths::parse_digests(&paths, &output),
            Probe::Children(_) => return paths::parse_children(&paths, &output),
            Probe::Descendants(folder) => paths::parse_descendants(folder, &output),
            Probe::Mounts => mounts::parse(&output),
            Probe::Identity => match identity::parse(&output) {
                Some(identity) => Answer::Identity(Arc::new(identity)),
                None => Answer::Failed(output.complaint()),
            },
            Probe::Contents(_) if output.status != 0 => {
                Answer::Failed(paths::cause(output.complaint().as_bytes()))
            }
            Probe::Contents(_) if output.stdout.len() > LARGEST_READ => {
                Answer::Failed(format!("it is larger than {}", text::size(LARGEST_READ as u64)))
            }
            Probe::Contents(_) => Answer::Contents(output.stdout.into()),
            Probe::Command { .. } if RunOptions::never_started(&output) => {
                Answer::Failed(output.complaint())
            }
            Probe::Stat(_) | Probe::Script(_) | Probe::Command { .. } | Probe::Downloaded(_) => {
                Answer::Output(Arc::new(output))
            }
        };
        vec![answer]
    }
}
