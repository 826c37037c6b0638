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

/// An open shell. [`Shell`] says what each method does.
pub trait Remote: Send {
    fn run<'a>(
        &'a mut self,
        privilege: &'a Privilege,
        scripts: Vec<Script>,
        order: Order,
    ) -> Pending<'a, Result<Vec<Reply>, Broken>>;
    fn become_user<'a>(&'a mut self, wanted: &'a Privilege) -> Pending<'a, Result<(), Diagnostic>>;
    fn at_exit<'a>(&'a mut self, command: &'a str) -> Pending<'a, Result<(), Diagnostic>>;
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
        Box::pin(
            async move { Ok(Box::new(Shell::open(&target, settings).await?) as Box<dyn Remote>) },
        )
    }
}

impl Remote for Shell {
    fn run<'a>(
        &'a mut self,
        privilege: &'a Privilege,
        scripts: Vec<Script>,
        order: Order,
    ) -> Pending<'a, Result<Vec<Reply>, Broken>> {
        Box::pin(Shell::run(self, privilege, scripts, order))
    }

    fn become_user<'a>(&'a mut self, wanted: &'a Privilege) -> Pending<'a, Result<(), Diagnostic>> {
        Box::pin(Shell::become_user(self, wanted))
    }

    fn at_exit<'a>(&'a mut self, command: &'a str) -> Pending<'a, Result<(), Diagnostic>> {
        Box::pin(Shell::at_exit(self, command))
    }

    fn close(self: Box<Self>) -> Pending<'static, ()> {
        Box::pin(Shell::close(*self))
    }

    fn state(&self) -> State<'_> {
        Shell::state(self)
    }
}
