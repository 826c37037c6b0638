use plan_core::{Diagnostic, Verb};

use super::place::{Force, Ownership, not_a_file};
use crate::action::Action;
use crate::model::{Aim, FileType, Follow, Harm, Host, Kind, Operation, Prefetch, Stop};
use crate::schema::GivenMode;
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a file exists, with an owner and a mode, or that it does not.
    ///
    /// Its content is left alone; a new file is empty. Removing a link removes only the link.
    pub struct File {
        /// The file.
        #[needs(Write)] path: HostPath,
        /// Whether it should exist.
        present: bool = true,
        ..owner: Ownership,
        /// Such as "644", "u=rw,go=r" or "a+x".
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// Set its modification time to now, on every run.
        touch: bool = false,
        /// Create the directories above it.
        create_remote_dir: bool = true,
        ..force: Force,
        /// The path of a [system folder](trees.md#system-folders), to let the step remove or replace it.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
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
        let force = &self.force;
        let follow = if force.force || !self.present { Follow::No } else { Follow::Yes };
        let place = host.paths().subject(&self.path, follow, Prefetch::Nothing);
        let found = place.as_ref().ok().and_then(|place| place.kind());
        if matches!((found, force.force), (Some(Kind::Link(_)), _) | (Some(Kind::Directory), true))
        {
            let aim = Aim { path: &self.path, follow, confirm: &self.confirm };
            host.files().guard_system_folder(aim, Harm::Remove)?;
        }
        if !self.present {
            let wanted =
                if matches!(found, Some(Kind::Link(_))) { FileType::Link } else { FileType::File };
            return force.ensure_absent(host, place?, wanted);
        }
        let (place, attributes) = together!(place, self.owner.attributes(host, None))?;
        let place = force.clear(host, place, FileType::File)?;
        if place.node.is_none() {
            host.files().ensure_parents(&place, &attributes, self.create_remote_dir)?;
        }
        let attributes = host.files().with_file_mode(&place, &attributes, &self.mode)?;
        if place.node.is_none() {
            return host.files().create_empty(&place, &attributes);
        }
        host.files().ensure_attributes(&place, &attributes)?;
        if self.touch {
            host.reason(Verb::Touch);
            host.act(Action::Touch { path: place.path.clone() });
            let touched = host.paths().child(place.path)?;
            host.files().predict(&touched, touched.node.clone());
        }
        Ok(())
    }
}
