pub(crate) mod service;

use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![operation::<service::Service>("openrc.service").on_linux()]
}
