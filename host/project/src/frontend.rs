//! What a project needs of the program that uses it.

use std::sync::Arc;

use plan_core::Notifier;
use plan_secrets::Terminal;

#[derive(Clone, Copy)]
pub struct Frontend {
    pub notifier: Notifier,
    /// To ask for a passphrase. It gives `None` where nobody is there to answer.
    pub terminal: fn() -> Option<Arc<dyn Terminal>>,
}
