//! The blocks that a guest is in, and what may come next in them.

mod calls;

use std::sync::Arc;

use plan_core::{Condition, Diagnostic, Marker, Source};

#[derive(Default)]
pub struct Blocks {
    open: Vec<Frame>,
    /// How many `later` blocks have been entered.
    later_count: usize,
}

/// A `later` block whose code runs while planning.
#[derive(Clone, Copy)]
pub struct LaterBlock {
    /// How many there are before it.
    pub number: usize,
    pub position: usize,
}

struct Frame {
    marker: Marker,
    position: usize,
    handle: u32,
    source: Arc<Source>,
    /// The last `rescue` or `always` in it.
    last_part: Option<Marker>,
    /// The flags pick some step of it.
    has_picked: bool,
    has_steps: bool,
    /// It serves other steps, so its own need no tags.
    keeps_all: bool,
    /// Its code is not to run.
    is_skipped: bool,
    /// It was entered after the `later` block around it had ended.
    is_late: bool,
    later: Option<Later>,
}

struct Later {
    number: usize,
    /// It has read the output of a command that did not run.
    has_ended: bool,
    /// The plan has taken it that it has no steps.
    only_looks: bool,
    has_looked_across: bool,
    /// Its code runs at its place in the apply, and no block around it does.
    goes_live: bool,
    /// The condition on the call of its module, which has been decided by then.
    call_condition: Option<Condition>,
}

impl Blocks {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    fn innermost_later(&mut self) -> Option<&mut Later> {
        self.open.iter_mut().rev().find_map(|frame| frame.later.as_mut())
    }

    fn find_later(&self, is_wanted: impl Fn(&Later) -> bool) -> Option<LaterBlock> {
        self.open.iter().rev().find_map(|Frame { later, position, .. }| {
            let later = later.as_ref().filter(|it| is_wanted(it))?;
            Some(LaterBlock { number: later.number, position: *position })
        })
    }

    pub fn running(&self) -> Option<LaterBlock> {
        self.find_later(|_| true)
    }

    pub fn running_across(&self) -> Option<LaterBlock> {
        self.find_later(|later| later.has_looked_across)
    }

    /// A block that had begun by then still gets its `rescue` and `always`.
    pub fn has_ended(&self) -> bool {
        let decides = |frame: &Frame| match (&frame.later, frame.marker) {
            (Some(Later { has_ended: true, .. }), _) => Some(true),
            (_, Marker::Rescue | Marker::Always) => Some(frame.is_late),
            _ => None,
        };
        self.open.iter().rev().find_map(decides).unwrap_or(false)
    }

    /// The running block has read the output of a step that did not run. Gives whether the guest may
    /// skip the rest, which it must not where a `rescue` or an `always` may still be due.
    pub fn end_early(&mut self) -> bool {
        let start = self.open.iter().rposition(|frame| frame.later.is_some()).unwrap_or(0);
        self.innermost_later().into_iter().for_each(|later| later.has_ended = true);
        let inner = &mut self.open[start..];
        let part =
            inner.iter_mut().rfind(|frame| matches!(frame.marker, Marker::Rescue | Marker::Always));
        part.into_iter().for_each(|part| part.is_late = true);
        inner
            .iter_mut()
            .filter(|frame| frame.marker.is_group() && !frame.has_steps)
            .for_each(|frame| frame.is_late = true);
        !inner.iter().any(|frame| frame.marker.is_group() && !frame.is_late)
    }

    /// For a guest that could not skip the rest of a block that has ended, and has failed there.
    pub fn can_skip_ended(&self, is_live: bool) -> Option<LaterBlock> {
        let block = self.find_later(|later| later.has_ended && (later.goes_live || !is_live))?;
        let mut frames = self.open.iter().skip_while(|frame| frame.position != block.position);
        // Its steps would be lost: in an apply, those that a block inside it had yet to emit.
        let loses = |frame: &Frame| frame.has_steps && (!is_live || frame.marker.is_group());
        (!frames.any(loses)).then_some(block)
    }

    pub fn note_step(&mut self) {
        self.open.iter_mut().for_each(|frame| frame.has_steps = true);
    }

    /// What is made from missing output must not reach a host.
    pub fn refuse_if_ended(&self) -> Result<(), Diagnostic> {
        match self.has_ended() {
            true => {
                Err(Diagnostic::new("this block has read the output of a step that did not run")
                    .hint("test that step's `status` first"))
            }
            false => Ok(()),
        }
    }

    pub fn note_across(&mut self) {
        self.innermost_later().into_iter().for_each(|later| later.has_looked_across = true);
    }

    pub fn note_picked(&mut self) {
        self.open.iter_mut().for_each(|frame| frame.has_picked = true);
    }

    pub fn keeps_all(&self) -> bool {
        self.open.iter().any(|frame| frame.keeps_all)
    }

    /// Whether something may come next. `marker` is `None` for a step.
    pub fn admit(&self, marker: Option<Marker>) -> Result<(), Diagnostic> {
        let (around, kind) = (self.open.last(), marker.map_or("step", Marker::kind));
        let is_inside = |wanted: &[Marker]| self.open.iter().find(|it| wanted.contains(&it.marker));
        let (problem, hint) = match (marker, around.and_then(|frame| frame.last_part)) {
            _ if around.is_some_and(|frame| frame.is_skipped) => (
                "this block is not to run now".to_owned(),
                "when `enter` gives false, only `leave` may follow",
            ),
            (None, _) if self.find_later(|later| later.only_looks).is_some() => (
                "a block with `only_looks` can have no step".to_owned(),
                "the plan has taken it that the block changes nothing",
            ),
            (Some(Marker::Section), _) if around.is_some() => {
                ("a section cannot start inside a block".to_owned(), "start it before the block")
            }
            (Some(Marker::Always), Some(Marker::Rescue)) => return Ok(()),
            (_, Some(last)) => (
                format!("this {kind} follows the `{}` of its block", last.kind()),
                "a block ends with one `rescue`, and then one `always`: put the rest before them, or after the block",
            ),
            (Some(Marker::Rescue | Marker::Always), _)
                if !around.is_some_and(|it| it.marker.is_group()) =>
            {
                (
                    format!("`{kind}` must stand directly inside a `block` or a `rollout`"),
                    "it goes inside that block, after the steps that it is for",
                )
            }
            (Some(Marker::Rollout), _)
                if let Some(outer) = is_inside(&[
                    Marker::Rollout,
                    Marker::Later,
                    Marker::Rescue,
                    Marker::Always,
                ]) =>
            {
                (
                    format!("a rollout cannot stand inside `{}`", outer.marker.kind()),
                    "the plan must know the order of the hosts: put the rollout outermost",
                )
            }
            (Some(_), _) if self.open.len() == Marker::DEEPEST => (
                format!("blocks are nested more than {} deep", Marker::DEEPEST),
                "is one of them never left?",
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::new(problem).hint(hint))
    }
}
