use plan_core::{Diagnostic, Verb};

use crate::model::{Host, Operation, Stop};
use crate::operations::service;
use crate::operations::systemd::journal;
use crate::schema::Seconds;
use crate::{Sources, backend};

fields! {
    /// Waits until something on the host listens on a TCP port, or until nothing does.
    ///
    /// It reads the host's table of sockets, and makes no connection. It counts as changed if it had
    /// to wait. After a pending command or a pending change to a service, it is conditional.
    ///
    /// If it gives up, the error shows the journal of the earlier steps' units that are failing, or
    /// else that of the last one and of any other service that is failing.
    pub struct Wait {
        /// The port, on any address.
        port: u32,
        /// With `false`, wait for the port to close.
        listening: bool = true,
        /// Fail after this many seconds.
        within: Seconds = Seconds::whole(60),
    }
}

impl Operation for Wait {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        match self.port {
            1..=65535 => Ok(()),
            _ => Err(Diagnostic::new("`port` must be from 1 to 65535")),
        }
    }

    fn subject(&self) -> String {
        format!("port {}", self.port)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (port, listening, earlier) = (self.port, self.listening, host.earlier);
        let (verb, seconds) =
            (if listening { "open" } else { "close" }, self.within.0.as_secs_f64().ceil() as u64);
        let failure = &format!("port {port} did not {verb} within {seconds} s");
        let evidence = &|| journal::of_suspects(earlier);
        let wait = backend::Wait { port, listening, seconds, failure, evidence };
        let command = host.backend().wait_for_port(host, &wait)?;
        host.wait_for_commands();
        service::ACTED.wait_for(host, "");
        if let Some(command) = command {
            host.reason(Verb::Wait.counted(seconds as usize, "second").to(verb));
            host.commands().run(command);
        }
        Ok(())
    }
}
