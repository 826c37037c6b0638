use std::process::ExitCode;

use plan_sandbox::helper::Metered;

#[global_allocator]
static ALLOCATOR: Metered<mimalloc::MiMalloc> = Metered(mimalloc::MiMalloc);

fn main() -> ExitCode {
    plan::serve_as_helper().unwrap_or_else(plan::run)
}
