use plan_core::{Diagnostic, Verb};

use super::shared::place::{Force, not_a_file};
use crate::action::Action;
use crate::catalogue::Operation;
use crate::model::{Aim, FileType, Follow, Harm, Host, Kind, Stop, Want};
use crate::schema::{GivenMode, Name};
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a file exists, with an owner and a mode, or that it does not.
    ///
    /// Its content is left alone; a new file is empty. Removing a link removes only the link.
    pub struct File {
        /// The file.
        path: HostPath => Write,
        /// Whether it should exist.
        present: bool = true => Nothing,
        /// The owner, by name or id.
        user: Option<Name> = None => User,
        /// The group, by name or id.
        group: Option<Name> = None => Group,
        /// Such as "644", "u=rw,go=r" or "a+x".
        mode: Option<GivenMode> = None => Mode,
        /// Set its modification time to now, on every run.
        touch: bool = false => Nothing,
        /// Create the directories above it.
        create_remote_dir: bool = true => Nothing,
        /// Clear away something at this path that is not a file.
        force: bool = false => Nothing,
        /// With `force`, rename it with the time as a suffix instead of removing it.
        force_backup: bool = true => Nothing,
        /// The path of a [system folder](trees.md#system-folders), to let the step remove or replace it.
        confirm: Option<HostPath> = None => Nothing,
    }
}

impl Operation for File {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        match self.path.names_folder() {
            true => Err(not_a_file("path", &self.path)),
            false => Ok(()),
        }
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let force = Force { force: self.force, backup: self.force_backup };
        let follow = if self.force || !self.present { Follow::No } else { Follow::Yes };
        let place = host.subject(&self.path, follow, Want::Nothing);
        let found = place.as_ref().ok().and_then(|place| place.kind());
        if matches!((found, self.force), (Some(Kind::Link(_)), _) | (Some(Kind::Directory), true)) {
            let aim = Aim { path: &self.path, follow, confirm: &self.confirm };
            host.guard_system_folder(aim, Harm::Remove)?;
        }
        if !self.present {
            let wanted =
                if matches!(found, Some(Kind::Link(_))) { FileType::Link } else { FileType::File };
            return force.ensure_absent(host, place?, wanted);
        }
        let (place, attributes) = together!(place, host.attributes(&self.user, &self.group, None))?;
        let place = force.clear(host, place, FileType::File)?;
        if place.node.is_none() {
            host.ensure_parents(&place, &attributes, self.create_remote_dir)?;
        }
        let attributes = host.with_file_mode(&place, &attributes, &self.mode)?;
        if place.node.is_none() {
            return host.create_empty(&place, &attributes);
        }
        host.ensure_attributes(&place, &attributes)?;
        if self.touch {
            host.reason(Verb::Touch);
            host.act(Action::Touch { path: place.path.clone() });
            let touched = host.child(place.path)?;
            host.predict(&touched, touched.node.clone());
        }
        Ok(())
    }
}
