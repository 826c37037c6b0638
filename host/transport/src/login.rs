//! What the engine needs of a host, so that a test can stand between them.

use plan_core::{Diagnostic, Dialect, Privilege};

use crate::{Broken, Order, Pending, Reply, Script, Settings, Shell, Target};

pub trait Login: Send + Sync {
    fn open(
        &self,
        target: Target,
        settings: Settings,
    ) -> Pending<'_, Result<Box<dyn Remote>, Diagnostic>>;
}

/// An open shell.
pub trait Remote: Send {
    /// One round trip, plus one for each upload and for each change of user.
    /// With [`Order::Chained`] there is no reply for a script that did not run. An error leaves the
    /// shell broken, unless it is that `privilege` was refused.
    fn run<'a>(
        &'a mut self,
        privilege: &'a Privilege,
        scripts: Vec<Script>,
        order: Order,
    ) -> Pending<'a, Result<Vec<Reply>, Broken>>;
    /// An error leaves the shell broken, unless it is that `wanted` was refused.
    fn become_user<'a>(&'a mut self, wanted: &'a Privilege) -> Pending<'a, Result<(), Diagnostic>>;
    /// Has a POSIX shell run `command` when the connection ends, however it does, and once no job is
    /// left: first as the user of the last request, then as the login user.
    fn at_exit<'a>(&'a mut self, command: &'a str) -> Pending<'a, Result<(), Diagnostic>>;
    /// Waits for the shell to clean up and end, and leaves no process behind.
    fn close(self: Box<Self>) -> Pending<'static, ()>;
    fn state(&self) -> State<'_>;
}

pub struct State<'a> {
    pub dialect: Dialect,
    /// Of the last request.
    pub privilege: &'a Privilege,
    pub is_broken: bool,
    pub round_trips: u32,
}

/// Logs in to the host itself.
pub struct Direct;

impl Login for Direct {
    fn open(
        &self,
        target: Target,
        settings: Settings,
    ) -> Pending<'_, Result<Box<dyn Remote>, Diagnostic>> {
        Box::pin(async move { Ok(Box::new(Shell::open(&target, settings).await?) as _) })
    }
}
