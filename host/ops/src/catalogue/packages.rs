//! Package managers.

use super::{FactEntry, OperationEntry};

pub static OPERATIONS: &[OperationEntry] = &[];

pub static FACTS: &[FactEntry] = &[];
