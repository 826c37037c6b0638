//! What tasks have set, kept twice.
//!
//! Outside `later` blocks the apply must take the very path that planning took. So that code sees only
//! what planning knew, and only the code of a block sees what earlier blocks have found out.

use std::cell::RefCell;
use std::collections::HashMap;

use minijinja::Value;

use super::Variables;
use crate::stop::{Result, Stop};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layer {
    /// From `set_fact` and `register`.
    Set,
    /// From `include_vars`.
    Included,
    /// From a module, for `ansible_facts`.
    Facts,
}

/// What all tasks of the running play see. Later ones win.
#[derive(Clone, Default)]
pub struct PlayVariables {
    pub role_defaults: Vec<Variables>,
    pub own: Vec<Variables>,
    pub role_vars: Vec<Variables>,
}

/// What a variable was before a task set it.
#[derive(Clone)]
pub struct Overwritten {
    pub layer: Layer,
    pub name: String,
    before: Option<Value>,
}

#[derive(Default)]
struct Store {
    /// `None` is a value that only the apply will have.
    planned: [HashMap<String, Option<Value>>; 3],
    real: [HashMap<String, Value>; 3],
    is_live: bool,
    /// Tasks that planning could not read may have set any variable.
    is_blind: bool,
    play: PlayVariables,
}

thread_local!(static STORE: RefCell<Store> = RefCell::default());

/// The code of a `later` block is running.
pub fn is_live() -> bool {
    STORE.with_borrow(|store| store.is_live)
}

pub fn live<T>(code: impl FnOnce() -> T) -> T {
    let play = STORE.with_borrow_mut(|store| {
        store.is_live = true;
        store.play.clone()
    });
    let result = code();
    STORE.with_borrow_mut(|store| (store.is_live, store.play) = (false, play));
    result
}

pub fn get(layer: Layer, name: &str) -> Result<Option<Value>> {
    STORE.with_borrow(|store| match store.planned[layer as usize].get(name) {
        _ if store.is_live => Ok(store.real[layer as usize].get(name).cloned()),
        Some(known) => known.clone().map(Some).ok_or(Stop::Unknown),
        None if store.is_blind && layer == Layer::Set => Err(Stop::Unknown),
        None => Ok(None),
    })
}

pub fn names(layer: Layer) -> Vec<String> {
    let mut names: Vec<String> = STORE.with_borrow(|store| match store.is_live {
        true => store.real[layer as usize].keys().cloned().collect(),
        false => store.planned[layer as usize].keys().cloned().collect(),
    });
    names.sort();
    names
}

pub fn set(layer: Layer, name: &str, value: Value) -> Overwritten {
    STORE.with_borrow_mut(|store| {
        if !store.is_live {
            store.planned[layer as usize].insert(name.to_owned(), Some(value.clone()));
        }
        let before = store.real[layer as usize].insert(name.to_owned(), value);
        Overwritten { layer, name: name.to_owned(), before }
    })
}

/// For a variable that a task is about to set.
pub fn as_it_is(layer: Layer, name: &str) -> Overwritten {
    let before = STORE.with_borrow(|store| store.real[layer as usize].get(name).cloned());
    Overwritten { layer, name: name.to_owned(), before }
}

/// Says what planning knows of a variable that a block sets. Gives what it knew before.
pub fn foresee(layer: Layer, name: &str, value: Option<Value>) -> Option<Value> {
    STORE.with_borrow_mut(|store| {
        store.planned[layer as usize].insert(name.to_owned(), value).flatten()
    })
}

pub fn go_blind() {
    STORE.with_borrow_mut(|store| {
        (store.is_blind, store.planned[Layer::Set as usize]) = (true, HashMap::new())
    });
}

impl Overwritten {
    /// The apply never got as far as its task.
    pub fn take_back(&self) {
        STORE.with_borrow_mut(|store| match self.before.clone() {
            Some(value) => store.real[self.layer as usize].insert(self.name.clone(), value),
            None => store.real[self.layer as usize].remove(&self.name),
        });
    }
}

pub fn with_play<T>(code: impl FnOnce(&mut PlayVariables) -> T) -> T {
    STORE.with_borrow_mut(|store| code(&mut store.play))
}
