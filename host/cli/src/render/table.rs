//! Columns that line up, with free lines between the rows.

use plan_core::text::{self, printable};
use unicode_width::UnicodeWidthStr;

use super::{BOLD, paint};

const GAP: usize = 3;
/// One long cell does not push every row's columns out with it.
const WIDEST_COLUMN: usize = 72;

enum Line {
    Cells(Vec<String>),
    Free(String),
}

pub struct Table {
    lines: Vec<Line>,
    /// It is shown only if a row follows it.
    heading: Option<String>,
}

impl Table {
    pub fn new(header: &[&str]) -> Table {
        Table {
            lines: vec![Line::Cells(header.iter().map(|&title| title.to_owned()).collect())],
            heading: None,
        }
    }

    pub fn heading(&mut self, name: &str) {
        self.heading = Some(paint(BOLD, &format!("== {} ==", printable(name))));
    }

    /// The cells must be printable already, as must a free line.
    pub fn row(&mut self, cells: Vec<String>) {
        self.lines.extend(self.heading.take().map(Line::Free));
        self.lines.push(Line::Cells(cells));
    }

    pub fn line(&mut self, line: String) {
        self.lines.push(Line::Free(line));
    }

    pub fn has_rows(&self) -> bool {
        self.lines.len() > 1
    }

    pub fn render(self) -> String {
        let mut widths: Vec<usize> = Vec::new();
        for line in &self.lines {
            let Line::Cells(cells) = line else { continue };
            widths.resize(cells.len(), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.width().min(WIDEST_COLUMN).max(*width);
            }
        }
        let padded = |cells: &[String]| {
            let pad = |(cell, width): (&String, &usize)| {
                format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()) + GAP))
            };
            cells.iter().zip(&widths).map(pad).collect::<String>().trim_end().to_owned()
        };
        let line = |(index, line): (usize, Line)| match line {
            Line::Cells(cells) if index == 0 => paint(BOLD, &padded(&cells)) + "\n",
            Line::Cells(cells) => padded(&cells) + "\n",
            Line::Free(line) => line + "\n",
        };
        self.lines.into_iter().enumerate().map(line).collect()
    }
}

pub fn label(label: &str) -> String {
    printable(&text::shorten(label, 200)).into_owned()
}

/// Such as "2 (web-1, web-2)", "40 (all)" or "-".
pub fn host_cell(names: &[&str], of: usize, verbose: bool) -> String {
    match names.len() {
        0 => "-".to_owned(),
        count if count == of && count > 3 && !verbose => format!("{count} (all)"),
        count => format!("{count} ({})", host_list(names, verbose)),
    }
}

pub fn host_list(names: &[&str], verbose: bool) -> String {
    let limit = if verbose || names.len() <= 3 { usize::MAX } else { 2 };
    printable(&text::list(names, limit)).into_owned()
}
