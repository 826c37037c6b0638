//! Paths as Python's `os.path` has them. Nothing here looks at a file.

use minijinja::{Error, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::secrets::known_text;

pub const FILTERS: &[Definition] = &[
    ("basename", "", |call| Ok(call.text()?.rsplit('/').next().unwrap_or_default().into())),
    ("dirname", "", dirname),
    ("normpath", "", normalise),
    ("path_join", "", join),
    ("relpath", "start", relative),
    ("splitext", "", split_extension),
];

fn dirname(call: &Call) -> Outcome {
    let path = call.text()?;
    let folder = path.trim_end_matches(|c| c != '/');
    Ok(Some(folder.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(folder).into())
}

fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let goes_up =
            part == ".." && (parts.pop_if(|last| *last != "..").is_some() || path.starts_with('/'));
        parts.extend((!goes_up).then_some(part));
    }
    parts
}

fn or_here(path: String) -> Value {
    if path.is_empty() { ".".into() } else { path.into() }
}

fn normalise(call: &Call) -> Outcome {
    let path = call.text()?;
    // POSIX lets exactly two slashes mean something else.
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    Ok(or_here(root.to_owned() + &parts(&path).join("/")))
}

fn join(call: &Call) -> Outcome {
    if call.input.as_str().is_some() {
        return Ok(call.input.clone());
    }
    let append = |path: String, part: &Value| {
        Ok::<_, Error>(match known_text(call.state, part)? {
            part if part.starts_with('/') || path.is_empty() => part,
            part if path.ends_with('/') => path + &part,
            part => path + "/" + &part,
        })
    };
    call.items()?.iter().try_fold(String::new(), append).map(Value::from)
}

fn relative(call: &Call) -> Outcome {
    let (path, start) = (call.text()?, call.word_or("start", ".")?);
    let (to, from) = (parts(&path), parts(&start));
    let shared = to.iter().zip(&from).take_while(|(a, b)| a == b).count();
    if path.starts_with('/') != start.starts_with('/') || from[shared..].contains(&"..") {
        return Err(call.error("does not know the current directory: give two absolute paths"));
    }
    Ok(or_here([&vec![".."; from.len() - shared], &to[shared..]].concat().join("/")))
}

fn split_extension(call: &Call) -> Outcome {
    let path = call.text()?;
    let name = path.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
    let (stem, extension) =
        path.split_at(path.len() - name.rfind('.').map_or(0, |at| name.len() - at));
    Ok(Value::from_iter([stem, extension]))
}
