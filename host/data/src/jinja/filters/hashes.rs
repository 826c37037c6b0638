//! Digests, and passwords as `/etc/shadow` stores them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use base64::Engine;
use base64::alphabet::BCRYPT;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::NO_PAD;
use md5::Md5;
use minijinja::{Error, Value};
use plan_core::sync::lock;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::encodings::encode;
use super::random::host_seed;
use crate::crypt::{DIGITS, Hash, sha_crypt};
use crate::jinja::call::{Call, Definition, Outcome};

pub const FILTERS: &[Definition] = &[
    ("checksum sha1", "", |call| hex_digest(call, "sha1")),
    ("hash", "hashtype", |call| hex_digest(call, &call.word_or("hashtype", "sha1")?)),
    ("md5", "", |call| hex_digest(call, "md5")),
    ("password_hash", "hashtype salt salt_size rounds ident", password_hash),
    ("to_uuid", "namespace", uuid),
];

const ANSIBLE_NAMESPACE: &str = "361e6d51-faec-444a-9079-341386da8e2e";
const LONGEST_PASSWORD: usize = 4096;
/// These take some seconds.
const MOST_ROUNDS: usize = 10_000_000;
const HIGHEST_COST: usize = 16;
const MOST_REMEMBERED: usize = 4096;

pub fn digest<D: Digest>(parts: &[&[u8]]) -> Vec<u8> {
    let mut digest = D::new();
    parts.iter().for_each(|part| digest.update(part));
    digest.finalize().to_vec()
}

fn hex_digest(call: &Call, name: &str) -> Outcome {
    let hash: Hash = match &*name.to_lowercase() {
        "md5" => digest::<Md5>,
        "sha1" => digest::<Sha1>,
        "sha224" => digest::<Sha224>,
        "sha256" => digest::<Sha256>,
        "sha384" => digest::<Sha384>,
        "sha512" => digest::<Sha512>,
        _ => return Err(call.error("has md5, sha1, sha224, sha256, sha384 and sha512")),
    };
    Ok(hex::encode(hash(&[&encode(call)?])).into())
}

/// Version 5.
fn uuid(call: &Call) -> Outcome {
    let namespace =
        hex::decode(call.word_or("namespace", ANSIBLE_NAMESPACE)?.replace(['-', '{', '}'], ""));
    let namespace = namespace.ok().filter(|it| it.len() == 16);
    let namespace = namespace.ok_or_else(|| call.error("needs a UUID for `namespace`"))?;
    let mut bytes = digest::<Sha1>(&[&namespace, &encode(call)?]);
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-").into())
}

fn password_hash(call: &Call) -> Outcome {
    let password = encode(call)?;
    if password.len() > LONGEST_PASSWORD || password.contains(&0) {
        return Err(call.error(&format!("takes at most {LONGEST_PASSWORD} bytes, and no NUL")));
    }
    // The rounds are passlib's, which Ansible uses.
    match &*call.word_or("hashtype", "sha512")? {
        "sha256" | "sha256_crypt" => sha(call, &password, "5", digest::<Sha256>, 535_000),
        "sha512" | "sha512_crypt" => sha(call, &password, "6", digest::<Sha512>, 656_000),
        "bcrypt" | "blowfish" => blowfish(call, &password),
        _ => Err(call.error("has sha512, sha256 and bcrypt")),
    }
}

fn salt(call: &Call, longest: usize) -> Result<String, Error> {
    let salt = match call.word("salt")?.filter(|it| !it.is_empty()) {
        Some(salt) => salt,
        None => {
            let bytes = digest::<Sha512>(&[b"salt", host_seed(call)?.as_bytes()]);
            let size = Some(call.size("salt_size", 0)?).filter(|it| *it > 0).unwrap_or(longest);
            bytes.iter().take(size).map(|byte| char::from(DIGITS[usize::from(byte & 63)])).collect()
        }
    };
    if salt.len() > longest || !salt.bytes().all(|it| DIGITS.contains(&it)) {
        return Err(
            call.error(&format!("takes a salt of at most {longest} letters, digits, `.` and `/`"))
        );
    }
    Ok(salt)
}

fn rounds(call: &Call, default: usize, least: usize, most: usize) -> Result<u32, Error> {
    match call.size("rounds", 0)? {
        0 => Ok(default as u32),
        rounds if (least..=most).contains(&rounds) => Ok(rounds as u32),
        _ => Err(call.error(&format!("takes from {least} to {most} rounds"))),
    }
}

/// `settings` and then the hash, which is slow, and which every pass over a host asks for again.
fn remembered(settings: String, password: &[u8], hash: &dyn Fn() -> String) -> Value {
    static KNOWN: Mutex<BTreeMap<Vec<u8>, Value>> = Mutex::new(BTreeMap::new());
    let key = digest::<Sha256>(&[settings.as_bytes(), b"\0", password]);
    if let Some(known) = lock(&KNOWN).get(&key) {
        return known.clone();
    }
    let stored = Value::from(settings + &hash());
    let mut known = lock(&KNOWN);
    if known.len() >= MOST_REMEMBERED {
        known.clear();
    }
    known.entry(key).or_insert(stored).clone()
}

fn sha(call: &Call, password: &[u8], id: &str, hash: Hash, default_rounds: usize) -> Outcome {
    let (salt, rounds) = (salt(call, 16)?, rounds(call, default_rounds, 1000, MOST_ROUNDS)?);
    let stated = if rounds == 5000 { String::new() } else { format!("rounds={rounds}$") };
    Ok(remembered(format!("${id}${stated}{salt}$"), password, &|| {
        sha_crypt(hash, password, salt.as_bytes(), rounds)
    }))
}

fn blowfish(call: &Call, password: &[u8]) -> Outcome {
    const BASE64: GeneralPurpose =
        GeneralPurpose::new(&BCRYPT, NO_PAD.with_decode_allow_trailing_bits(true));
    let (ident, cost) = (call.word_or("ident", "2b")?, rounds(call, 12, 4, HIGHEST_COST)?);
    if !matches!(&*ident, "2a" | "2b" | "2y") {
        return Err(call.error("has the idents `2a`, `2b` and `2y`"));
    }
    let salt = BASE64.decode(salt(call, 22)?).ok().and_then(|it| <[u8; 16]>::try_from(it).ok());
    let salt = salt.ok_or_else(|| call.error("needs a salt of 22 characters for bcrypt"))?;
    let key: Vec<u8> = password.iter().copied().chain([0]).take(72).collect();
    let settings = format!("${ident}${cost:02}${}", BASE64.encode(salt));
    Ok(remembered(settings, password, &|| BASE64.encode(&bcrypt::bcrypt(cost, salt, &key)[..23])))
}
