//! A user's crontab, which only `crontab` may read and write, or a file of `/etc/cron.d`.

use plan_core::shell::quote;
use plan_core::{Change, Digest};

use super::revert::Revert;
use crate::HostPath;
use crate::backend::posix::toolbox::with_tools;
use crate::model::{
    Attributes, Body, Follow, Host, Inverse, Place, Prefetch, Stop, Table, Thing, Topic,
    WriteOptions,
};
use crate::probe::CONFIDENTIAL;

/// By user.
const TABLES: Topic<Vec<u8>> = Topic::new("crontab");

pub struct Stored {
    pub user: String,
    pub text: Vec<u8>,
    /// An empty one is removed, and not stored.
    pub goes_if_empty: bool,
    store: Store,
}

enum Store {
    Command(String),
    File(Box<Place>),
}

impl Stored {
    /// As [`Stored::read`], unless a `file` is given.
    pub fn find(
        host: &mut Host<'_>,
        given: Option<&str>,
        file: &Option<HostPath>,
    ) -> Result<Option<Stored>, Stop> {
        let Some(file) = file else { return Stored::read(host, given) };
        let (identity, place) = together!(
            host.identity(),
            host.paths().subject(file, Follow::Yes, Prefetch::Contents)
        )?;
        let (user, text) = (
            given.unwrap_or(&identity.user.name).to_owned(),
            host.paths().contents_or_empty(&place)?.to_vec(),
        );
        Ok(Some(Stored { user, text, goes_if_empty: true, store: Store::File(Box::new(place)) }))
    }

    /// By default that of the step's own user. `None` if there is no such user.
    pub fn read(host: &mut Host<'_>, given: Option<&str>) -> Result<Option<Stored>, Stop> {
        let (identity, mut command, found) = together!(
            host.identity(),
            host.commands().program("crontab"),
            given.map(|user| host.accounts().find_owner(Table::Users, user)).transpose()
        )?;
        if found == Some(None) {
            return Ok(None);
        }
        let own = &*identity.user.name;
        let user = given.unwrap_or(own);
        if user != own {
            host.only_root_may("use another user's crontab")?;
            command += &format!(" -u {}", quote(user));
        }
        let text = match TABLES.get(host, user) {
            Some(expected) => expected,
            _ if user != own && host.accounts().row(Table::Users, user)?.is_none() => Vec::new(),
            _ => read(host, user, &command)?,
        };
        Ok(Some(Stored {
            user: user.to_owned(),
            text,
            goes_if_empty: false,
            store: Store::Command(command),
        }))
    }

    /// `job` is what changes.
    pub fn replace(
        &self,
        host: &mut Host<'_>,
        new: Vec<u8>,
        job: Thing,
        reasons: Vec<Change>,
    ) -> Result<(), Stop> {
        let Stored { user, text: old, goes_if_empty, store } = self;
        let crontab = match store {
            Store::Command(crontab) => crontab,
            Store::File(place) if new.trim_ascii().is_empty() => {
                return host.files().remove(place, false);
            }
            Store::File(place) => {
                host.files().ensure_parents(place, &Attributes::default(), false)?;
                let options = WriteOptions { edit: &reasons, ..WriteOptions::default() };
                return host.files().ensure_file(
                    place,
                    Body::bytes(new),
                    &Attributes::default(),
                    options,
                );
            }
        };
        reasons.into_iter().for_each(|reason| host.reason(reason));
        host.files().note_private_diff(&format!("crontab of {user}"), old, &new)?;
        TABLES.set(host, user, new.clone());
        host.undone_by(Inverse::new(job.clone(), Revert::of(user, job, old, &new)));
        let command = format!(
            "{crontab} -l 2>/dev/null | tool_has_sum sha256 {} || \
             {{ echo 'the crontab changed while the plan was being applied' >&2; exit 1; }}; {crontab} {}",
            Digest::of(old),
            if *goes_if_empty && new.is_empty() { "-r" } else { "-" }
        );
        host.commands().run_with_input(with_tools(&command), new);
        Ok(())
    }
}

/// `crontab` has one status for every failure, and its folder is closed to users, so only its own
/// words for "there is none" count as that. The second are BusyBox's.
fn read(host: &mut Host<'_>, user: &str, crontab: &str) -> Result<Vec<u8>, Stop> {
    let output = host.output(format!("crontab {user}"), format!("{CONFIDENTIAL}{crontab} -l"))?;
    let said = output.complaint();
    let is_none = said.contains("no crontab for")
        || said.contains("can't open") && said.contains("No such file");
    if !is_none {
        output.succeeded("crontab")?;
    }
    Ok(output.stdout.clone())
}
