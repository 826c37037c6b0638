//! Saved plans. An input is the body and then the blobs. It gets a right header and checksum, as a
//! file that was altered on purpose would have.

use std::fs;

use plan_core::Digest;
use plan_engine::saved;
use plan_ops::probe::Answers;

use crate::check;

const START: &[u8] = b"\x89PLAN\r\n\x1a\x01";

pub fn run(input: &[u8]) -> bool {
    let mut parts = crate::parts(input);
    let [body, blobs] = [(); 2].map(|()| parts.next().unwrap_or_default());
    let content = [START, &(body.len() as u64).to_le_bytes(), body, blobs].concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [&content[..], &Digest::of(&content).0].concat()).unwrap();
    let Ok(plan) = saved::read(file.path()) else { return false };
    let _ = (plan.batches(), plan.possible_batches(), plan.secrets());
    for member in plan.rows.iter().flat_map(|row| row.members()) {
        let _ = (plan.forecast(member), plan.step(member).record.label(), plan.host_name(member));
    }
    for host in &plan.hosts {
        let _ = check::simulate_all(check::context(&Answers::offline(), &*plan.store), &host.steps);
    }
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let file = fs::read(crate::in_repository("tests/released/0.1.0/saved.plan")).unwrap();
    let (length, rest) = file[START.len()..file.len() - 32].split_first_chunk().unwrap();
    let (body, blobs) = rest.split_at(u64::from_le_bytes(*length) as usize);
    vec![crate::join([body, blobs])]
}
