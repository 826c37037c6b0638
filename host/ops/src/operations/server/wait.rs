use plan_core::Diagnostic;
use plan_core::powershell::Call;

use super::shared::service;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::schema::Seconds;
use crate::{Sources, windows};

fields! {
    /// Waits until something on the host listens on a TCP port, or until nothing does.
    ///
    /// It reads the host's table of sockets, and makes no connection. It counts as changed if it had
    /// to wait. After a pending command or a pending change to a service, it is conditional.
    pub struct Wait {
        /// The port, on any address.
        port: u32 => Nothing,
        /// With `false`, wait for the port to close.
        listening: bool = true => Nothing,
        /// Fail after this many seconds.
        within: Seconds = Seconds::whole(60) => Nothing,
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
        // State 0A is LISTEN. A kernel without IPv6 has no `tcp6`.
        let port = self.port;
        let listens =
            format!("grep -Eq '^ *[0-9]+: [0-9A-F]+:{port:04X} [0-9A-F:]+ 0A ' /proc/net/tcp*");
        let reading = "reading the table of sockets";
        let is_open = if host.is_windows() {
            host.call(Call::new("Send-Listening").text(port.to_string()), reading)? == "True"
        } else {
            let output = host.output(&listens)?;
            if output.status != 1 {
                output.succeeded(reading)?;
            }
            output.status == 0
        };
        host.doubt_after_opaque();
        host.doubt_after_assumptions(service::ACTED);
        if is_open == self.listening {
            return Ok(());
        }
        let (not, verb) = if self.listening { ("", "open") } else { ("! ", "close") };
        let seconds = self.within.0.as_secs_f64().ceil();
        host.reason(format!("wait up to {seconds} s for it to {verb}"));
        if host.is_windows() {
            let listens = windows::script::listens(port);
            host.run(format!(
                "for ($n = 0; {listens} -ne ${}; $n++) {{\nif ($n -ge {seconds}) {{ throw 'port {port} did not {verb} within {seconds} s' }}; Start-Sleep 1 }}",
                self.listening
            ));
            return Ok(());
        }
        host.run(format!(
            "n=0; until {not}{listens}; do [ $n -lt {seconds} ] || \
             {{ echo 'port {port} did not {verb} within {seconds} s' >&2; exit 1; }}; sleep 1; n=$((n + 1)); done"
        ));
        Ok(())
    }
}
