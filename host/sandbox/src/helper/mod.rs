//! A second process of `plan`, for work that a guest causes outside its sandbox. A thread cannot be
//! stopped in the middle of a library's call, but a process can, and its memory goes with it.

mod allocator;
mod channel;
mod meter;

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use plan_core::{Diagnostic, Result, text};

pub use self::allocator::{Metered, held_memory};
pub use self::channel::Channel;
pub use self::meter::metered;
use crate::Limits;

const FLAG: &str = "--internal-helper";
/// Exit statuses of a helper.
const OUT_OF_TIME: i32 = 10;
const OUT_OF_MEMORY: i32 = 11;
/// For the recursion of parsers, and of values that hold values.
const STACK: usize = 16 << 20;

/// It is killed when it is dropped.
pub struct Helper {
    child: Child,
    pub channel: Channel,
}

impl Helper {
    /// The binary must call [`Helper::serve`] for `role` before all else.
    pub fn start(role: &str) -> Result<Helper> {
        let start = || {
            let (ours, theirs) = UnixStream::pair()?;
            // This one stays valid when an upgrade replaces the file.
            let running = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
            let child = Command::new(running.map_or_else(std::env::current_exe, Ok)?)
                .arg0("plan")
                .args([FLAG, role])
                .stdin(OwnedFd::from(theirs))
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()?;
            io::Result::Ok(Helper { child, channel: Channel::impatient(ours)? })
        };
        start().map_err(|error| Diagnostic::new(format!("cannot start a helper process: {error}")))
    }

    /// Why its channel broke.
    pub fn explain_end(mut self, limits: &Limits) -> Diagnostic {
        self.channel.close();
        let mut said = Vec::new();
        let _ = self.child.stderr.take().map(|mut stderr| stderr.read_to_end(&mut said));
        let status = self.child.wait();
        let cause = match (status.as_ref().map(|status| status.code()), text::tail(&said, 1)) {
            (Ok(Some(OUT_OF_TIME)), _) => return limits.out_of_time(),
            (Ok(Some(OUT_OF_MEMORY)), _) => return limits.out_of_memory(),
            (_, said) if !said.is_empty() => said,
            _ => status.map_or_else(|error| error.to_string(), |status| status.to_string()),
        };
        Diagnostic::new(format!("the process for it ended: {}", text::shorten(&cause, 200)))
    }

    /// If this process is a helper with `role`, runs `work` and exits.
    pub fn serve(role: &str, work: fn(Channel) -> io::Result<()>) {
        if !std::env::args_os().skip(1).eq([FLAG, role]) {
            return;
        }
        std::panic::set_hook(Box::new(|panic| {
            eprintln!("{}", panic.payload_as_str().unwrap_or("it panicked"));
            std::process::exit(1);
        }));
        let serve = move || {
            let socket = io::stdin().as_fd().try_clone_to_owned();
            let result = socket.and_then(|socket| work(Channel::new(socket.into())));
            std::process::exit(result.is_err().into())
        };
        std::thread::Builder::new().stack_size(STACK).spawn(serve).expect("cannot start a thread");
        meter::watch()
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
