//! Counts the requests to a host, so that a snapshot shows when an operation stops batching its questions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plan_core::{Diagnostic, Privilege};
use plan_transport::{
    Broken, Login, Order, Pending, Remote, Reply, Script, Settings, State, Target,
};

pub struct Counted<T> {
    pub inner: T,
    pub requests: Arc<AtomicUsize>,
}

impl Login for Counted<Arc<dyn Login>> {
    fn open(
        &self,
        target: Target,
        settings: Settings,
    ) -> Pending<'_, Result<Box<dyn Remote>, Diagnostic>> {
        Box::pin(async move {
            let inner = self.inner.open(target, settings).await?;
            Ok(Box::new(Counted { inner, requests: self.requests.clone() }) as Box<dyn Remote>)
        })
    }
}

impl Remote for Counted<Box<dyn Remote>> {
    fn run<'a>(
        &'a mut self,
        who: &'a Privilege,
        scripts: Vec<Script>,
        order: Order,
    ) -> Pending<'a, Result<Vec<Reply>, Broken>> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        self.inner.run(who, scripts, order)
    }

    fn become_user<'a>(&'a mut self, who: &'a Privilege) -> Pending<'a, Result<(), Diagnostic>> {
        self.inner.become_user(who)
    }

    fn at_exit<'a>(&'a mut self, command: &'a str) -> Pending<'a, Result<(), Diagnostic>> {
        self.inner.at_exit(command)
    }

    fn close(self: Box<Self>) -> Pending<'static, ()> {
        self.inner.close()
    }

    fn state(&self) -> State<'_> {
        self.inner.state()
    }
}
