//! Serves `enter` and `leave`, and decides when the code of a `later` block runs.

use std::sync::Arc;

use plan_core::grants::{Grant, Permission};
use plan_core::{
    Condition, Diagnostic, Map, Marker, Record, Source, Step, Target, Test, Truth, Value, text,
};
use plan_ops::registry;

use super::{Frame, Later};
use crate::Strategy;
use crate::evaluate::caller::{BlockHandle, Handle};
use crate::evaluate::filter::take_tags;
use crate::evaluate::replay::Query;
use crate::evaluate::{Evaluation, Mode};

impl Evaluation {
    pub(in crate::evaluate) async fn enter(
        &mut self,
        kind: &str,
        options: &mut Map,
        at: &Source,
    ) -> Result<(u32, bool), Diagnostic> {
        let marker = Marker::BLOCKS.into_iter().find(|it| it.kind() == kind).ok_or_else(|| {
            Diagnostic::new(format!("there is no kind of block `{}`", text::shorten(kind, 80)))
                .suggest(kind, Marker::BLOCKS.map(Marker::kind))
        })?;
        self.refuse_in_fact(kind)?;
        if marker == Marker::Rollout {
            // It orders other hosts, and can hold them back.
            self.caller.require(|| Permission::any(Grant::Inventory))?;
        }
        self.blocks.admit(Some(marker))?;
        let is_callers =
            self.caller.module.as_ref().is_some_and(|it| it.outer_blocks == self.blocks.depth());
        if is_callers && matches!(marker, Marker::Rescue | Marker::Always) {
            return Err(Diagnostic::new(format!(
                "a module's `{kind}` must stand in a block of its own"
            )));
        }
        let record = self.marker_record(marker, options)?;
        let mut scope = options.clone();
        let (when, tags) =
            (self.caller.take_condition(&mut scope, &self.leaves)?, take_tags(kind, &mut scope)?);
        registry::read_options(kind, scope)?;

        let mut step = self.new_step(record, at, when.clone().filter(|_| marker == Marker::Later));
        let (position, is_skipped) = (self.next_position(), self.leaves_out(&step, &tags));
        let is_handler = step.triggers(&self.host.steps).next().is_some();
        let has_picked = self.blocks.open.last().is_some_and(|frame| frame.has_picked);
        let (mut is_due, mut later) = (true, None);
        if marker == Marker::Later {
            let (number, target) = (self.blocks.later_count, self.place_later(&step, is_skipped));
            self.blocks.later_count += 1;
            later = Some(Later {
                number,
                has_ended: false,
                only_looks: step.record.is_set("only_looks"),
                has_looked_across: false,
                goes_live: false,
                call_condition: None,
            });
            is_due = target == Target::OwnHost;
            step.set_target(target);
        }
        let (source, waits) = (step.source.clone(), *step.target() == Target::Later);
        self.push(step)?;

        if let Some(later) = &mut later {
            let is_nested = self.is_live();
            if waits {
                is_due = self.go_live(position).await;
            } else if let Some(when) = when.clone().filter(|_| is_nested && is_due) {
                is_due = self.pause(Query::Holds(when)).await? == [Value::Bool(true)];
            }
            if self.is_live() {
                // It held, or the code would not run.
                options.remove("when");
                later.call_condition = self.caller.module.as_mut().and_then(|it| it.when.take());
                later.goes_live = !is_nested;
            }
        }
        let block = BlockHandle {
            marker,
            steps: position as u32..position as u32,
            rescue: None,
            when: when.map(Box::new),
        };
        let handle = self.caller.hand_out(Handle::Block(block));
        let is_part = matches!(marker, Marker::Rescue | Marker::Always);
        let is_late = if is_part {
            self.blocks.open.last().is_some_and(|it| it.is_late)
        } else {
            self.blocks.has_ended()
        };
        if waits {
            self.blocks.note_picked();
        }
        let keeps_all =
            marker == Marker::Rescue || marker == Marker::Always && has_picked || is_handler;
        self.blocks.open.push(Frame {
            marker,
            position,
            handle,
            source,
            last_part: None,
            has_picked: false,
            has_steps: false,
            keeps_all,
            is_skipped: !is_due,
            is_late,
            later,
        });
        Ok((handle, is_due))
    }

    /// Takes the block's own options.
    fn marker_record(
        &mut self,
        marker: Marker,
        options: &mut Map,
    ) -> Result<Arc<Record>, Diagnostic> {
        let own: &[&str] = match marker {
            Marker::Rollout => &Strategy::OPTIONS,
            Marker::Rescue => &["recover"],
            Marker::Later => &["waits", "only_looks"],
            _ => &[],
        };
        let args: Map =
            own.iter().filter_map(|name| Some((*name, options.remove(name)?))).collect();
        Strategy::read(&mut args.clone())?;
        let is_wrong =
            |it: &(&str, &Value)| marker != Marker::Rollout && !matches!(it.1, Value::Bool(_));
        if let Some((name, other)) = args.iter().find(is_wrong) {
            return Err(Diagnostic::new(format!(
                "`{name}` must be true or false, not {}",
                other.describe()
            )));
        }
        let name = registry::take_name(marker.kind(), options)?;
        let name =
            name.map(|own| self.caller.module.as_ref().and_then(|it| it.name(&own)).unwrap_or(own));

        Ok(self.interner.record(Record::of_marker(marker, name, args)))
    }

    fn place_later(&self, step: &Step, is_skipped: bool) -> Target {
        // Where it holds on a converged host, that host must still show nothing.
        let holds_at_rest = |when: &Condition| {
            step.triggers(&self.host.steps).next().is_none()
                && when.evaluate_leaves(&|leaf| (leaf.test == Test::Succeeded).into()) == Truth::Yes
        };
        match &self.mode {
            Mode::Replay(replay) if !replay.is_live => self
                .host
                .steps
                .get(replay.next_step)
                .map_or(Target::LeftOut, |it| it.target().clone()),
            _ if is_skipped => Target::LeftOut,
            _ if self.blocks.has_ended() => Target::Ended,
            Mode::Planning(..) if step.record.is_set("waits") => Target::Later,
            Mode::Planning(_, hints)
                if hints.ended.contains(&self.blocks.later_count)
                    && hints.defer_from.is_none_or(|first| first > self.blocks.later_count) =>
            {
                Target::Ended
            }
            Mode::Planning(_, hints)
                if hints.defer_from.is_some_and(|first| first <= self.blocks.later_count)
                    || !step.when.as_deref().is_none_or(holds_at_rest) =>
            {
                Target::Later
            }
            _ => Target::OwnHost,
        }
    }

    pub(in crate::evaluate) fn leave(&mut self) -> Result<(), Diagnostic> {
        let frame =
            self.blocks.open.pop().ok_or_else(|| Diagnostic::new("there is no block to leave"))?;
        if let Some(Later { goes_live, call_condition, .. }) = frame.later {
            if let Some((within, when)) = self.caller.module.as_mut().zip(call_condition) {
                within.when = Some(when);
            }
            if let Mode::Replay(replay) = &mut self.mode {
                replay.is_live &= !goes_live;
            }
        }
        let record = self.interner.record(Record::of_marker(Marker::End, None, Map::new()));
        let mut step = Step::new(record, frame.source);
        step.origin = self.caller.origin().cloned();
        let end = self.push(step)?;
        self.caller.block(frame.handle).steps.end = end + 1;
        if let (Marker::Rescue | Marker::Always, Some(outer)) =
            (frame.marker, self.blocks.open.last_mut())
        {
            outer.last_part = Some(frame.marker);
            if frame.marker == Marker::Rescue {
                self.caller.block(outer.handle).rescue = Some(frame.position as u32);
            }
        }
        Ok(())
    }

    /// At the end of a guest that began within `depth` blocks.
    pub(in crate::evaluate) fn check_closed(&self, depth: usize) -> Result<(), Diagnostic> {
        match self.blocks.open.get(depth) {
            Some(frame) => {
                Err(Diagnostic::new(format!("this `{}` is never left", frame.marker.kind()))
                    .at(&frame.source))
            }
            None => Ok(()),
        }
    }
}
