//! Requirements, as far as the controller needs to read them. The host's Python judges them.

use plan_core::{Diagnostic, text};

use crate::HostPath;
use crate::model::{Follow, Host, Stop, Want};

const MOST_FILES: usize = 100;

/// The normalised name that a requirement starts with, and the rest of it.
pub fn split(requirement: &str) -> Result<(String, &str), Diagnostic> {
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, rest) = requirement.split_at(end.unwrap_or(requirement.len()));
    let rest = rest.trim_start();
    let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && ![".whl", ".tar.gz", ".zip"].iter().any(|end| name.ends_with(end));
    if !is_name
        || !(rest.is_empty() || rest.starts_with(['[', '(', '<', '>', '=', '!', '~', ';', '@']))
    {
        return Err(Diagnostic::new(format!("`{}` does not start with a package's name", text::shorten(requirement, 200)))
            .hint("write a URL or a path as `name @ URL`, so that the plan can tell whether it is installed"));
    }
    let parts: Vec<&str> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    Ok((parts.join("-").to_lowercase(), rest))
}

/// The requirements of a file and of those that it includes, as the earlier steps will leave them.
pub fn read(host: &mut Host<'_>, path: &HostPath) -> Result<Vec<String>, Stop> {
    let (mut queue, mut seen, mut all) = (vec![host.absolute(path)?], Vec::new(), Vec::new());
    while let Some(path) = queue.pop() {
        let place = host.locate(&path, Follow::Yes, Want::Contents)?;
        if seen.contains(&place.path) {
            continue;
        }
        if seen.len() == MOST_FILES {
            return Err(Stop::error(format!(
                "the requirements include more than {MOST_FILES} files"
            )));
        }
        let bytes = host.contents(&place)?;
        let (requirements, includes) =
            parse(&String::from_utf8_lossy(&bytes)).map_err(|error| error.context(&path))?;
        all.extend(requirements);
        for name in includes {
            queue.push(if name.starts_with('/') {
                HostPath::new(name)
            } else {
                path.parent().join(name)
            });
        }
        seen.push(place.path);
    }
    Ok(all)
}

/// Gives the requirements, and the files that `-r` names.
fn parse(file: &str) -> Result<(Vec<String>, Vec<String>), Diagnostic> {
    let (mut requirements, mut includes) = (Vec::new(), Vec::new());
    let file = file
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace("\\\n", "")
        .replace('\t', " ");
    for line in file.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        let line = line.split(" #").next().unwrap_or_default().trim_end();
        let is_editable = line.starts_with("-e") || line.starts_with("--editable");
        if let Some(name) = line.strip_prefix("--requirement").or(line.strip_prefix("-r")) {
            includes.push(name.trim_start_matches([' ', '=']).to_owned());
        } else if is_editable || !line.is_empty() && !line.starts_with('-') {
            // What follows is an option of the line, such as --hash.
            let requirement = line.split(" --").next().unwrap_or_default().trim_end();
            split(requirement)?;
            requirements.push(requirement.to_owned());
        }
    }
    Ok((requirements, includes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_and_comments_are_left_out() {
        let file = "# a\r\n--no-index\r\n-r base.txt\r\nA_b==1 \\\r\n  --hash=sha256:0 # c\r\nc[x] ; os_name == 'posix'\r\n";
        let (requirements, includes) = parse(file).unwrap();
        assert_eq!(requirements, ["A_b==1", "c[x] ; os_name == 'posix'"]);
        assert_eq!(includes, ["base.txt"]);
        assert_eq!(split(&requirements[0]).unwrap(), ("a-b".to_owned(), "==1"));
    }

    #[test]
    fn a_line_without_a_name_is_refused() {
        for line in
            ["-e .", "./a", "git+https://a/b", "https://a/b.whl", "a-1-py3-none-any.whl", "a b"]
        {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
