//! Columns that line up, with free lines between the rows.

use std::borrow::Cow;

use plan_core::text::{self, printable};
use textwrap::{Options, WordSplitter};
use unicode_width::UnicodeWidthStr;

use super::{BOLD, paint};
use crate::terminal;

const GAP: usize = 3;
/// One long cell does not push every row's columns out with it.
const WIDEST_COLUMN: usize = 72;
const NARROWEST_COLUMN: usize = 6;

enum Line {
    Cells(Vec<String>),
    Free(String),
}

pub struct Table {
    lines: Vec<Line>,
    /// It is shown only if a row follows it.
    heading: Option<String>,
    may_drop_names: bool,
}

impl Table {
    pub fn new(header: &[&str]) -> Table {
        Table {
            lines: vec![Line::Cells(header.iter().map(|&title| title.to_owned()).collect())],
            heading: None,
            may_drop_names: false,
        }
    }

    /// Its later columns hold [`host_cell`]s, which shrink to their counts where room is short.
    pub fn of_hosts(header: &[&str], verbose: bool) -> Table {
        Table { may_drop_names: !verbose, ..Table::new(header) }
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

    /// On a terminal it fits the width. In a pipe nothing is wrapped or left out.
    pub fn render(mut self) -> String {
        let Some(room) = terminal::width() else { return self.lay_out(&self.widths(), false) };
        let fits =
            |widths: &[usize]| widths.iter().map(|width| width + GAP).sum::<usize>() <= room + GAP;
        // Hosts' names go before labels are wrapped, a column at a time from the last.
        for column in (1..self.widths().len()).rev().filter(|_| self.may_drop_names) {
            let mut widths = self.widths();
            widths[0] = widths[0].min(room / 2);
            if fits(&widths) {
                break;
            }
            for line in &mut self.lines {
                let Line::Cells(cells) = line else { continue };
                let cell = &mut cells[column];
                cell.truncate(
                    cell.find(" (").filter(|_| !cell.ends_with(" (all)")).unwrap_or(cell.len()),
                );
            }
        }
        let mut widths = self.widths();
        while !fits(&widths) {
            let Some(widest) = widths.iter_mut().max().filter(|width| **width > NARROWEST_COLUMN)
            else {
                break;
            };
            *widest -= 1;
        }
        self.lay_out(&widths, true)
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths: Vec<usize> = Vec::new();
        for line in &self.lines {
            let Line::Cells(cells) = line else { continue };
            widths.resize(cells.len(), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.width().min(WIDEST_COLUMN).max(*width);
            }
        }
        widths
    }

    fn lay_out(&self, widths: &[usize], wraps: bool) -> String {
        let mut text = String::new();
        for (index, line) in self.lines.iter().enumerate() {
            let cells = match line {
                Line::Cells(cells) => cells,
                Line::Free(line) => {
                    text.extend([line, "\n"]);
                    continue;
                }
            };
            let wrapped: Vec<Vec<Cow<'_, str>>> = (cells.iter().zip(widths))
                .map(|(cell, width)| match wraps {
                    true => textwrap::wrap(
                        cell,
                        Options::new(*width)
                            .subsequent_indent(" ")
                            .word_splitter(WordSplitter::NoHyphenation),
                    ),
                    false => vec![cell.into()],
                })
                .collect();
            for part in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
                let pad = |(parts, width): (&Vec<Cow<'_, str>>, &usize)| {
                    let cell = parts.get(part).map_or("", |cell| cell);
                    format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()) + GAP))
                };
                let line = wrapped.iter().zip(widths).map(pad).collect::<String>();
                text += &if index == 0 {
                    paint(BOLD, line.trim_end())
                } else {
                    line.trim_end().to_owned()
                };
                text.push('\n');
            }
        }
        text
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
