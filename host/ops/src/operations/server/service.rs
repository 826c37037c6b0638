use plan_core::Diagnostic;

use super::shared::service::wish;
use crate::Sources;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::operations::openrc::service as openrc;
use crate::operations::systemd::manager::{self, Manager};
use crate::schema::Name;

fields! {
    /// As `systemd.service` or `openrc.service`, for whichever of the two booted the host.
    pub struct Service {
        /// The service's name.
        service: Name => Service,
        /// Whether it should be running.
        running: bool = true => Nothing,
        /// Restart it, every time. One that is stopped is only started.
        restarted: bool = false => Nothing,
        /// Reload it, every time. One that is stopped is only started.
        reloaded: bool = false => Nothing,
        /// Whether it should start at boot.
        enabled: Option<bool> = None => Nothing,
        /// Set only `enabled`, and leave the service running or stopped as it is.
        boot_only: bool = false => Nothing,
        /// With `restarted` or `reloaded`, leave one that is stopped as it is.
        if_running: bool = false => Nothing,
    }
}

impl Operation for Service {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        wish!(self).check()
    }

    fn subject(&self) -> String {
        self.service.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        host.on_linux("server.service", |host| self.ensure(host))
    }
}

impl Service {
    fn ensure(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (is_systemd, is_openrc) =
            together!(host.exists(manager::BOOTED), host.exists(openrc::BOOTED))?;
        if is_systemd {
            Manager { user_mode: false }.ensure(host, wish!(self), false)
        } else if is_openrc {
            openrc::ensure(host, wish!(self), openrc::DEFAULT_RUNLEVEL)
        } else {
            let error = Diagnostic::new("neither systemd nor OpenRC booted this host");
            Err(error.hint("`server.shell` with a guard can drive another init system").into())
        }
    }
}
