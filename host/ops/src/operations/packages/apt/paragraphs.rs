//! The format of `.sources` files, deb822.

use std::collections::BTreeMap;

use super::sources::Source;

const NO: [&str; 6] = ["no", "false", "0", "off", "without", "disable"];

/// The entries of a `.sources` file. A paragraph stands for each type, URI and suite that it has.
pub fn entries(text: &str) -> Vec<Source> {
    let mut paragraphs = vec![Vec::<(String, String)>::new()];
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let Some(fields) = paragraphs.last_mut() else { continue };
        if line.trim().is_empty() {
            paragraphs.push(Vec::new());
        } else if let Some((_, value)) = fields.last_mut().filter(|_| line.starts_with([' ', '\t']))
        {
            *value += line;
        } else if let Some((name, value)) = line.split_once(':') {
            fields.push((name.to_lowercase(), value.to_owned()));
        }
    }
    let mut entries = Vec::new();
    for fields in paragraphs {
        let mut fields: BTreeMap<String, String> = fields.into_iter().collect();
        let mut take = |name: &str| -> Vec<String> {
            fields.remove(name).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
        };
        let [kinds, uris, suites, components, enabled] =
            ["types", "uris", "suites", "components", "enabled"].map(&mut take);
        if enabled.first().is_some_and(|word| NO.contains(&&*word.to_lowercase())) {
            continue;
        }
        let options: BTreeMap<String, String> = fields.iter().filter_map(short_option).collect();
        for (kind, uri) in kinds.iter().flat_map(|kind| uris.iter().map(move |uri| (kind, uri))) {
            entries.extend(suites.iter().map(|suite| Source {
                kind: kind.clone(),
                options: options.clone(),
                uri: uri.clone(),
                suite: suite.clone(),
                components: components.clone(),
            }));
        }
    }
    entries
}

fn short_option((name, value): (&String, &String)) -> Option<(String, String)> {
    let (name, sign) = [("-add", "+"), ("-remove", "-")]
        .into_iter()
        .find_map(|(suffix, sign)| Some((name.strip_suffix(suffix)?, sign)))
        .unwrap_or((name, ""));
    let name = match name {
        "architectures" => "arch",
        "languages" => "lang",
        "targets" => "target",
        name if name.starts_with("x-") => return None,
        name => name,
    };
    let value = match value.contains("-----BEGIN") {
        true => "inline".to_owned(),
        false => value.split_whitespace().collect::<Vec<_>>().join(","),
    };
    // `apt modernize-sources` leaves `Signed-By` empty where it finds no key.
    (!value.is_empty()).then(|| (format!("{name}{sign}"), value))
}

/// `text` without the entries that `unwanted` covers. `None` if a paragraph would have to be split.
pub fn without(text: &str, unwanted: &Source) -> Option<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut rest = String::new();
    for paragraph in lines.split_inclusive(|line| line.trim().is_empty()).map(<[&str]>::concat) {
        let (going, staying): (Vec<Source>, Vec<Source>) =
            entries(&paragraph).into_iter().partition(|entry| unwanted.covers(entry));
        match going.first() {
            None => rest += &paragraph,
            Some(_) if staying.is_empty() => {}
            Some(Source { kind, uri, suite, .. }) => {
                let edits = [("types", kind), ("uris", uri), ("suites", suite)];
                let mut edited =
                    edits.iter().map(|(field, word)| without_word(&paragraph, field, word));
                rest += &edited.find(|edited| entries(edited) == staying)?;
            }
        }
    }
    Some(rest)
}

fn without_word(paragraph: &str, field: &str, word: &str) -> String {
    let (mut edited, mut is_inside) = (String::new(), false);
    for line in paragraph.split_inclusive('\n') {
        let (mut start, mut value) = ("", line);
        if let Some(colon) = line.find(':').filter(|_| !line.starts_with([' ', '\t', '#'])) {
            is_inside = line[..colon].eq_ignore_ascii_case(field);
            (start, value) = line.split_at(colon + 1);
        }
        if !is_inside || line.starts_with('#') || value.split_whitespace().all(|it| it != word) {
            edited += line;
            continue;
        }
        let others: String =
            value.split_whitespace().filter(|it| *it != word).flat_map(|it| [" ", it]).collect();
        if !start.is_empty() || !others.is_empty() {
            edited += &format!("{start}{others}\n");
        }
    }
    edited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_goes_with_its_paragraph_or_as_one_word() {
        let rest = |text: &str| without(text, &Source::from_line("deb http://a one main").unwrap());
        let paragraph = |types: &str, suites: &str| {
            format!(
                "# note\nTypes: {types}\nURIs: http://a/\nSuites: {suites}\nComponents: main\n\n"
            )
        };
        let other = paragraph("deb", "two");
        assert_eq!(rest(&(paragraph("deb", "one") + &other)), Some(other.clone()));
        assert_eq!(rest(&paragraph("deb", "two\n one")), Some(other));
        assert_eq!(rest(&paragraph("deb deb-src", "one")), Some(paragraph("deb-src", "one")));
        assert_eq!(rest(&paragraph("deb deb-src", "one two")), None);
    }
}
