//! Files that travel with a component, such as the sources that an interpreter is to run.
//!
//! In a `.wasm` file they are a custom section. It is taken off before compiling, so every
//! deploy that shares an interpreter shares its compiled code.

use std::collections::BTreeMap;
use std::ops::Range;

use plan_core::{Diagnostic, Result};
use wasmparser::{BinaryReader, Parser};

/// The number is the format: a postcard map from names to bytes.
const SECTION: &str = "plan-bundle-1";
/// The same map, in a file that names its interpreter. Earlier releases then say why they refuse it.
const SECTION_WITHOUT_CODE: &str = "plan-bundle-2";
const HEADER: usize = 8;
/// What starts the names of a module's own files: the plain ones, and those that may be run.
const CARRIED: [&str; 2] = ["file/", "program/"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bundle(BTreeMap<String, Vec<u8>>);

impl Bundle {
    /// A guest reads `name` with `project.read("bundle:name")`.
    pub const PREFIX: &str = "bundle:";
    /// The entry of a file that has no code of its own.
    pub const INTERPRETER: &str = "interpreter";
    /// What a bundle is attached to where it travels alone.
    pub const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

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

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| is_kept(name));
    }

    pub fn append(&mut self, mut other: Bundle) {
        self.0.append(&mut other.0);
    }

    pub fn attach(&self, component: &[u8]) -> Vec<u8> {
        if self.0.is_empty() {
            return component.to_vec();
        }
        let has_code = self.get(Bundle::INTERPRETER).is_none();
        let name = if has_code { SECTION } else { SECTION_WITHOUT_CODE };
        // Postcard writes a length as WebAssembly does, so a name and a section's size fit as they are.
        let encoded = postcard::to_stdvec(&(name, &self.0))
            .and_then(|section| postcard::to_stdvec(&(0u8, section)));
        [component, &encoded.expect("a bundle is plain data")].concat()
    }

    /// Takes the bundle out of `wasm`. One that has none is left as it is.
    pub fn detach(wasm: &mut Vec<u8>) -> Result<Bundle> {
        let Some((range, name, files)) = find_section(wasm) else {
            return Ok(Bundle::default());
        };
        if ![SECTION, SECTION_WITHOUT_CODE].contains(&name) {
            let problem = "the files that this component carries are in a later format";
            return Err(Diagnostic::new(problem).hint("a newer `plan` built it: use that one"));
        }
        let files = postcard::from_bytes(files)
            .map_err(|_| Diagnostic::new("the files that this deploy carries are damaged"))?;
        wasm.drain(range);
        Ok(Bundle(files))
    }
}

/// A tool that signs or labels a component adds its own sections after the bundle.
fn find_section(wasm: &[u8]) -> Option<(Range<usize>, &str, &[u8])> {
    let mut reader = BinaryReader::new(
        (Parser::is_component(wasm) || Parser::is_core_wasm(wasm)).then_some(wasm)?,
        0,
    );
    reader.read_bytes(HEADER).ok()?;
    loop {
        let (start, id) = (reader.current_position(), reader.read_u8().ok()?);
        let size = reader.read_var_u32().ok()?;
        let content = reader.read_bytes(size as usize).ok()?;
        if id == 0
            && let Ok((name, files)) = postcard::take_from_bytes::<&str>(content)
            && name.starts_with("plan-bundle-")
        {
            return Some((start..reader.current_position(), name, files));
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

#[test]
fn a_bundle_is_found_before_other_sections_and_a_later_format_is_refused() {
    let (component, other, mut bundle) = (b"\0asm\x0d\0\x01\0", b"\0\x02\x01x", Bundle::default());
    bundle.insert("main", "text");
    let mut wasm = [&bundle.attach(component)[..], other].concat();
    assert_eq!(Bundle::detach(&mut wasm), Ok(bundle));
    assert_eq!(wasm, [&component[..], other].concat());
    let mut later = [&component[..], b"\0\x0e\x0dplan-bundle-3"].concat();
    assert!(Bundle::detach(&mut later).unwrap_err().message.contains("a later format"));
}
