//! The parts of a plan: the rows that merge the hosts' steps, and the verdicts.

use std::sync::Arc;

use crate::{Change, Note, Reason, Record};

/// Records of one kind and name that stand at the same point of the plan.
#[derive(Clone, Debug)]
pub struct Row {
    /// One for each set of arguments. A host is in at most one.
    pub variants: Vec<Variant>,
}

impl Row {
    /// A record that has the row's kind and label.
    pub fn record(&self) -> &Record {
        &self.variants[0].record
    }

    pub fn members(&self) -> impl Iterator<Item = Member> {
        self.variants.iter().flat_map(|variant| variant.members.iter().copied())
    }

    pub fn members_in_inventory_order(&self) -> Vec<Member> {
        let mut members: Vec<Member> = self.members().collect();
        members.sort_by_key(|member| member.host);
        members
    }
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub record: Arc<Record>,
    /// How many earlier variants of the plan have the same id.
    pub occurrence: u32,
    /// In inventory order.
    pub members: Vec<Member>,
}

/// Points at one step of one host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub host: u32,
    pub position: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Verdict {
    #[default]
    Unchanged,
    Change,
    Conditional,
}

/// Of the file that a step is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Privacy {
    /// Anyone on the host may read it, the step says to show it, or there is no file.
    #[default]
    Public,
    Private,
    /// Some step puts a secret in it.
    Secret,
}

/// What the plan expects of one step on one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Forecast {
    pub verdict: Verdict,
    /// It runs a command, so the host must be read again afterwards.
    pub runs_command: bool,
    /// It reads state that an edit to some file might alter, such as a guard's result.
    pub volatile: bool,
    /// It is unchanged only because a later step undoes it, or it undoes an earlier one.
    pub cancelled: bool,
    pub privacy: Privacy,
    pub detail: Option<Arc<Detail>>,
}

impl Forecast {
    pub fn is_pending(&self) -> bool {
        self.verdict != Verdict::Unchanged
    }

    /// It is pending, and yet no change.
    pub fn is_routine(&self) -> bool {
        self.reasons().contains(&Reason::Note(Note::Routine))
    }

    pub fn reasons(&self) -> &[Reason] {
        self.detail.as_ref().map_or(&[], |detail| &detail.reasons)
    }

    pub fn add_reasons(&mut self, reasons: impl ExactSizeIterator<Item = Reason>) {
        if reasons.len() > 0 {
            Arc::make_mut(self.detail.get_or_insert_default()).reasons.extend(reasons);
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.reasons().iter().filter_map(Reason::as_change)
    }

    pub fn diffs(&self) -> &[Diff] {
        self.detail.as_ref().map_or(&[], |detail| &detail.diffs)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Detail {
    pub reasons: Vec<Reason>,
    pub diffs: Vec<Diff>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diff {
    pub path: String,
    /// Others may not read the file, at some point of the run.
    pub private: bool,
    pub body: DiffBody,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DiffBody {
    /// Unified hunks, without the two header lines.
    Hunks(String),
    Binary,
    TooLarge,
    /// The file is private.
    Withheld,
    /// The file holds a secret, so only its step can have it shown.
    Secret,
}
