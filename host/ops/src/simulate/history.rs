//! The states that steps take one path, or one hard-linked file, through.

use plan_core::Digest;
use rustc_hash::FxHashMap;

use super::{Input, Prediction};
use crate::HostPath;
use crate::filesystem::DefaultAcl;
use crate::model::{Before, Body, FileType, Kind, Node, Owner, Touch};
use crate::probe::{Answer, Probe, Questions};

#[derive(Clone, Default)]
pub struct History<'a> {
    first: Option<&'a Touch>,
    /// Each step, and what it leaves.
    states: Vec<(usize, Option<&'a Node>)>,
    /// One step can change a hard-linked file by one name, and change it back by another.
    shared_touches: usize,
}

impl<'a> History<'a> {
    pub fn add(&mut self, step: usize, touch: &'a Touch) {
        self.first.get_or_insert(touch);
        self.shared_touches += usize::from(touch.inode.is_some());
        self.states.pop_if(|(last, _)| *last == step);
        self.states.push((step, touch.after.as_ref()));
    }

    pub fn steps(&self) -> impl Iterator<Item = usize> {
        self.states.iter().map(|(step, _)| *step)
    }

    /// Each step, and a number for the state that it leaves, where the state before the first is 0.
    /// `None` unless a state comes again.
    pub fn numbered(
        &self,
        input: &Input<'_>,
        predictions: &[Prediction],
        questions: &mut Questions,
    ) -> Option<Vec<(usize, usize)>> {
        if self.states.len() < 2 && self.shared_touches < 2 {
            return None;
        }
        let (Touch { path, before, .. }, (first_step, _)) = (self.first?, self.states[0]);
        let (answers, privilege) = (input.context.answers, &predictions[first_step].privilege);
        let mut ask = |probe: Probe| {
            let answer = answers.get(privilege, &probe);
            if answer.is_none() {
                questions.entry(privilege.clone()).or_default().insert(probe);
            }
            answer
        };
        let first = match before {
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
        let default_acl = |folder: HostPath| match answers.get(privilege, &Probe::Stat(folder)) {
            Some(Answer::Found(found)) => found.default_acl,
            _ => DefaultAcl::None,
        };
        let mut has_own_acl =
            is_folder(first.as_ref()) && default_acl(path.clone()) != default_acl(path.parent());
        let start = first.as_ref().map(|node| State::of(node, original, usize::MAX, has_own_acl));
        let mut numbers = FxHashMap::from_iter([(start, 0)]);
        let number = |&(step, node): &(usize, Option<&'a Node>)| {
            has_own_acl &= is_folder(node);
            let state = node.map(|node| State::of(node, original, step, has_own_acl));
            let next = numbers.len();
            (step, *numbers.entry(state).or_insert(next))
        };
        let touches: Vec<(usize, usize)> = self.states.iter().map(number).collect();
        (numbers.len() <= touches.len()).then_some(touches)
    }
}

fn is_folder(node: Option<&Node>) -> bool {
    node.is_some_and(|node| node.kind == Kind::Directory)
}

fn body(node: Option<&Node>) -> Option<&Body> {
    match &node?.kind {
        Kind::File(body) => Some(body),
        _ => None,
    }
}

/// All that a step's effect can depend on.
#[derive(PartialEq, Eq, Hash)]
struct State<'a> {
    mode: u32,
    /// By id, or by name where a step has yet to make the account.
    owners: [Result<u32, &'a str>; 2],
    content: Content<'a>,
    /// A folder's default ACL is not the one that it would inherit if it were made again.
    has_own_acl: bool,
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
    fn of(node: &'a Node, original: Option<Digest>, step: usize, has_own_acl: bool) -> State<'a> {
        let content = match &node.kind {
            Kind::File(Body::OnHost { .. }) => Content::File(original),
            Kind::File(body) if body.digest().is_some() => Content::File(body.digest()),
            Kind::File(_) => Content::Unknown(step),
            Kind::Link(target) => Content::Link(target),
            other => Content::Other(other.file_type()),
        };
        let owner = |owner: &'a Owner| owner.id.ok_or(&*owner.name);
        let owners = [owner(&node.user), owner(&node.group)];
        State { mode: node.mode.0, owners, content, has_own_acl }
    }
}
