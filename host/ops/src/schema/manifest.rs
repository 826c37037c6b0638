//! A folder or an archive of the project, as a list of what it holds.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use plan_core::{Diagnostic, Digest};
use serde::{Deserialize, Serialize};

/// Its postcard encoding is part of ids and of saved plans: only append to the enum.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// Sorted by path, so a folder comes before what is in it. Every folder is listed.
    pub entries: Vec<ManifestEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ManifestEntry {
    /// Relative, with `/` between names.
    pub path: Vec<u8>,
    pub kind: ManifestKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ManifestKind {
    Directory {
        mode: u32,
    },
    File {
        mode: u32,
        digest: Digest,
    },
    Link {
        target: Vec<u8>,
    },
    /// A folder that an archive has members in, but says nothing of.
    Implied,
    /// A file that deploys may not read. It is neither sent nor removed.
    Withheld,
}

/// Each takes a mode as `stat` or an archive gives it, and drops the bits for the type.
impl ManifestKind {
    pub fn directory(mode: u32) -> ManifestKind {
        ManifestKind::Directory { mode: mode & 0o7777 }
    }

    pub fn file(mode: u32, digest: Digest) -> ManifestKind {
        ManifestKind::File { mode: mode & 0o7777, digest }
    }
}

impl Manifest {
    pub fn encode(mut self) -> Vec<u8> {
        self.entries.sort_by(|a, b| a.path.cmp(&b.path));
        postcard::to_stdvec(&self).expect("a manifest is plain data")
    }

    pub fn decode(bytes: &[u8]) -> Result<Manifest, Diagnostic> {
        postcard::from_bytes(bytes)
            .map_err(|_| Diagnostic::new("the plan holds a damaged list of files"))
    }

    pub fn files(&self) -> impl Iterator<Item = Digest> {
        self.entries.iter().filter_map(|entry| match entry.kind {
            ManifestKind::File { digest, .. } => Some(digest),
            _ => None,
        })
    }
}

/// Globs as in a `.gitignore`: one with a `/` inside starts at the top, any other matches a name at
/// any depth, and one that ends in `/` matches folders only.
pub struct Excludes {
    patterns: Vec<String>,
    anything: GlobSet,
    folders: GlobSet,
}

impl Excludes {
    pub fn new(patterns: &[String]) -> Result<Excludes, Diagnostic> {
        for pattern in patterns {
            if pattern.trim_start_matches("./").trim_matches(['/', ' ', '\t', '\n']).is_empty() {
                return Err(Diagnostic::new(format!(
                    "`exclude` has {pattern:?}, which names nothing"
                ))
                .hint("is a value empty?"));
            } else if pattern.starts_with('!') {
                return Err(Diagnostic::new(format!(
                    "`exclude` cannot take back a match: `{pattern}`"
                ))
                .hint(r"for a name that starts with `!`, write `\!`"));
            }
        }
        Excludes::build(patterns, false)
    }

    pub(crate) fn build(patterns: &[String], any_case: bool) -> Result<Excludes, Diagnostic> {
        let invalid =
            |error: globset::Error| Diagnostic::new(format!("`exclude` is not valid: {error}"));
        let (mut anything, mut folders) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for pattern in patterns {
            let body = pattern.trim_end_matches('/');
            let rooted = match body.contains('/') {
                true => body.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{body}"),
            };
            let glob = GlobBuilder::new(&rooted)
                .literal_separator(true)
                .case_insensitive(any_case)
                .build()
                .map_err(invalid)?;
            if pattern.ends_with('/') { &mut folders } else { &mut anything }.add(glob);
        }
        let (anything, folders) =
            (anything.build().map_err(invalid)?, folders.build().map_err(invalid)?);
        Ok(Excludes { patterns: patterns.to_vec(), anything, folders })
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn matches(&self, relative: &[u8], is_folder: bool) -> bool {
        let path = globset::Candidate::from_bytes(relative);
        self.anything.is_match_candidate(&path)
            || is_folder && self.folders.is_match_candidate(&path)
    }
}
