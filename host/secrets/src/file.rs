//! A secrets file on disk: armoured age, so that `age --decrypt` reads it too.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use age::armor::{ArmoredReader, ArmoredWriter, Format};
use age::{DecryptError, Decryptor, Encryptor};
use plan_core::{Diagnostic, Result, text};
use zeroize::Zeroizing;

use crate::{Contents, Keys, Recipient, keys};

const LARGEST: u64 = 16 << 20;

pub struct SecretFile(pub PathBuf);

impl SecretFile {
    /// `None` if there is no such file.
    pub fn read(&self, keys: &Keys) -> Result<Option<Contents>> {
        let name = self.0.display();
        let Some(sealed) = self.sealed()? else { return Ok(None) };
        let (mut candidates, mut problem) = (Vec::new(), None);
        for path in keys.paths() {
            match keys::read(path) {
                Ok(found) => candidates.extend(found.into_iter().map(|key| (path, key))),
                Err(error) => problem = problem.or(Some(error)),
            }
        }
        // No passphrase is asked for while another key will do.
        candidates.sort_by_key(|(_, key)| key.is_locked());
        for (path, key) in candidates {
            match keys.unlock(path, key).map(|key| decrypt(&sealed, &*key)) {
                Err(error) => problem = problem.or(Some(error)),
                Ok(Err(DecryptError::NoMatchingKeys)) => {}
                Ok(Ok(text)) => return Contents::parse(&text, name).map(Some),
                Ok(Err(_)) => {
                    let message = format!("{name} is damaged, or is not an age file");
                    return Err(Diagnostic::new(message).hint("restore it from version control"));
                }
            }
        }
        Err(problem.unwrap_or_else(|| keys.none_fits(&format!("no key of yours opens {name}"))))
    }

    /// The file appears whole or not at all, and nothing but ciphertext reaches the disk.
    pub fn write(&self, contents: &Contents, recipients: &[Recipient]) -> Result<()> {
        let write = || {
            let sealed = encrypt(contents.text().as_bytes(), recipients)?;
            if sealed.len() as u64 > LARGEST {
                return Err(too_large());
            }
            replace(&self.0, &sealed)
        };
        write().map_err(|error| Diagnostic::cannot("write", &self.0, error))
    }

    fn sealed(&self) -> Result<Option<Vec<u8>>> {
        let read = || match self.0.metadata()? {
            found if !found.is_file() => Err(io::Error::other("it is not a regular file")),
            found if found.len() > LARGEST => Err(too_large()),
            _ => std::fs::read(&self.0),
        };
        match read() {
            Ok(bytes) => Ok(Some(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes).to_vec())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Diagnostic::cannot("read", &self.0, error)),
        }
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("a secrets file may have up to {}", text::size(LARGEST)))
}

fn decrypt(sealed: &[u8], key: &dyn age::Identity) -> Result<Zeroizing<String>, DecryptError> {
    let mut text = Zeroizing::new(String::with_capacity(sealed.len()));
    let decryptor = Decryptor::new_buffered(ArmoredReader::new(sealed))?;
    decryptor.decrypt(std::iter::once(key))?.read_to_string(&mut text)?;
    Ok(text)
}

fn encrypt(plain: &[u8], recipients: &[Recipient]) -> io::Result<Vec<u8>> {
    let keys = recipients.iter().map(|recipient| &*recipient.key as &dyn age::Recipient);
    let encryptor = Encryptor::with_recipients(keys).map_err(io::Error::other)?;
    let mut output =
        encryptor.wrap_output(ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor)?)?;
    output.write_all(plain)?;
    output.finish()?.finish()
}

/// Writes a file by a rename. It keeps its mode, and a link to it stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|error| error.error)
}
