//! Package managers.

use super::{FactEntry, OperationEntry, operation};
use crate::operations::packages::apt;

pub static OPERATIONS: &[OperationEntry] =
    &[operation::<apt::Packages>("apt.packages"), operation::<apt::Update>("apt.update")];

pub static FACTS: &[FactEntry] = &[];
