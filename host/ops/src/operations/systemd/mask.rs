use plan_core::Diagnostic;

use super::manager::Manager;
use super::unit::full_name;
use crate::model::{Attributes, Follow, Host, Kind, Operation, Prefetch, Stop};
use crate::operations::service::check_name;
use crate::schema::Name;
use crate::{HostPath, Sources};

fields! {
    /// Masks a unit, so that nothing can start it, or unmasks it.
    ///
    /// A unit that is running goes on. It need not exist.
    pub struct Mask {
        /// The unit. Without a type such as `.timer`, it is a `.service`.
        #[needs(Service)] service: Name,
        /// Whether it should be masked.
        present: bool = true,
        /// Address the manager of the user that the step runs as, not the system's.
        user_mode: bool = false,
    }
}

impl Operation for Mask {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        check_name(&self.service)
    }

    fn subject(&self) -> String {
        self.service.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (manager, nothing) =
            (Manager { user_mode: self.user_mode }, HostPath::new("/dev/null"));
        let path = manager.folders(host)?.remove(0).join(full_name(&self.service.0));
        let place = host.paths().consult(&path, Follow::No, Prefetch::Nothing)?;
        host.own(&place.path);
        match (place.kind(), self.present) {
            (Some(Kind::Link(target)), true) if *target == nothing => return Ok(()),
            (Some(Kind::Link(target)), false) if *target == nothing => {
                host.files().remove(&place, false)?
            }
            (_, false) => return Ok(()),
            (Some(_), true) => {
                return Err(Stop::error(format!("{path} is in the way of the mask")));
            }
            (None, true) => {
                host.files().ensure_parents(&place, &Attributes::default(), true)?;
                host.files().ensure_link(&place, &nothing, &Attributes::default())?;
            }
        }
        manager.reload_again_after_undo(host);
        manager.reload(host)
    }
}
