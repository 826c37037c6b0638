//! What a host's tar or unzip says of an archive: whether it is whole, and its special bits.

use bstr::ByteSlice;

use crate::schema::Mode;

/// As GNU tar prints it. The scripts for other tools print it too.
pub const END_MARKER: &str = "** Block of NULs **";
/// The scripts print it where the tool that lists the archive fails.
pub const FAILED: &str = "failed";
/// Stands for any members without special bits.
pub const PLAIN: &str = "-";

#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    /// More members follow an end marker.
    pub is_concatenated: bool,
    pub special: Vec<Member>,
}

#[derive(Debug, PartialEq)]
pub struct Member {
    /// As the archive has it.
    pub name: Vec<u8>,
    pub mode: Mode,
    pub is_directory: bool,
}

/// Whose long listing it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lister {
    GnuTar,
    BusyBoxTar,
    Unzip,
}

impl Survey {
    /// The first line names the tool. `None` if the archive is damaged or cut short.
    pub fn parse(output: &[u8]) -> Option<Survey> {
        let mut lines = output.split_str("\n");
        let lister = match lines.next()? {
            b"gnu" => Lister::GnuTar,
            b"zip" => Lister::Unzip,
            _ => Lister::BusyBoxTar,
        };
        let (mut survey, mut has_ended) = (Survey::default(), false);
        for line in lines.filter(|line| !line.is_empty()) {
            if line == FAILED.as_bytes() {
                return None;
            }
            let is_marker = line == END_MARKER.as_bytes();
            survey.is_concatenated |= has_ended && !is_marker;
            has_ended = is_marker;
            survey.special.extend(Member::parse(line, lister));
        }
        has_ended.then_some(survey)
    }
}

impl Member {
    /// From a line like `-rwsr-xr-x 0/0 2 2027-01-01 05:35 name`. A zip's has three more fields.
    fn parse(line: &[u8], lister: Lister) -> Option<Member> {
        let (kind, letters) = line.get(..10)?.split_first().filter(|it| b"-dh".contains(it.0))?;
        let mut mode = 0;
        for (index, letter) in letters.iter().enumerate() {
            mode |= u32::from(!b"-ST".contains(letter)) << (8 - index);
            mode |= u32::from(b"sStT".contains(letter)) << (11 - index / 3);
        }
        let mut name = line;
        for _ in 0..if lister == Lister::Unzip { 8 } else { 5 } {
            name = name.trim_ascii_start().split_once_str(" ")?.1;
        }
        let link = match lister {
            Lister::GnuTar if *kind == b'h' => name.find(" link to "),
            Lister::BusyBoxTar => name.find(" -> "),
            _ => None,
        };
        let name = &name[..link.unwrap_or(name.len())];
        let name = if lister == Lister::GnuTar { unescape(name) } else { name.to_vec() };
        Some(Member { name, mode: Mode(mode), is_directory: *kind == b'd' })
    }

    /// Where it is unpacked, below `dest`. As for tar, a leading `./` counts as a name.
    pub fn relative(&self, strip: u32) -> Option<Vec<u8>> {
        let names = self.name.split_str("/").filter(|name| !name.is_empty());
        let names: Vec<&[u8]> = names.skip(strip as usize).filter(|name| *name != b".").collect();
        (!names.is_empty() && !names.contains(&&b".."[..])).then(|| names.join(&b'/'))
    }
}

/// Undoes GNU tar's `--quoting-style=escape`, which is C's.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return bytes,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', letter, rest @ ..] => {
                (b"abtnvfr".find_byte(*letter).map_or(*letter, |index| 7 + index as u8), rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
