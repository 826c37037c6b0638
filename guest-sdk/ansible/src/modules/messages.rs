//! `fail`.

use super::{Module, Work};

pub const FAIL: Module = Module {
    names: "fail",
    arguments: "msg",
    translate: |arguments| {
        let message =
            arguments.content("msg")?.unwrap_or("Failed as requested from task".to_owned());
        Ok(Work::default().returning("failed", true).returning("msg", message))
    },
};
