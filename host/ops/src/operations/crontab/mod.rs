mod job;
pub mod revert;
mod schedule;
mod stored;
mod table;
mod variable;

use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![
        operation::<job::Crontab>("crontab.crontab"),
        operation::<variable::Variable>("crontab.variable"),
    ]
}
