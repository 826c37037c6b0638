//! What to show, and in which format.

use clap::{Arg, Args, ValueEnum};

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Show how files would change
    #[arg(long, switch())]
    pub diff: bool,
    /// As --diff, with the files that others may not read
    #[arg(long)]
    pub diff_private: bool,
    /// Show the rows that change nothing too
    #[arg(long, switch())]
    pub show_unchanged: bool,
    /// How to print it. markdown and html come with diffs
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// As --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Show every host, reason and argument, the deploy's debug lines, and commands' output as they run
    #[arg(short, long, switch())]
    pub verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Markdown,
    Html,
}

impl Output {
    pub fn format(self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    pub fn shows_diffs(self) -> bool {
        self.diff || self.diff_private || matches!(self.format, Format::Markdown | Format::Html)
    }
}

pub trait Switch {
    /// It also takes `=false`, to override `[defaults]`.
    fn switch(self) -> Arg;
}

impl Switch for Arg {
    fn switch(self) -> Arg {
        let arg = self.num_args(0..=1).require_equals(true).default_missing_value("true");
        arg.value_name("BOOL").hide_possible_values(true).hide_default_value(true)
    }
}
