//! The two forms of an OpenPGP key. apt tells them apart by the file's name alone.

use plan_core::Diagnostic;

const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

/// The first byte of a public key packet, in the old encodings and the new.
const FIRST_BYTES: [u8; 4] = [0x98, 0x99, 0x9a, 0xc6];

const NOT_A_KEY: &str = "it is not an OpenPGP public key";
const NOT_ARMOURED: &str = "the key is binary, so `dest` must end in .gpg";

/// A key in either form, in the one that is wanted.
pub fn convert(key: &[u8], armoured: bool) -> Result<Vec<u8>, Diagnostic> {
    let is_binary = |bytes: &[u8]| bytes.first().is_some_and(|byte| FIRST_BYTES.contains(byte));
    if is_binary(key) {
        return if armoured { Err(Diagnostic::new(NOT_ARMOURED)) } else { Ok(key.to_vec()) };
    }
    match unarmour(&String::from_utf8_lossy(key)).filter(|binary| is_binary(binary)) {
        Some(binary) => Ok(if armoured { key.to_vec() } else { binary }),
        None => Err(Diagnostic::new(NOT_A_KEY)),
    }
}

fn unarmour(text: &str) -> Option<Vec<u8>> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut binary = Vec::new();
    for block in text.split(BEGIN).skip(1) {
        // A header has a colon, and the checksum starts with `=`.
        let lines = block.split_once("-----END")?.0.lines().map(str::trim);
        let digits =
            lines.filter(|line| !line.contains(':') && !line.starts_with('=')).flat_map(str::bytes);
        let (mut bits, mut count) = (0_u32, 0);
        for digit in digits.filter(|&digit| digit != b'=') {
            bits = bits << 6 | DIGITS.iter().position(|&known| known == digit)? as u32;
            count += 6;
            if count >= 8 {
                count -= 8;
                binary.push((bits >> count) as u8);
            }
        }
    }
    Some(binary)
}

/// As [`convert`], on the host and without gpg: prints what `fetch` prints, in the wanted form.
pub fn convert_script(fetch: &str, armoured: bool) -> String {
    let first_bytes = FIRST_BYTES.map(|byte| format!("*{byte:02x}")).join("|");
    let (binary, text) = match armoured {
        true => (format!("echo '{NOT_ARMOURED}' >&2; exit 1"), "got"),
        false => ("cat \"$d/got\"".to_owned(), "binary"),
    };
    format!(
        "d=$(mktemp -d) || exit; trap 'rm -rf \"$d\"' EXIT\n\
         is_binary() {{ case $(od -An -tx1 -N1 \"$1\") in {first_bytes}) ;; *) return 1;; esac; }}\n\
         ({fetch}) >\"$d/got\" || exit\n\
         if is_binary \"$d/got\"; then {binary}; exit; fi\n\
         tr -d '\\r' <\"$d/got\" | sed -n '/^{BEGIN}/,/^-----END/p' | grep -v -e : -e '^[-=]' | base64 -di >\"$d/binary\"\n\
         is_binary \"$d/binary\" || {{ echo '{NOT_A_KEY}' >&2; exit 1; }}\n\
         cat \"$d/{text}\""
    )
}

/// Prints the fingerprints of the primary keys in the file `word`, sorted, on one line.
/// gpg is given a home that cannot exist, so that it writes nothing.
pub fn fingerprints_script(word: &str) -> String {
    format!(
        "gpg --homedir /dev/null/none --no-options --no-keyring --trust-model always --batch --with-colons --show-keys <{word} | \
         awk -F: '$1 == \"fpr\" && last == \"pub\" {{ print $10 }} {{ last = $1 }}' | LC_ALL=C sort -u | xargs"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_joined_without_their_headers_and_checksums() {
        let block = format!(
            "{BEGIN}\r\nComment: a\r\n\r\nmQEC\r\nAw==\r\n=abcd\r\n-----END PGP PUBLIC KEY BLOCK-----\r\n"
        );
        assert_eq!(
            convert(block.repeat(2).as_bytes(), false).unwrap(),
            [0x99, 1, 2, 3, 0x99, 1, 2, 3]
        );
        assert_eq!(convert(block.as_bytes(), true).unwrap(), block.as_bytes());
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "<html>", BEGIN, &format!("{BEGIN}\n\n!!\n-----END")] {
            assert_eq!(convert(text.as_bytes(), false).unwrap_err().message, NOT_A_KEY);
        }
        assert_eq!(convert(&[0x99, 1], true).unwrap_err().message, NOT_ARMOURED);
    }
}
