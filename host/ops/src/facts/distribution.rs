use crate::model::{Fact, Host, Stop};

fields! {
    /// The distribution and its release, from `os-release`, or null if the host has no such file.
    pub struct LinuxDistribution {}
}

fields! {
    /// A release of a Linux distribution.
    pub struct Distribution {
        /// In lower case, such as `debian`, `ubuntu`, `rocky` or `alpine`.
        id: String,
        /// The ids of those that it derives from, nearest first.
        id_like: Vec<String>,
        /// For people, such as `Debian GNU/Linux`.
        name: String,
        /// Such as `12` or `24.04`. A rolling release has none.
        version: Option<String>,
        /// The first number of `version`.
        major: Option<i64>,
        /// The second number of `version`.
        minor: Option<i64>,
        /// Such as `bookworm`.
        codename: Option<String>,
    }
}

impl Fact for LinuxDistribution {
    type Output = Option<Distribution>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<Distribution>, Stop> {
        if host.backend().features().drives {
            return Ok(None);
        }
        let (own, shipped) = (
            host.paths().contents_if_any("/etc/os-release"),
            host.paths().contents_if_any("/usr/lib/os-release"),
        );
        let bytes = own?.map_or(shipped, |own| Ok(Some(own)))?;
        Ok(bytes.map(|bytes| parse(&String::from_utf8_lossy(&bytes))))
    }
}

fn parse(text: &str) -> Distribution {
    let get = |key: &str| {
        let pairs = text.lines().filter_map(|line| line.trim().split_once('='));
        Some(unquote(pairs.rev().find(|(name, _)| *name == key)?.1))
            .filter(|value| !value.is_empty())
    };
    let version = get("VERSION_ID");
    let number = |index: usize| version.as_ref()?.split(['.', '_']).nth(index)?.parse().ok();
    Distribution {
        id: get("ID").unwrap_or("linux".to_owned()),
        id_like: get("ID_LIKE").unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        name: get("NAME").unwrap_or("Linux".to_owned()),
        major: number(0),
        minor: number(1),
        version,
        codename: get("VERSION_CODENAME"),
    }
}

/// A value is quoted as for a shell, but nothing in it is expanded.
fn unquote(value: &str) -> String {
    let inside = |mark: char| value.strip_prefix(mark)?.strip_suffix(mark);
    if let Some(literal) = inside('\'') {
        return literal.to_owned();
    }
    let mut rest = inside('"').unwrap_or(value).chars();
    std::iter::from_fn(|| rest.next().and_then(|c| if c == '\\' { rest.next() } else { Some(c) }))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn quotes_and_versions_of_every_style_are_read() {
        let found =
            parse("NAME=\"A \\\"B\\\"\"\nID='rocky'\nID_LIKE=\"rhel fedora\"\nVERSION_ID=24.04\n");
        assert_eq!((found.name.as_str(), found.id.as_str()), ("A \"B\"", "rocky"));
        assert_eq!(found.id_like, ["rhel", "fedora"]);
        assert_eq!((found.major, found.minor), (Some(24), Some(4)));
        assert_eq!(parse("ID=arch\n#VERSION_ID=1\n").version, None);
    }
}
