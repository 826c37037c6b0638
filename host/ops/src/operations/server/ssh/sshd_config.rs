//! sshd's settings, as earlier steps leave them. What cannot be read has sshd's defaults.

use crate::HostPath;
use crate::model::{Account, Host, Stop};

const FOLDER: &str = "/etc/ssh";
const DEEPEST_INCLUDE: u32 = 3;

/// Each keyword in lower case with its words, in the order in which sshd reads them.
pub struct SshdConfig(Vec<(String, Vec<String>)>);

impl SshdConfig {
    pub fn read(host: &mut Host<'_>) -> Result<SshdConfig, Stop> {
        settings(host, &[HostPath::new(FOLDER).join("sshd_config")], 0).map(SshdConfig)
    }

    fn words<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a String> {
        self.0.iter().filter(move |(name, _)| name == keyword).flat_map(|(_, words)| words)
    }

    pub fn has_strict_modes(&self) -> bool {
        self.words("strictmodes").next().is_none_or(|word| !word.eq_ignore_ascii_case("no"))
    }

    /// Whether `AuthorizedKeysFile` names `path`, in any `Match` block.
    pub fn names(&self, path: &HostPath, account: &Account) -> bool {
        let uid = account.owner().word();
        self.words("authorizedkeysfile").any(|word| {
            let word =
                word.replace("%h", &account.home).replace("%u", &account.name).replace("%U", &uid);
            HostPath::new(word).components().eq(path.components())
        })
    }
}

fn settings(
    host: &mut Host<'_>,
    files: &[HostPath],
    depth: u32,
) -> Result<Vec<(String, Vec<String>)>, Stop> {
    let mut found = Vec::new();
    for (_, text) in host.paths().readable_texts(files)? {
        for line in text.lines() {
            let mut words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
            let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
            let words: Vec<String> = words.map(|word| word.trim_matches('"').to_owned()).collect();
            if keyword == "include" && depth < DEEPEST_INCLUDE {
                for pattern in &words {
                    let files = matching(host, pattern)?;
                    found.extend(settings(host, &files, depth + 1)?);
                }
            }
            found.push((keyword, words));
        }
    }
    Ok(found)
}

/// Of a path that may have a `*` in its last name.
fn matching(host: &mut Host<'_>, pattern: &str) -> Result<Vec<HostPath>, Stop> {
    let pattern =
        if pattern.starts_with('/') { pattern.to_owned() } else { format!("{FOLDER}/{pattern}") };
    let Some((start, end)) = pattern.split_once('*') else {
        return Ok(vec![HostPath::new(pattern)]);
    };
    let folder = HostPath::new(&pattern).parent();
    let mut paths = host.paths().entries_of(&[folder], |host, path| host.paths().children(path))?;
    paths.retain(|path| {
        path.bytes().starts_with(start.as_bytes()) && path.bytes().ends_with(end.as_bytes())
    });
    Ok(paths)
}
