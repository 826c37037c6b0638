use plan_core::Diagnostic;

use crate::Sources;
use crate::model::{Host, Operation, Stop};
use crate::operations::openrc::service as openrc;
use crate::operations::service::Wanted;
use crate::operations::systemd::manager::{self, Manager};
use crate::schema::Name;

fields! {
    /// As `systemd.service` or `openrc.service`, for whichever of the two booted the host.
    pub struct Service {
        /// The service's name.
        #[needs(Service)] service: Name,
        ..wanted: Wanted,
        /// With `false`, a systemd unit that fails just after it has started does not fail the step.
        must_stay_up: bool = true,
    }
}

impl Operation for Service {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        self.wanted.check(&self.service)
    }

    fn subject(&self) -> String {
        self.service.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (is_systemd, is_openrc) =
            together!(host.paths().exists(manager::BOOTED), host.paths().exists(openrc::BOOTED))?;
        if is_systemd {
            Manager { user_mode: false }.ensure(
                host,
                &self.service,
                &self.wanted,
                false,
                self.must_stay_up,
            )
        } else if is_openrc {
            openrc::ensure(host, &self.service, &self.wanted, openrc::DEFAULT_RUNLEVEL)
        } else {
            let error = Diagnostic::new("neither systemd nor OpenRC booted this host");
            Err(error.hint("`server.shell` with a guard can drive another init system").into())
        }
    }
}
