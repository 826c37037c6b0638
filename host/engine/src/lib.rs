//! Evaluates a deploy for each host, detects what would change, and applies it.
//!
//! It reports progress as [`Event`]s and never touches the terminal. From the top down:
//!
//! - `planning` gives a `plan`, which `saved` keeps and `apply` carries out.
//! - `evaluate` runs the `program` for one host, and `check` compares steps with a host, for both of them.
//! - `journal` records each apply on its hosts, and reads that back as history and as an undo.
//! - `host_state` is what is kept on a host, and `backend` has its scripts.
//! - `lockout` has a host restore its way in, unless a new login calls that off.
//! - `connections` reaches the hosts, and `store` holds the content of files.

mod apply;
mod backend;
mod check;
mod connections;
mod downloads;
mod evaluate;
mod events;
mod exec;
mod facts;
mod host_state;
mod journal;
mod lockout;
mod modules;
mod plan;
mod planning;
mod program;
mod resources;
pub mod saved;
mod stop;
mod store;
mod templates;

pub use apply::{Applied, ApplySettings, apply, check_capacity};
pub use connections::{Capacity, Connector, Operator, Running, Session};
pub use evaluate::DEEPEST_CALL;
pub use events::{Event, Observer};
pub use exec::{ExecRequest, Executed, Transcript};
pub use facts::{FactRequest, HostFacts};
pub use journal::{
    End, Header, HistoryRequest, HostHistory, OnDropped, PlannedUndo, RunOutcome, RunReport, Sites,
    Topic, UndoRequest,
};
pub use modules::{Module, Package, unpack};
pub use plan::once::OnceStep;
pub use plan::results::{HostResult, Printed, StepResult};
pub use plan::rollout::{Rollout, Share, Strategy};
pub use plan::schedule::{RolloutBatch, Schedule, Stage};
pub use plan::{Access, Drift, Failure, HostPlan, Message, Plan, Site, Source};
pub use plan_transport::{Pending, serve_as_askpass};
pub use planning::{Planned, Recordings, Request, make_plan};
pub use program::{Libraries, Program, Reach, StepFilter};
pub use resources::{Resources, StandardLoader};
pub use stop::unless_stopped;
pub use store::Store;
pub use templates::serve_as_renderer;
