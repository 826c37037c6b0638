//! What can be told of a guard from its text: the programs that it calls, and the words that it gives them.

/// They read no file but those that their arguments name.
const PLAIN_PROGRAMS: &[&str] = &[
    ":", "[", "cat", "cmp", "cut", "diff", "echo", "egrep", "exit", "false", "fgrep", "grep",
    "head", "ls", "md5sum", "printf", "readlink", "sort", "stat", "tail", "test", "tr", "true",
    "uname", "wc",
];

/// They look for a program, and rightly fail if there is none.
const LOOKUPS: &[&str] = &["command", "hash", "type", "which"];

/// A command follows each.
const KEYWORDS: &[&str] = &["!", "{", "do", "elif", "else", "if", "then", "until", "while"];

#[derive(Default)]
pub struct Outline {
    /// Each command's words, without their quotes.
    commands: Vec<Vec<String>>,
    /// Some word is made only as it runs.
    expands: bool,
    /// It has `||`, so it provides for a command that fails.
    pub has_fallback: bool,
}

impl Outline {
    pub fn of(guard: &str) -> Outline {
        let mut outline = Outline { commands: vec![Vec::new()], ..Outline::default() };
        let (mut word, mut quote, mut rest) = (String::new(), None, guard.chars().peekable());
        while let Some(c) = rest.next() {
            match (quote, c) {
                (Some(open), _) if open == c => quote = None,
                (Some('\''), _) => word.push(c),
                (_, '\\') => word.extend(rest.next().filter(|&next| next != '\n')),
                (_, '$' | '`') => {
                    outline.expands = true;
                    word.push(c);
                }
                (Some(_), _) => word.push(c),
                (None, '\'' | '"') => quote = Some(c),
                (None, '<' | '>') => {
                    rest.next_if_eq(&'&');
                    outline.end_word(&mut word);
                }
                (None, ';' | '|' | '&' | '(' | ')' | '\n') => {
                    outline.has_fallback |= c == '|' && rest.peek() == Some(&'|');
                    outline.end_word(&mut word);
                    outline.commands.push(Vec::new());
                }
                (None, ' ' | '\t') => outline.end_word(&mut word),
                (None, _) => word.push(c),
            }
        }
        outline.end_word(&mut word);
        outline
    }

    fn end_word(&mut self, word: &mut String) {
        if let Some(command) = self.commands.last_mut().filter(|_| !word.is_empty()) {
            command.push(std::mem::take(word));
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.commands.iter().flatten().map(String::as_str)
    }

    fn programs(&self) -> impl Iterator<Item = &str> {
        let is_program = |word: &&String| !KEYWORDS.contains(&word.as_str()) && !word.contains('=');
        let programs = self.commands.iter().filter_map(move |words| words.iter().find(is_program));
        programs.map(String::as_str).filter(|word| !["}", "done", "fi"].contains(word))
    }

    /// The program that it is sure to call, if the text names one and leaves `PATH` alone.
    pub fn first_program(&self) -> Option<&str> {
        let first = self.commands.iter().flatten().find(|word| *word != "!")?;
        let is_literal = |c: char| c.is_ascii_alphanumeric() || "/._-+".contains(c);
        let is_known = PLAIN_PROGRAMS.iter().chain(LOOKUPS).chain(KEYWORDS).any(|it| it == first);
        (!is_known
            && first.chars().all(is_literal)
            && !first.starts_with(|c: char| c.is_ascii_digit()))
        .then_some(first)
    }

    pub fn looks_for_program(&self) -> bool {
        self.programs().any(|program| LOOKUPS.contains(&program))
    }

    /// Whether its result can depend only on the paths and programs among its words.
    pub fn reads_only_what_it_names(&self) -> bool {
        let is_plain = |program| PLAIN_PROGRAMS.contains(&program) || LOOKUPS.contains(&program);
        let runs_other = |words: &Vec<String>| {
            words.windows(2).any(|pair| pair[0] == "command" && !pair[1].starts_with('-'))
        };
        !self.expands && self.programs().all(is_plain) && !self.commands.iter().any(runs_other)
    }
}

#[cfg(test)]
mod tests {
    use super::Outline;

    #[test]
    fn only_plain_programs_with_literal_words_are_known_to_read_nothing_else() {
        for plain in [
            "test -e /a",
            "! grep -q 'a|b; nginx $x' /a 2>&1 >/dev/null",
            "if [ -f a ]; then true; fi",
            "command -v nginx",
        ] {
            assert!(Outline::of(plain).reads_only_what_it_names(), "{plain}");
        }
        for other in ["nginx -t", "true && psql", "test -e \"$F\"", "test `x`", "command psql"] {
            assert!(!Outline::of(other).reads_only_what_it_names(), "{other}");
        }
    }

    #[test]
    fn the_first_program_is_one_that_is_sure_to_run() {
        let first = |guard| Outline::of(guard).first_program().map(str::to_owned);
        assert_eq!(first("! '/srv/m' 2>&1 | grep x").as_deref(), Some("/srv/m"));
        for unsure in ["PATH=/a m", "$m x", "command -v m && m", "test -x m && m", "2>&1 m"] {
            assert_eq!(first(unsure), None, "{unsure}");
        }
    }
}
