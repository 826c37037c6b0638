//! Files that travel with a component, such as the sources that an interpreter is to run.
//!
//! In a `.wasm` file they are a last custom section. It is taken off before compiling, so every
//! deploy that shares an interpreter shares its compiled code.

use std::collections::BTreeMap;

use plan_core::Diagnostic;
use wasmparser::{BinaryReader, Parser};

/// The number is the format: a postcard map from names to bytes.
const SECTION: &str = "plan-bundle-1";
const HEADER: usize = 8;
/// What starts the names of a module's own files: the plain ones, and those that may be run.
const CARRIED: [&str; 2] = ["file/", "program/"];

#[derive(Debug, Default, PartialEq)]
pub struct Bundle(BTreeMap<String, Vec<u8>>);

impl Bundle {
    /// A guest reads `name` with `project.read("bundle:name")`.
    pub const PREFIX: &str = "bundle:";

    pub fn insert(&mut self, name: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.0.insert(name.into(), content.into());
    }

    /// Adds a file of a module's own project.
    pub fn carry(&mut self, path: &str, is_executable: bool, content: Vec<u8>) {
        self.insert([CARRIED[usize::from(is_executable)], path].concat(), content);
    }

    /// What [`Bundle::carry`] added.
    pub fn carried(&self) -> impl Iterator<Item = (&str, bool, &[u8])> {
        self.0.iter().filter_map(|(name, content)| {
            let index = CARRIED.iter().position(|start| name.starts_with(start))?;
            Some((&name[CARRIED[index].len()..], index == 1, &content[..]))
        })
    }

    pub(crate) fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.0.get(name).cloned()
    }

    pub fn attach(&self, component: &[u8]) -> Vec<u8> {
        if self.0.is_empty() {
            return component.to_vec();
        }
        // Postcard writes a length as WebAssembly does, so a name and a section's size fit as they are.
        let encoded = postcard::to_stdvec(&(SECTION, &self.0))
            .and_then(|section| postcard::to_stdvec(&(0u8, section)));
        [component, &encoded.expect("a bundle is plain data")].concat()
    }

    /// Takes the bundle off the end of `wasm`. One that has none is left as it is.
    pub fn detach(wasm: &mut Vec<u8>) -> Result<Bundle, Diagnostic> {
        let Some((start, content)) = last_custom_section(wasm) else {
            return Ok(Bundle::default());
        };
        let Ok((SECTION, files)) = postcard::take_from_bytes::<&str>(content) else {
            return Ok(Bundle::default());
        };
        let files = postcard::from_bytes(files)
            .map_err(|_| Diagnostic::new("the files that this deploy carries are damaged"))?;
        wasm.truncate(start);
        Ok(Bundle(files))
    }
}

fn last_custom_section(wasm: &[u8]) -> Option<(usize, &[u8])> {
    let mut reader = BinaryReader::new(Parser::is_component(wasm).then_some(wasm)?, 0);
    reader.read_bytes(HEADER).ok()?;
    loop {
        let (start, id) = (reader.current_position(), reader.read_u8().ok()?);
        let size = reader.read_var_u32().ok()?;
        let content = reader.read_bytes(size as usize).ok()?;
        if reader.eof() {
            return (id == 0).then_some((start, content));
        }
    }
}

#[test]
fn a_bundle_comes_off_as_it_went_on() {
    let (component, mut bundle) = (b"\0asm\x0d\0\x01\0", Bundle::default());
    bundle.insert("main", vec![200; 300]);
    let mut wasm = bundle.attach(component);
    assert!(Parser::new(0).parse_all(&wasm).all(|payload| payload.is_ok()));
    assert_eq!((Bundle::detach(&mut wasm), &wasm[..]), (Ok(bundle), &component[..]));
}
