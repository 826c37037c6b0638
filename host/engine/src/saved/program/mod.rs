//! What a saved plan carries so that apply can run the deploy again, with no project and no inventory.

mod inventory;
mod pack;
mod unpack;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use plan_core::grants::Grantee;
use plan_core::{Diagnostic, Digest, Value};
use plan_inventory::Snapshot;
use plan_ops::resources::module_of;
use plan_sandbox::{Bundle, Limits, Project, Question};
use rayon::prelude::*;

use super::convert::{grantee_from_wire, grantee_to_wire};
use super::secrets::KnownSecrets;
use super::{bounded, wire};
use crate::plan::log::Encoded;
use crate::{Plan, Program, Reach, Resources, StepFilter, Store};

const LARGEST_WASM: u64 = 512 << 20;

/// What a [`Program`] was made from, and does not keep.
#[derive(Default)]
pub struct Originals {
    /// The `.wasm` file of the deploy, and then that of each module.
    pub guests: Vec<Vec<u8>>,
    /// The names that the project defines.
    pub secrets: Vec<String>,
}

/// The parts of a [`Program`], as a saved plan has them.
pub struct Carried {
    pub deploy: CarriedGuest,
    pub modules: Vec<(Arc<Grantee>, CarriedGuest)>,
    pub project: CarriedProject,
    pub inventory: Snapshot,
    /// As in [`Originals`].
    pub secrets: Vec<String>,
    pub sudo: bool,
    pub filter: StepFilter,
    pub reach: Reach,
    pub done_once: BTreeMap<String, bool>,
    /// About the machine that planned.
    pub answers: Vec<(Question, Value)>,
}

pub struct CarriedGuest {
    parts: [Digest; 2],
    pub limits: Limits,
}

pub struct CarriedProject(wire::Project);

impl CarriedGuest {
    /// Gives its `.wasm` file. `store` is the plan's.
    pub fn unpack(&self, store: &Store) -> Result<Vec<u8>, Diagnostic> {
        let mut wasm = Vec::new();
        for part in self.parts {
            let mut inflated = DeflateDecoder::new(store.open(part)?.0).take(LARGEST_WASM);
            inflated.read_to_end(&mut wasm).map_err(|error| {
                Diagnostic::new(format!(
                    "cannot unpack the WebAssembly that the plan carries: {error}"
                ))
            })?;
        }
        Ok(wasm)
    }
}

impl CarriedProject {
    /// The files last as long as the project. `store` is the plan's.
    pub fn unpack(&self, store: &Store) -> Result<Project, Diagnostic> {
        unpack::unpack(&self.0, store)
    }
}

/// Adds it to its own store. Gives its blob, and those that it names.
pub fn keep(
    program: &Program,
    originals: &Originals,
    secrets: &KnownSecrets,
) -> Result<(Digest, Vec<Digest>), Diagnostic> {
    assert_eq!(originals.guests.len(), 1 + program.modules.len(), "each guest has its original");
    let (store, project) = (program.store(), &program.inputs.project);
    // First, since a key that a host's own file names is known only once that file has been read.
    let inventory = inventory::to_wire(program);
    let transcript =
        project.controller().map(|it| it.transcript(project)).transpose()?.unwrap_or_default();
    let answers = transcript.answers.into_iter().map(|it| answer_to_wire(it, secrets));
    let answers = answers.collect::<Result<_, _>>()?;
    let keys = program.inventory.key_files();
    let files = pack::pack(project, &keys, &transcript.packages, secrets, store)?;
    project.check_unchanged()?;
    let code = keep_guests(&originals.guests, store)?;

    let contents = files.files.iter().filter_map(|file| match file.content {
        wire::Content::File(digest) => Some(digest),
        _ => None,
    });
    let blobs = contents.chain(code.concat()).collect();
    let StepFilter { tags, skip_tags, start_at, .. } = program.filter.clone();
    let saved = wire::Program {
        deploy: guest(&code[0], &program.inputs.limits),
        modules: (program.modules.iter().zip(&code[1..]))
            .map(|(module, code)| (grantee_to_wire(&module.grantee), guest(code, &module.limits)))
            .collect(),
        project: files,
        inventory,
        secrets: originals.secrets.clone(),
        sudo: program.sudo,
        tags,
        skip_tags,
        start_at,
        excluded: program.reach.excluded.clone(),
        allows_local: program.reach.allows_local,
        done_once: program.done_once.clone(),
        answers,
    };
    Ok((store.keep(rmp_serde::to_vec_named(&saved).expect("a program is plain data")), blobs))
}

fn answer_to_wire(
    (Question { kind, subject, turn }, value): (Question, Value),
    secrets: &KnownSecrets,
) -> Result<wire::Answer, Diagnostic> {
    let value = Encoded::of(&value).0;
    if secrets.is_in(&value) {
        let what = if subject.is_empty() {
            "a variable in `env`".into()
        } else {
            format!("the output of `{subject}`")
        };
        return Err(Diagnostic::new(format!(
            "cannot save the plan: {what} holds a secret or a password"
        ))
        .hint("take its grant out of [project] in plan.toml, and use `host.secret`"));
    }
    Ok(wire::Answer { kind, subject, turn, value: value[..].into() })
}

fn guest(&[wasm, bundle]: &[Digest; 2], limits: &Limits) -> wire::Guest {
    let Limits { time, memory, records, record_bytes, nesting, log_bytes, .. } = *limits;
    let limits = wire::Limits { time, memory, records, record_bytes, nesting, log_bytes };
    wire::Guest { wasm, bundle, limits }
}

/// For a plan without a program: the modules that check its steps.
pub fn keep_modules(
    plan: &Plan,
    originals: &Originals,
) -> Result<Vec<(String, wire::Guest)>, Diagnostic> {
    let records = plan.rows.iter().flat_map(|row| &row.variants).map(|variant| &variant.record);
    let used: BTreeSet<&str> = records.filter_map(|it| module_of(it.kind())).collect();
    let all = plan.store.resources().map(Resources::limits).unwrap_or_default();
    let all = all.into_iter().zip(originals.guests.iter().skip(1));
    let (modules, files): (Vec<_>, Vec<_>) = all
        .filter(|((name, _), _)| used.contains(&**name))
        .map(|(it, wasm)| (it, wasm.clone()))
        .unzip();
    let code = keep_guests(&files, &plan.store)?;
    Ok(modules
        .into_iter()
        .zip(code)
        .map(|((name, limits), code)| (name, guest(&code, &limits)))
        .collect())
}

fn keep_guests(guests: &[Vec<u8>], store: &Store) -> Result<Vec<[Digest; 2]>, Diagnostic> {
    let (mut distinct, mut indexes) = (Vec::<Vec<u8>>::new(), Vec::new());
    for mut wasm in guests.iter().cloned() {
        let bundle = Bundle::detach(&mut wasm)?.attach(&[]);
        indexes.push([wasm, bundle].map(|part| {
            distinct.iter().position(|known| *known == part).unwrap_or_else(|| {
                distinct.push(part);
                distinct.len() - 1
            })
        }));
    }
    let deflate = |part: &Vec<u8>| {
        let mut deflated = Vec::new();
        io::copy(&mut DeflateEncoder::new(&part[..], Compression::fast()), &mut deflated)
            .expect("both ends are memory");
        store.keep(deflated)
    };
    let digests: Vec<Digest> = distinct.par_iter().map(deflate).collect();
    Ok(indexes.into_iter().map(|parts| parts.map(|index| digests[index])).collect())
}

/// An error without a diagnostic means that the parts do not fit together.
pub fn guest_from_wire(
    wire::Guest { wasm, bundle, limits }: wire::Guest,
    module: Option<Arc<str>>,
) -> Result<CarriedGuest, Option<Diagnostic>> {
    let wire::Limits { time, memory, records, record_bytes, nesting, log_bytes } = limits;
    let limits = Limits { time, memory, records, record_bytes, nesting, log_bytes, module };
    (nesting <= Limits::DEEPEST)
        .then_some(CarriedGuest { parts: [wasm, bundle], limits })
        .ok_or(None)
}

pub fn from_wire(saved: wire::Program) -> Result<Carried, Option<Diagnostic>> {
    let module = |(module, code): (wire::Module, wire::Guest)| -> Result<_, Option<Diagnostic>> {
        let name = module.name.as_str().into();
        Ok((grantee_from_wire(module)?, guest_from_wire(code, Some(name))?))
    };
    let answer = |wire::Answer { kind, subject, turn, value }| {
        Some((Question { kind, subject, turn }, bounded::decode_value(&value)?))
    };
    let wire::Program { tags, skip_tags, start_at, .. } = saved;
    Ok(Carried {
        deploy: guest_from_wire(saved.deploy, None)?,
        modules: saved.modules.into_iter().map(module).collect::<Result<_, _>>()?,
        project: CarriedProject(saved.project),
        inventory: inventory::from_wire(saved.inventory)?,
        secrets: saved.secrets,
        sudo: saved.sudo,
        filter: StepFilter { tags, skip_tags, start_at, is_up_to_deploy: false },
        reach: Reach::new(saved.excluded, saved.allows_local),
        done_once: saved.done_once,
        answers: saved.answers.into_iter().map(answer).collect::<Option<_>>().ok_or(None)?,
    })
}
