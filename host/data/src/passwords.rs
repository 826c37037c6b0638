//! Passwords as database servers store them. With these, a module finds that a password has changed,
//! and sets it, without seeing it, and the server's log cannot hold it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Mutex;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest as _, Md5};
use plan_core::sync::lock;
use plan_core::{Diagnostic, Digest, Result, text};
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use ring::{hmac, pbkdf2};

use crate::crypt::sha_crypt;

/// What the servers use themselves.
const SCRAM_ROUNDS: u32 = 4096;
const MYSQL_ROUNDS: u32 = 5000;
const MYSQL_SALT: usize = 20;
const MYSQL_LONGEST: usize = 256;
/// A stored password with more counts as another, which bounds the time that a comparison takes.
const MOST_ROUNDS: u32 = 1_000_000;
const MOST_REMEMBERED: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Plain,
    Scram,
    /// Its salt is the role's name.
    PostgresMd5,
    MysqlNative,
    /// `caching_sha2_password`, in hex.
    MysqlSha2,
}

const SCHEMES: [(&str, Scheme); 5] = [
    ("plain", Scheme::Plain),
    ("scram-sha-256", Scheme::Scram),
    ("postgres-md5", Scheme::PostgresMd5),
    ("mysql-native", Scheme::MysqlNative),
    ("mysql-sha2", Scheme::MysqlSha2),
];

impl Scheme {
    pub fn named(name: &str) -> Result<Scheme> {
        SCHEMES.iter().find(|(known, _)| *known == name).map(|(_, it)| *it).ok_or_else(|| {
            Diagnostic::new(format!("there is no scheme `{}`", text::shorten(name, 80)))
                .suggest(name, SCHEMES.map(|(name, _)| name))
        })
    }

    pub fn hash(self, password: &[u8], salt: &str) -> Result<Vec<u8>> {
        let salt = salt.as_bytes();
        Ok(match self {
            Scheme::Plain => password.to_vec(),
            Scheme::Scram => scram(password, &Digest::of(salt).0[..16], SCRAM_ROUNDS).into(),
            Scheme::PostgresMd5 => {
                format!("md5{}", hex::encode(Md5::digest([password, salt].concat()))).into()
            }
            Scheme::MysqlNative => {
                let sha1 = |bytes: &[u8]| digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes);
                format!("*{}", hex::encode_upper(sha1(sha1(password).as_ref()))).into()
            }
            Scheme::MysqlSha2 if salt.len() != MYSQL_SALT || password.len() > MYSQL_LONGEST => {
                return Err(Diagnostic::new(format!(
                    "mysql-sha2 takes a salt of {MYSQL_SALT} bytes, and a password of at most {MYSQL_LONGEST}"
                )));
            }
            Scheme::MysqlSha2 => mysql_sha2(password, salt, MYSQL_ROUNDS).into(),
        })
    }

    /// Whether it is made to take long.
    pub fn is_slow(self) -> bool {
        matches!(self, Scheme::Scram | Scheme::MysqlSha2)
    }

    /// `salt` is for the schemes that do not store theirs.
    pub fn matches(self, password: &[u8], salt: &str, stored: &str) -> bool {
        // Every pass over a host asks again.
        static KNOWN: Mutex<BTreeMap<[Digest; 2], bool>> = Mutex::new(BTreeMap::new());
        if !self.is_slow() {
            return self.hash(password, salt).is_ok_and(|hash| hash == stored.as_bytes());
        }
        let key = [Digest::of(password), Digest::of(format!("{self:?} {stored}").as_bytes())];
        if let Some(&known) = lock(&KNOWN).get(&key) {
            return known;
        }
        let is_equal = self.hash_like(password, stored).is_some_and(|hash| hash == stored);
        let mut known = lock(&KNOWN);
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        *known.entry(key).or_insert(is_equal)
    }

    /// With the salt and the rounds of `stored`.
    fn hash_like(self, password: &[u8], stored: &str) -> Option<String> {
        let bounded = |rounds: u32| (1..=MOST_ROUNDS).contains(&rounds).then_some(rounds);
        if self == Scheme::Scram {
            let (rounds, salt) = stored.split('$').nth(1)?.split_once(':')?;
            return Some(scram(
                password,
                &STANDARD.decode(salt).ok()?,
                bounded(rounds.parse().ok()?)?,
            ));
        }
        let stored = hex::decode(stored).ok().filter(|_| password.len() <= MYSQL_LONGEST)?;
        let thousands = u32::from_str_radix(str::from_utf8(stored.get(3..6)?).ok()?, 16).ok()?;
        Some(mysql_sha2(password, stored.get(7..7 + MYSQL_SALT)?, bounded(thousands * 1000)?))
    }
}

/// RFC 5803. Like PostgreSQL, it takes a password that SASLprep refuses as it is.
fn scram(password: &[u8], salt: &[u8], rounds: u32) -> String {
    let prepared = str::from_utf8(password).ok().and_then(|it| stringprep::saslprep(it).ok());
    let prepared = prepared.filter(|it| !it.is_empty());
    let password = prepared.as_deref().map_or(password, str::as_bytes);
    let (mut salted, count) = ([0; 32], NonZeroU32::new(rounds).unwrap_or(NonZeroU32::MIN));
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, count, salt, password, &mut salted);
    let sign = |text: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &salted), text);
    let (stored, server) = (digest(&SHA256, sign(b"Client Key").as_ref()), sign(b"Server Key"));
    let [salt, stored, server] =
        [salt, stored.as_ref(), server.as_ref()].map(|it| STANDARD.encode(it));
    format!("SCRAM-SHA-256${rounds}:{salt}${stored}:{server}")
}

fn mysql_sha2(password: &[u8], salt: &[u8], rounds: u32) -> String {
    let head = format!("$A${:03X}$", rounds / 1000);
    hex::encode_upper([head.as_bytes(), salt, &sha256_crypt(password, salt, rounds)].concat())
}

fn sha256_crypt(password: &[u8], salt: &[u8], rounds: u32) -> Vec<u8> {
    let hash = |parts: &[&[u8]]| {
        let mut context = Context::new(&SHA256);
        parts.iter().for_each(|part| context.update(part));
        context.finish().as_ref().to_vec()
    };
    sha_crypt(hash, password, salt, rounds).into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scheme_gives_what_other_programs_do() {
        // From `openssl passwd -5`, RFC 7677's example, and MariaDB's `PASSWORD()`.
        let crypt = sha256_crypt(b"Hello world!", b"saltstring", 5000);
        assert_eq!(crypt, b"5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5");
        let stored = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU=";
        assert!(Scheme::Scram.matches(b"pencil", "", stored));
        assert!(Scheme::Scram.matches("pen\u{ad}cil".as_bytes(), "", stored));
        assert!(Scheme::MysqlNative.matches(
            b"password",
            "",
            "*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19"
        ));
    }

    #[test]
    fn a_hash_matches_only_its_password_and_a_damaged_one_none() {
        let salt = "twenty bytes of salt";
        for (_, scheme) in SCHEMES {
            let stored = String::from_utf8(scheme.hash(b"one", salt).unwrap()).unwrap();
            assert!(
                scheme.matches(b"one", salt, &stored) && !scheme.matches(b"two", salt, &stored)
            );
            assert!((0..stored.len()).step_by(7).all(|end| !scheme.matches(
                b"one",
                salt,
                &stored[..end]
            )));
        }
    }
}
