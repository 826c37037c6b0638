//! Windows paths in the model.
//!
//! `C:\app\a.ini` is held as `/␀C:/app/a.ini`: a drive or a share is a folder below a root that no
//! host has, so the model walks it like any other path. No other path holds a NUL, which tells
//! [`HostPath`] to show it with backslashes and to compare it without regard to case.

use bstr::ByteSlice;
use plan_core::Diagnostic;

use super::HostPath;

const MARK: &[u8] = b"/\0";

impl HostPath {
    pub(crate) fn is_windows(&self) -> bool {
        self.bytes().starts_with(MARK)
    }

    /// Whether it is written like `C:\…`, `C:/…` or `\\server\…`.
    pub fn has_drive(&self) -> bool {
        matches!(self.bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..] | [b'\\', b'\\', ..])
    }

    /// Whether it is a whole drive or share.
    pub(crate) fn is_drive(&self) -> bool {
        self.is_windows() && self.parent().is_root()
    }

    /// As PowerShell is given it, with `/`, which Windows takes too.
    pub(crate) fn for_powershell(&self) -> Vec<u8> {
        let path = self.bytes().strip_prefix(MARK).unwrap_or(self.bytes()).replace("\\", "/");
        if self.is_drive() { [&path[..], b"/"].concat() } else { path }
    }

    /// Its bytes in upper case. As in NTFS, only letters that have one plain capital are changed.
    pub(crate) fn folded(&self) -> Vec<u8> {
        if self.bytes().is_ascii() {
            return self.bytes().to_ascii_uppercase();
        }
        let capital = |letter: char| match letter.to_uppercase().collect::<Vec<char>>()[..] {
            [capital] if capital.len_utf8() == letter.len_utf8() && letter.len_utf16() == 1 => {
                capital
            }
            _ => letter,
        };
        let mut folded = Vec::with_capacity(self.bytes().len());
        for chunk in self.bytes().utf8_chunks() {
            folded.extend(chunk.valid().chars().map(capital).collect::<String>().bytes());
            folded.extend(chunk.invalid());
        }
        folded
    }
}

/// What `path` names, as seen from `folder`. Windows resolves `..` before it looks at any link.
pub fn resolve(folder: Option<&HostPath>, path: &HostPath) -> Result<HostPath, Diagnostic> {
    if path.is_windows() {
        return Ok(path.clone());
    }
    let written = path.bytes().replace("\\", "/");
    let drive = |name: &[u8]| HostPath::new([MARK, name].concat());
    let (start, rest) = match (&written[..], folder) {
        ([letter, b':', b'/', rest @ ..], _) if letter.is_ascii_alphabetic() => {
            (drive(&[letter.to_ascii_uppercase(), b':']), rest)
        }
        ([b'/', b'/', rest @ ..], _) => {
            let mut parts = rest.splitn_str(3, "/");
            let [server, share, rest] = [(); 3].map(|()| parts.next().unwrap_or_default());
            if [server, share].iter().any(|name| name.is_empty() || fault(name).is_some()) {
                return Err(Diagnostic::new(format!("{path} names no drive or share"))
                    .hint(r"a share is written like `\\server\share\folder`"));
            }
            (drive(&[br"\\", server, br"\", share].concat()), rest)
        }
        ([b'/', ..] | [_, b':', ..], _) | (_, None) => {
            return Err(Diagnostic::new(format!("{path} is not a full path on Windows"))
                .hint(r"start it with a drive, as in `C:\`, or with `~\` for the user's profile"));
        }
        (relative, Some(folder)) => (folder.clone(), relative),
    };
    HostPath::new(rest).components().try_fold(start, |path, name| match name {
        b".." if path.is_drive() => Ok(path),
        b".." => Ok(path.parent()),
        name => check_name(&path.join(name)).map(|()| path.join(name)),
    })
}

/// What follows `~`, if the path starts at the user's profile.
pub fn in_home(path: &HostPath) -> Option<HostPath> {
    matches!(path.bytes(), [b'~'] | [b'~', b'/' | b'\\', ..])
        .then(|| HostPath::new([b".", &path.bytes()[1..]].concat()))
}

/// Refuses a last name that Windows would refuse, or would take for another one or for a device.
pub fn check_name(path: &HostPath) -> Result<(), Diagnostic> {
    let name = path.components().next_back().filter(|_| !path.is_drive());
    match name.and_then(fault) {
        Some(fault) => {
            Err(Diagnostic::new(format!("{path} cannot exist on Windows: its name {fault}")))
        }
        None => Ok(()),
    }
}

fn fault(name: &[u8]) -> Option<String> {
    let Ok(name) = str::from_utf8(name) else { return Some("is not text".to_owned()) };
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_device = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem)
        || port.is_some_and(|port| port.chars().count() == 1 && "123456789¹²³".contains(port));
    match name.chars().find(|&c| c < ' ' || r#"<>:"|?*\"#.contains(c)) {
        Some(..' ') => {
            Some(r"holds a control character, which a `\` in a string may have made".to_owned())
        }
        Some(c) => Some(format!("holds `{c}`")),
        None if name.ends_with(['.', ' ']) => Some("ends in a dot or a space".to_owned()),
        None => is_device.then(|| "is that of a device".to_owned()),
    }
}

/// Where `files.get` puts a file by default: `C:\logs\a.txt` becomes `C/logs/a.txt`.
pub fn download_name(path: &HostPath) -> HostPath {
    HostPath::new(path.for_powershell().replace(":", "").trim_start_with(|c| c == '/'))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn resolved(path: &str) -> Result<HostPath, String> {
        let home = resolve(None, &HostPath::new(r"C:\Users\me")).unwrap();
        resolve(Some(&home), &HostPath::new(path)).map_err(|error| error.message)
    }

    #[test]
    fn every_spelling_comes_to_one_path() {
        for (written, shown) in [
            (r"c:/app\\.\a.ini", r"C:\app\a.ini"),
            (r"D:\..\..", r"D:\"),
            (r"..\other\", r"C:\Users\other"),
            (r"\\nas\files\a\..\..\b", r"\\nas\files\b"),
        ] {
            assert_eq!(resolved(written).unwrap().to_string(), shown);
        }
        let same = [r"C:\Größe\é", "c:/gRÖße/É"].map(|path| resolved(path).unwrap());
        assert_eq!(same[0].cmp(&same[1]), std::cmp::Ordering::Equal);
        assert_eq!(same[0].below(&same[1].parent()), Some("é".as_bytes()));
        assert_eq!(HashSet::from(same).len(), 1);
        assert_ne!(resolved(r"C:\größe"), resolved(r"C:\GRÖSSE"));
        assert_ne!(HostPath::new("/a"), HostPath::new("/A"));
    }

    #[test]
    fn a_path_that_windows_would_misread_is_refused() {
        for (written, why) in [
            ("/etc/motd", "not a full path"),
            (r"\Windows", "not a full path"),
            ("C:file", "not a full path"),
            ("C:", "not a full path"),
            (r"\\?\C:\a", "no drive or share"),
            (r"\\.\PhysicalDrive0", "no drive or share"),
            (r"\\nas", "no drive or share"),
            (r"C:\a.txt:stream", "holds `:`"),
            (r"C:\*", "holds `*`"),
            ("C:\\a\temp", "control character"),
            (r"C:\a.\b", "ends in a dot"),
            (r"C:\nul.txt", "a device"),
            (r"C:\a\Com1", "a device"),
        ] {
            assert!(resolved(written).unwrap_err().contains(why), "{written}");
        }
        assert!(resolved(r"C:\com10\console [1]").is_ok());
    }
}
