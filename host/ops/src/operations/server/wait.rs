use plan_core::powershell::Call;
use plan_core::{Diagnostic, Verb};

use super::shared::service;
use crate::catalogue::Operation;
use crate::model::{Host, LINUX, Stop};
use crate::operations::systemd::journal;
use crate::schema::Seconds;
use crate::{Sources, windows};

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
        let mut listens =
            format!("grep -Eq '^ *[0-9]+: [0-9A-F]+:{port:04X} [0-9A-F:]+ 0A ' /proc/net/tcp*");
        let reading = "reading the table of sockets";
        let is_open = if host.is_windows() {
            host.call(Call::new("Send-Listening").text(port.to_string()), reading)? == "True"
        } else {
            let mut output = host.output(format!("listening {port}"), &listens);
            if host.kernel()? != LINUX {
                // Such as `tcp4 0 0 *.22 *.* LISTEN`.
                listens = format!(
                    r#"(s=$(PATH=$PATH:/usr/sbin:/sbin netstat -an) || exit 2; printf '%s\n' "$s" | grep -Eq '^tcp.*\.{port} +[^ ]+ +LISTEN')"#
                );
                output = host.output(format!("bsd.listening {port}"), &listens);
            }
            let output = output?;
            if output.status != 1 {
                output.succeeded(reading)?;
            }
            output.status == 0
        };
        host.doubt_after_opaque();
        service::ACTED.wait_for(host, "");
        if is_open == self.listening {
            return Ok(());
        }
        let (not, verb) = if self.listening { ("", "open") } else { ("! ", "close") };
        let seconds = self.within.0.as_secs_f64().ceil();
        host.reason(Verb::Wait.counted(seconds as usize, "second").to(verb));
        if host.is_windows() {
            let listens = windows::script::listens(port);
            host.run(format!(
                "for ($n = 0; {listens} -ne ${}; $n++) {{\nif ($n -ge {seconds}) {{ throw 'port {port} did not {verb} within {seconds} s' }}; Start-Sleep 1 }}",
                self.listening
            ));
            return Ok(());
        }
        host.run(format!(
            "n=0; while [ $n -le {seconds} ]; do [ $n = 0 ] || sleep 1; n=$((n + 1))
if {not}{listens}; then exit 0; fi; done
echo 'port {port} did not {verb} within {seconds} s' >&2
{}
exit 1",
            journal::of_suspects(host.earlier)
        ));
        Ok(())
    }
}
