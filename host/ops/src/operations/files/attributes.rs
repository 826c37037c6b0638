use plan_core::Diagnostic;

use super::place::Ownership;
use crate::model::{Aim, Follow, Host, Kind, Operation, Prefetch, Stop};
use crate::schema::GivenMode;
use crate::{HostPath, Sources};

fields! {
    /// Sets the owner and the mode of whatever is at a path, and creates nothing.
    pub struct SetAttributes {
        /// A file, a directory or anything else.
        #[needs(Write)] path: HostPath,
        ..owner: Ownership,
        /// Such as "644", "u=rw,go=r" or "a+x". A link has none.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// Change what a link leads to, and not the link.
        follow: bool = true,
        /// With `false`, do nothing where there is nothing.
        must_exist: bool = true,
        /// The path of a [system folder](trees.md#system-folders), to let the step hand it over.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
        /// Set the owner and the mode even of a system folder, without `confirm`.
        any_folder: bool = false,
    }
}

impl Operation for SetAttributes {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let follow = if self.follow { Follow::Yes } else { Follow::No };
        let place = host.paths().subject(&self.path, follow, Prefetch::Nothing);
        let (owner, place) = (self.owner.attributes(host, None), place?);
        let attributes = match place.kind() {
            None if self.must_exist => {
                return Err(Stop::error(format!("{} does not exist", place.path)));
            }
            None => {
                host.wait_for_commands();
                return Ok(());
            }
            Some(Kind::Directory) if self.any_folder => {
                host.files().with_folder_mode(&place, &owner?, &self.mode)?
            }
            Some(Kind::Directory) => {
                let attributes =
                    owner.and_then(|it| host.files().with_folder_mode(&place, &it, &self.mode));
                let aim = Aim { path: &self.path, follow, confirm: &self.confirm };
                host.files().guard_attributes(aim, &place, &attributes, self.owner.is_given())?;
                attributes?
            }
            Some(Kind::Link(_)) => owner?,
            Some(_) => host.files().with_file_mode(&place, &owner?, &self.mode)?,
        };
        host.files().ensure_attributes(&place, &attributes)
    }
}
