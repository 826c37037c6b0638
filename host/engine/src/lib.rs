//! Evaluates a deploy for each host, detects what would change, and applies it.
//!
//! It reports progress as [`Event`]s and never touches the terminal.

mod apply;
mod capacity;
mod credentials;
mod downloads;
mod events;
mod exec;
mod facts;
mod host_state;
mod mask;
mod modules;
mod plan;
mod planning;
mod rollout;
mod running;
pub mod saved;
mod secrets;
mod session;
mod store;
mod templates;

pub use apply::{Applied, ApplySettings, HostResult, StepResult, apply, check_capacity};
pub use capacity::Capacity;
pub use credentials::Operator;
pub use events::{Event, Observer};
pub use exec::{ExecRequest, Executed, Transcript};
pub use facts::{FactRequest, HostFacts};
pub use modules::{Module, Package};
pub use plan::{Access, Drift, Failure, HostPlan, Message, Plan, Site};
pub use plan_transport::{Answering, serve_as_askpass};
pub use planning::once::OnceStep;
pub use planning::{DEEPEST_CALL, Planned, Recordings, Request, make_plan};
pub use rollout::{Rollout, Share, Strategy};
pub use running::Running;
pub use session::{Connector, Session};
pub use store::Store;
pub use templates::serve_as_renderer;
