//! The states that steps take one path through.

use plan_core::Digest;
use rustc_hash::FxHashMap;

use super::{Prediction, Scene};
use crate::HostPath;
use crate::model::{Before, Body, FileType, Kind, Node, Owner, Touch};
use crate::probe::{Answer, Needs, Probe};

#[derive(Default)]
pub struct History<'a> {
    before: Option<&'a Before>,
    /// Each step, and what it leaves.
    states: Vec<(usize, Option<&'a Node>)>,
}

impl<'a> History<'a> {
    pub fn add(&mut self, step: usize, touch: &'a Touch) {
        self.before.get_or_insert(&touch.before);
        self.states.pop_if(|(last, _)| *last == step);
        self.states.push((step, touch.after.as_ref()));
    }

    /// Each step, and a number for the state that it leaves, where the state before the first is 0.
    /// `None` unless several steps touch the path, and a state comes again.
    pub fn numbered(
        &self,
        scene: &Scene<'_>,
        predictions: &[Prediction],
        path: &HostPath,
        needs: &mut Needs,
    ) -> Option<Vec<(usize, usize)>> {
        let [(first_step, _), _, ..] = self.states[..] else { return None };
        let (answers, privilege) = (scene.context.answers, &predictions[first_step].privilege);
        let mut ask = |probe: Probe| {
            let answer = answers.get(privilege, &probe);
            if answer.is_none() {
                needs.entry(privilege.clone()).or_default().insert(probe);
            }
            answer
        };
        let first = match self.before? {
            Before::Known(node) => node.clone(),
            Before::OnHost => match ask(Probe::Stat(path.clone())) {
                Some(Answer::Found(found)) => Some(Node::from(found.as_ref())),
                _ => return None,
            },
        };
        let is_rewritten =
            self.states.iter().any(|(_, node)| body(*node).and_then(Body::digest).is_some());
        let original = match answers.get(privilege, &Probe::Contents(path.clone())) {
            _ if !is_rewritten || body(first.as_ref()).is_none() => None,
            Some(Answer::Contents(bytes)) => Some(Digest::of(bytes)),
            _ => match ask(Probe::Digest(path.clone())) {
                Some(Answer::Digest(digest)) => Some(*digest),
                _ => None,
            },
        };
        let state = |node, step| Option::map(node, |node| State::of(node, original, step));
        let mut numbers = FxHashMap::from_iter([(state(first.as_ref(), usize::MAX), 0)]);
        let number = |&(step, node): &(usize, Option<&'a Node>)| {
            let next = numbers.len();
            (step, *numbers.entry(state(node, step)).or_insert(next))
        };
        let touches: Vec<(usize, usize)> = self.states.iter().map(number).collect();
        (numbers.len() <= touches.len()).then_some(touches)
    }
}

fn body(node: Option<&Node>) -> Option<&Body> {
    match &node?.kind {
        Kind::File(body) => Some(body),
        _ => None,
    }
}

/// Equal for equal states.
#[derive(PartialEq, Eq, Hash)]
struct State<'a> {
    mode: u32,
    /// By id, or by name where a step has yet to make the account.
    owners: [Result<u32, &'a str>; 2],
    content: Content<'a>,
}

#[derive(PartialEq, Eq, Hash)]
enum Content<'a> {
    File(Option<Digest>),
    /// What this step will download.
    Unknown(usize),
    Link(&'a HostPath),
    Other(FileType),
}

impl<'a> State<'a> {
    /// `original` is the digest of what the host has.
    fn of(node: &'a Node, original: Option<Digest>, step: usize) -> State<'a> {
        let content = match &node.kind {
            Kind::File(Body::OnHost { .. }) => Content::File(original),
            Kind::File(body) if body.digest().is_some() => Content::File(body.digest()),
            Kind::File(_) => Content::Unknown(step),
            Kind::Link(target) => Content::Link(target),
            other => Content::Other(other.file_type()),
        };
        let owner = |owner: &'a Owner| owner.id.ok_or(&*owner.name);
        State { mode: node.mode.0, owners: [owner(&node.user), owner(&node.group)], content }
    }
}
