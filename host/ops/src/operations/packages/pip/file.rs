//! Requirements files.

use plan_core::Diagnostic;

use super::requirement::Requirement;
use crate::HostPath;
use crate::model::{Follow, Host, Prefetch, Stop};

const MOST_FILES: usize = 100;

/// What a file holds, with those that it includes.
#[derive(Debug, Default)]
pub struct Contents {
    pub requirements: Vec<Requirement>,
    /// From the files that `-c` names. They bind a package only if something else asks for it.
    pub constraints: Vec<Requirement>,
    /// The lines that set an option for all, such as `--index-url`.
    pub options: Vec<String>,
}

/// Another file that a file names, and whether it is one of constraints.
type Include = (HostPath, bool);

/// As the earlier steps will leave the files.
pub fn read(host: &mut Host<'_>, path: &HostPath) -> Result<Contents, Stop> {
    let mut queue = vec![(host.paths().absolute(path)?, false)];
    let (mut seen, mut all) = (Vec::new(), Contents::default());
    while let Some((path, is_constraints)) = queue.pop() {
        let place = host.paths().consult(&path, Follow::Yes, Prefetch::Contents)?;
        if seen.contains(&(place.path.clone(), is_constraints)) {
            continue;
        }
        if seen.len() == MOST_FILES {
            return Err(Stop::error(format!(
                "the requirements include more than {MOST_FILES} files"
            )));
        }
        let text = decode(&host.paths().contents(&place)?);
        let includes = all.add(&text, &path.parent(), is_constraints);
        queue.extend(includes.map_err(|error| error.context(&path))?);
        seen.push((place.path, is_constraints));
    }
    Ok(all)
}

/// `pip freeze >FILE` writes UTF-16 in Windows PowerShell, and pip reads that.
fn decode(bytes: &[u8]) -> String {
    let Some(rest) = bytes.strip_prefix(b"\xff\xfe") else {
        return String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
    };
    let units = rest.chunks_exact(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]));
    String::from_utf16_lossy(&units.collect::<Vec<_>>())
}

/// The value of the option that `line` starts with, if it has one of these spellings.
fn value<'a>(line: &'a str, short: &str, long: &str) -> Option<&'a str> {
    let rest = line.strip_prefix(long).or(line.strip_prefix(short))?;
    Some(rest.trim_start_matches([' ', '=']).trim_matches(['"', '\'']))
}

impl Contents {
    fn add(
        &mut self,
        text: &str,
        folder: &HostPath,
        is_constraints: bool,
    ) -> Result<Vec<Include>, Diagnostic> {
        let beside = |name: &str| match name.starts_with('/') {
            true => HostPath::new(name),
            false => folder.join(name),
        };
        let mut includes = Vec::new();
        let text = text.replace("\r\n", "\n").replace('\t', " ");
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let text = lines.flat_map(|line| [line, "\n"]).collect::<String>().replace("\\\n", "");
        for line in text.lines() {
            let line = line.split(" #").next().unwrap_or_default().trim();
            // What follows is an option of the line, such as --hash.
            let start = line.split(" --").next().unwrap_or_default().trim_end();
            let editable = value(start, "-e", "--editable");
            if let Some(name) = value(line, "-r", "--requirement") {
                includes.push((beside(name), false));
            } else if let Some(name) = value(line, "-c", "--constraint") {
                // Only pip can read those of a URL or a variable.
                let is_path = !name.contains("://") && !name.contains("${");
                includes.extend(is_path.then(|| (beside(name), true)));
            } else if editable.is_some() || !line.is_empty() && !line.starts_with('-') {
                let parsed = Requirement::parse(editable.unwrap_or(start), editable.is_some())?;
                let list =
                    if is_constraints { &mut self.constraints } else { &mut self.requirements };
                list.push(Requirement { line: Some(line.to_owned()), ..parsed });
            } else if !line.is_empty() {
                // pip looks for a relative folder beside the file first.
                let links = value(line, "-f", "--find-links").filter(|to| !to.contains([':', '$']));
                self.options.extend(links.map(|to| format!("-f {}", beside(to).quoted())));
                self.options.push(line.to_owned());
            }
        }
        Ok(includes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_and_comments_are_told_from_requirements() {
        let file = "# a \\\r\n--no-index\r\n-r base.txt\r\n-c /pins.txt\nA_b==1 \\\r\n  --hash=sha256:0 # c\r\n\
            c[x] ; os_name == 'posix'\r\n--editable=./d\n";
        let utf16 = "\u{feff}".encode_utf16().chain(file.encode_utf16());
        let text = decode(&utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        let mut all = Contents::default();
        let includes = all.add(&text, &HostPath::new("/srv"), false).unwrap();
        let described: Vec<String> = all.requirements.iter().map(Requirement::describe).collect();
        assert_eq!(described, ["A_b==1", "c[x] ; os_name == 'posix'", "-e ./d"]);
        assert_eq!(all.options, ["--no-index"]);
        let paths = ["/srv/base.txt", "/pins.txt"].map(HostPath::new);
        assert_eq!(includes, paths.into_iter().zip([false, true]).collect::<Vec<_>>());
    }
}
