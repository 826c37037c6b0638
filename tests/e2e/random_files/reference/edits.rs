use crate::random_files::action::{Action, block_content};

pub fn edit(old: &[u8], action: &Action) -> Vec<u8> {
    let text = edit_text(old.iter().map(|&byte| char::from(byte)).collect(), action);
    text.chars().map(|c| c as u8).collect()
}

fn edit_text(old: String, action: &Action) -> String {
    let terminated =
        if old.is_empty() || old.ends_with('\n') { old.clone() } else { format!("{old}\n") };
    match *action {
        Action::Line { line, present: true } if old.lines().any(|own| own == line) => old,
        Action::Line { line, present: true } => format!("{terminated}{line}\n"),
        Action::Line { line, .. } => {
            old.split_inclusive('\n').filter(|own| own.trim_end() != line).collect()
        }
        Action::Replace { find, with } => old.replace(find, with),
        Action::Block { name, present } => {
            let (begin, end) = (format!("# BEGIN {name}\n"), format!("# END {name}\n"));
            let whole = format!("{begin}{}\n{end}", block_content(name));
            let block = if present { whole.as_str() } else { "" };
            match old.split_once(&begin) {
                Some((before, rest)) => {
                    format!("{before}{block}{}", rest.split_once(&end).unwrap().1)
                }
                None if present => terminated + block,
                None => old,
            }
        }
        _ => unreachable!(),
    }
}
