//! Ansible Vault's formats 1.1 and 1.2: PBKDF2, AES-256 in counter mode, and an HMAC.

use std::num::NonZeroU32;

use aes::cipher::{KeyIvInit, StreamCipher};
use plan_core::{Diagnostic, Result};
use ring::{hmac, pbkdf2};

const ITERATIONS: NonZeroU32 = NonZeroU32::new(10_000).expect("it is not 0");
const BLOCK: usize = 16;

pub struct Encrypted {
    salt: Vec<u8>,
    signature: Vec<u8>,
    content: Vec<u8>,
}

impl Encrypted {
    pub fn parse(text: &str) -> Result<Encrypted> {
        let parse = || {
            let (header, body) = text.trim_start().split_once(char::is_whitespace)?;
            header
                .strip_prefix("$ANSIBLE_VAULT;")?
                .split(';')
                .nth(1)
                .filter(|it| *it == "AES256")?;
            let lines = hex::decode(String::from_iter(body.split_whitespace())).ok()?;
            let parts = Option::<Vec<_>>::from_iter(
                lines.split(|it| *it == b'\n').map(|it| hex::decode(it).ok()),
            )?;
            let [salt, signature, content] = parts.try_into().ok()?;
            Some(Encrypted { salt, signature, content })
        };
        parse().ok_or_else(|| {
            Diagnostic::new("this is not what Ansible Vault writes, or it is damaged")
        })
    }

    /// `None` for another password.
    pub fn open(&self, password: &[u8]) -> Option<Vec<u8>> {
        let mut keys = [0; 80];
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ITERATIONS, &self.salt, password, &mut keys);
        hmac::verify(
            &hmac::Key::new(hmac::HMAC_SHA256, &keys[32..64]),
            &self.content,
            &self.signature,
        )
        .ok()?;
        let mut plain = self.content.clone();
        ctr::Ctr128BE::<aes::Aes256>::new_from_slices(&keys[..32], &keys[64..])
            .ok()?
            .apply_keystream(&mut plain);
        let padding = usize::from(*plain.last()?);
        plain.truncate(plain.len().checked_sub(padding).filter(|_| padding <= BLOCK)?);
        Some(plain)
    }
}
