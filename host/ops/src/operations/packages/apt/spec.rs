//! How a deploy names a Debian package.

use plan_core::Diagnostic;

use crate::schema::Name;

pub struct Spec<'a> {
    /// As it was given, for apt.
    pub text: &'a str,
    /// With its `:architecture`, if it has one.
    pub name: &'a str,
    pub version: Option<&'a str>,
}

impl<'a> Spec<'a> {
    /// Refuses what apt would read as a pattern, a file or a removal.
    pub fn parse(Name(text): &'a Name) -> Result<Spec<'a>, Diagnostic> {
        let (name, rest) = text.split_at(text.find(['=', '/']).unwrap_or(text.len()));
        let is_word = |word: &str, others: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && !word.ends_with('-')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
        };
        let version = rest.strip_prefix('=');
        let is_valid = name.splitn(2, ':').all(|part| is_word(part, "+.-"))
            && !name.contains(|c: char| c.is_ascii_uppercase())
            && match version {
                Some(version) => {
                    let stem = version.strip_suffix('*').map(|stem| stem.trim_end_matches('-'));
                    is_word(stem.unwrap_or(version), "+.-~:")
                }
                None => rest.is_empty() || is_word(&rest[1..], ".-"),
            };
        if !is_valid {
            return Err(Diagnostic::new(format!("`{text}` does not name a package")).hint(
                "write one in each item, in lower case: `name`, `name=version` or `name/release`",
            ));
        }
        Ok(Spec { text, name, version })
    }

    pub fn accepts(&self, installed: &str) -> bool {
        self.version.is_none_or(|version| match version.strip_suffix('*') {
            Some(start) => installed.starts_with(start),
            None => installed == version,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_names_one_package_is_taken() {
        let is_taken = |text: &str| Spec::parse(&Name(text.to_owned())).is_ok();
        for good in ["g++", "libc6:i386", "a=1:2.3~rc1-4+b1", "a=1.2-*", "a/bookworm-backports"] {
            assert!(is_taken(good), "{good}");
        }
        for bad in ["sudo-", "a b", "lib*", "?essential", "./a.deb", "a=", "a=1-", "a/", "a:", "A"]
        {
            assert!(!is_taken(bad), "{bad}");
        }
    }
}
