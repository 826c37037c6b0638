//! An archive on a host, read there as one stream of bytes in which each file has its place.

use std::fmt::Write;

use plan_core::Digest;
use plan_core::shell::without_comments;

use super::paths::sha256;
use crate::archive::{Extent, Member, Stream};
use crate::probe::CONFIDENTIAL;

/// From this many members on, starting perl costs less than a process or two for each.
const MANY_MEMBERS: usize = 8;
/// From this size on, it pays to start OpenSSL.
const LARGE_MEMBER: u64 = 1 << 20;

impl Member {
    /// The word for its content, in a script that `unpack.rs` surrounds.
    pub fn staged(&self) -> String {
        format!("\"$members\"/{}", self.digest)
    }
}

/// What becomes of each member that is cut out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sink {
    /// A line that starts with its SHA-256.
    Hash,
    /// A line with the four bytes of its CRC-32 in hex, lowest first.
    Crc,
    Print,
    /// A file in the working folder.
    Save,
}

impl Sink {
    fn word(self) -> &'static str {
        ["hash", "crc", "print", "save"][self as usize]
    }
}

impl Stream {
    /// What a script about the archive prints where a tool fails.
    pub const FAILED: &str = "failed";

    /// The start of every script about it.
    pub fn prelude(&self) -> String {
        let mark = if self.is_private { CONFIDENTIAL } else { "" };
        let functions = without_comments(include_str!("open.sh"));
        format!("{mark}archive={}\n{functions}\n", self.archive.quoted())
    }

    /// The name and the text of the probe that runs [`Stream::cut`].
    pub fn probe(&self, sink: Sink, extents: impl Iterator<Item = Extent>) -> (String, String) {
        let extents: Vec<_> = extents.map(|extent| (extent, None)).collect();
        let places: String =
            extents.iter().map(|(it, _)| format!(" {}+{}", it.offset, it.length)).collect();
        let name = format!("archive.{} {}{places}", sink.word(), self.archive.quoted());
        (name, self.cut(sink, &extents))
    }

    /// Shell text that gives `sink` the extents, which are in order. Only [`Sink::Save`] uses their
    /// names. [`Sink::Hash`] reads on to the end, where a checksum is, and prints how far that was.
    pub fn cut(&self, sink: Sink, extents: &[(Extent, Option<Digest>)]) -> String {
        let (mut lines, mut end) = (String::new(), 0);
        for (Extent { offset, length, is_sparse }, name) in extents {
            let name = name.map(|name| name.to_string()).unwrap_or_default();
            let _ = writeln!(lines, "{} {length} {} {name}", offset - end, u8::from(*is_sparse));
            end = offset + length;
        }
        let (stream, rest) = match sink {
            Sink::Hash => {
                (format!("{} || echo {} >&5", self.command, Stream::FAILED), "; wc -c <&3")
            }
            _ => (self.command.to_owned(), ""),
        };
        let word = sink.word();
        let suits_perl = extents.len() >= MANY_MEMBERS
            && sink != Sink::Crc
            && !extents.iter().any(|(extent, _)| extent.is_sparse);
        let choice = if suits_perl { "; ! tool_exists perl || cutter=cut_with_perl" } else { "" };
        format!(
            r#"{}{}
hash_member() {{ if [ "$1" -lt {LARGE_MEMBER} ]; then tool_sum sha256; else {}; fi; }}
cutter=cut_with_dd{choice}
{{ {{ {stream}; }} | {{ printf %s '{lines}' | $cutter {word}{rest}; }} 3<&0; }} 5>&1
"#,
            self.prelude(),
            without_comments(include_str!("cut.sh")),
            sha256(""),
        )
    }
}
