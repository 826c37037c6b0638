//! apt's sources, in both of their formats, as the earlier steps will leave them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lists::SOURCES;
use super::paragraphs;
use crate::HostPath;
use crate::model::{Follow, Host, Kind, Place, Prefetch, Stop, Together};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// `deb` or `deb-src`.
    pub kind: String,
    /// By their names in the one-line format, with commas between values.
    pub options: BTreeMap<String, String>,
    pub uri: String,
    pub suite: String,
    pub components: Vec<String>,
}

impl Source {
    /// `deb [option=value] uri suite component…`. Anything else, a comment too, gives `None`.
    pub fn from_line(line: &str) -> Option<Source> {
        let line = line.split('#').next()?.trim();
        let (kind, rest) =
            line.split_once([' ', '\t']).filter(|(kind, _)| ["deb", "deb-src"].contains(kind))?;
        let (options, rest) = match rest.trim_start().strip_prefix('[') {
            Some(rest) => rest.split_once(']')?,
            None => ("", rest),
        };
        let option = |word: &str| {
            word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let options = options.split_whitespace().map(option).collect::<Option<_>>()?;
        // The label of a CD has spaces, and stands in brackets.
        let rest = rest.trim_start();
        let label = if rest.starts_with("cdrom:[") { rest.find(']')? } else { 0 };
        let (uri, rest) = rest.split_at(label + rest[label..].find([' ', '\t'])?);
        let mut words = rest.split_whitespace().map(str::to_owned);
        let (suite, components) = (words.next()?, words.collect::<Vec<_>>());
        // A suite that is a path has no components, and any other has some.
        let is_valid = uri.contains(':') && suite.ends_with('/') == components.is_empty();
        is_valid.then(|| Source { kind: kind.into(), options, uri: uri.into(), suite, components })
    }

    /// Whether both name one suite of one archive. apt wants those to agree on whom to trust.
    pub fn shares_suite(&self, other: &Source) -> bool {
        self.uri.trim_end_matches('/') == other.uri.trim_end_matches('/')
            && self.suite == other.suite
    }

    /// Whether this gives all that `other` does, whatever their options.
    pub fn covers(&self, other: &Source) -> bool {
        self.kind == other.kind
            && self.shares_suite(other)
            && other.components.iter().all(|component| self.components.contains(component))
    }
}

pub struct SourceFile {
    pub place: Place,
    pub bytes: Arc<[u8]>,
    /// It is a `.list` file, with an entry on each line.
    pub has_lines: bool,
    pub entries: Vec<Source>,
}

pub fn read_all(host: &mut Host<'_>) -> Result<Vec<SourceFile>, Stop> {
    let [main, folder] = SOURCES.map(HostPath::new);
    host.paths().prefetch(&main, Prefetch::Contents);
    let folder = host.paths().consult(&folder, Follow::Yes, Prefetch::Nothing)?;
    let mut paths = vec![main];
    if folder.kind() == Some(&Kind::Directory) {
        let is_source = |path: &HostPath| {
            [&b".list"[..], b".sources"].iter().any(|end| path.bytes().ends_with(end))
        };
        paths.extend(host.paths().children(&folder.path)?.into_iter().filter(is_source));
    }
    let files = paths.iter().map(|path| read(host, path)).together()?;
    Ok(files.into_iter().flatten().collect())
}

fn read(host: &mut Host<'_>, path: &HostPath) -> Result<Option<SourceFile>, Stop> {
    let place = host.paths().consult(path, Follow::Yes, Prefetch::Contents)?;
    let Some(Kind::File(_)) = place.kind() else { return Ok(None) };
    let (bytes, has_lines) = (host.paths().contents(&place)?, path.bytes().ends_with(b".list"));
    let text = String::from_utf8_lossy(&bytes);
    let entries = match has_lines {
        true => text.lines().filter_map(Source::from_line).collect(),
        false => paragraphs::entries(&text),
    };
    Ok(Some(SourceFile { place, bytes, has_lines, entries }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_formats_give_the_same_entries() {
        let text = "# note\nTypes: deb deb-src\nURIs: http://a/b\nSuites: one\nComponents: main\n \
            contrib\nArchitectures: amd64 i386\nX-Name: b\n\nTypes: deb\nURIs: http://c\nSuites: ./\nEnabled: no\n";
        let lines = ["deb", "deb-src"].map(|kind| {
            Source::from_line(&format!(
                "{kind}\t[ arch=amd64,i386 ] http://a/b one main contrib # x"
            ))
            .unwrap()
        });
        assert_eq!(paragraphs::entries(text), lines);
    }

    #[test]
    fn a_line_that_apt_would_refuse_is_no_entry() {
        for line in [
            "# deb http://a b c",
            "deb http://a b",
            "deb http://a ./ c",
            "deb [x http://a b c",
            "deb a b c",
            "deb",
        ] {
            assert_eq!(Source::from_line(line), None, "{line}");
        }
        assert_eq!(
            Source::from_line("deb cdrom:[Debian 12]/ b main").unwrap().uri,
            "cdrom:[Debian 12]/"
        );
    }
}
