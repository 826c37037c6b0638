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
const KEYWORDS: &[&str] =
    &["!", "{", "case", "do", "elif", "else", "for", "if", "then", "until", "while"];

/// They run the program that follows their options, as the same user.
const WRAPPERS: &[&str] = &["env", "exec", "nice", "nohup", "timeout"];

#[derive(Default)]
pub struct Outline {
    commands: Vec<Command>,
    /// Some word is made only as it runs.
    expands: bool,
    /// The guard's status may hide that of one of its commands.
    pub hides_status: bool,
    /// It has `||`, so it provides for a command that fails.
    pub has_fallback: bool,
}

#[derive(Default)]
struct Command {
    /// Without their quotes.
    words: Vec<String>,
    /// It runs if the guard gets as far as this offset. `None` where more than that decides.
    reached_at: Option<usize>,
}

/// A `$(…)`, a `(…)` or backticks, and what goes on after them.
struct Nesting {
    closer: char,
    quote: Option<char>,
    command: usize,
    reached_at: Option<usize>,
}

#[derive(Default)]
struct Parser {
    outline: Outline,
    word: String,
    quote: Option<char>,
    command: usize,
    reached_at: Option<usize>,
    nestings: Vec<Nesting>,
    /// Past an `if`, a comment or the like, a part of the text is no longer a command by itself.
    is_compound: bool,
}

impl Parser {
    fn end_word(&mut self) {
        let (word, words) =
            (std::mem::take(&mut self.word), &mut self.outline.commands[self.command].words);
        self.outline.hides_status |= word == "!";
        if words.is_empty() && word != "!" && KEYWORDS.contains(&&*word) || word.starts_with('#') {
            (self.is_compound, self.reached_at) = (true, None);
        }
        words.extend((!word.is_empty()).then_some(word));
    }

    fn start_command(&mut self) {
        self.command = self.outline.commands.len();
        self.outline.commands.push(Command { words: Vec::new(), reached_at: self.reached_at });
    }

    fn open(&mut self, closer: char) {
        self.end_word();
        let (quote, command, reached_at) = (self.quote.take(), self.command, self.reached_at);
        self.nestings.push(Nesting { closer, quote, command, reached_at });
        self.outline.hides_status = true;
        self.start_command();
    }

    fn close(&mut self) {
        self.end_word();
        let Some(Nesting { quote, command, reached_at, .. }) = self.nestings.pop() else { return };
        (self.quote, self.command, self.reached_at) = (quote, command, reached_at);
        self.word.push('$');
    }

    /// `operator` ends at `offset`.
    fn separate(&mut self, operator: &str, offset: usize) {
        self.end_word();
        self.outline.hides_status |= operator != "&&";
        if operator == "||" {
            self.outline.has_fallback = true;
            self.outline.commands[self.command].reached_at = None;
        }
        let is_blank = self.outline.commands[self.command].words.is_empty();
        if operator != "|" && !is_blank {
            self.reached_at = (self.nestings.is_empty() && !self.is_compound).then_some(offset);
        }
        self.start_command();
    }
}

impl Outline {
    pub fn of(guard: &str) -> Outline {
        let mut parser = Parser { reached_at: Some(0), ..Parser::default() };
        parser.start_command();
        let mut rest = guard.char_indices().peekable();
        while let Some((at, c)) = rest.next() {
            let mut follows = |wanted: char| rest.next_if(|(_, next)| *next == wanted).is_some();
            let closes = parser.nestings.last().is_some_and(|nesting| nesting.closer == c);
            parser.outline.expands |= matches!(c, '$' | '`') && parser.quote != Some('\'');
            match (parser.quote, c) {
                (Some(open), _) if open == c => parser.quote = None,
                (Some('\''), _) => parser.word.push(c),
                (_, '\\') => parser.word.extend(rest.next().map(|it| it.1).filter(|&c| c != '\n')),
                (None, _) if closes => parser.close(),
                (_, '$') if follows('(') => {
                    // `$((` starts arithmetic, whose words are no programs.
                    parser.is_compound |= guard[at..].starts_with("$((");
                    parser.reached_at.take_if(|_| parser.is_compound);
                    parser.open(')');
                }
                (_, '`') => parser.open('`'),
                (Some(_), _) => parser.word.push(c),
                (None, '(') if follows(')') => {
                    // It defines a function, which is no program.
                    parser.outline.commands[parser.command].reached_at = None;
                    (parser.is_compound, parser.reached_at) = (true, None);
                }
                (None, '(') => parser.open(')'),
                (None, '\'' | '"') => parser.quote = Some(c),
                (None, '<' | '>') => {
                    parser.is_compound |= c == '<' && follows('<');
                    follows('&');
                    parser.end_word();
                }
                (None, ';' | '|' | '&' | '\n') => {
                    let end = at + 1 + usize::from("|&".contains(c) && follows(c));
                    parser.separate(&guard[at..end], end);
                }
                (None, ' ' | '\t') => parser.end_word(),
                (None, _) => parser.word.push(c),
            }
        }
        parser.end_word();
        parser.outline
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.commands.iter().flat_map(|command| &command.words).map(String::as_str)
    }

    pub fn programs(&self) -> impl Iterator<Item = &str> {
        let is_program = |word: &&String| !KEYWORDS.contains(&word.as_str()) && !word.contains('=');
        let programs = self.commands.iter().filter_map(move |it| it.words.iter().find(is_program));
        programs.map(String::as_str).filter(|word| !["}", "done", "fi", "$"].contains(word))
    }

    /// The programs that it names, each with the length of the text after which it is sure to be called.
    pub fn calls(&self) -> impl Iterator<Item = (usize, &str)> {
        self.commands.iter().filter_map(|command| Some((command.reached_at?, command.program()?)))
    }

    pub fn looks_for_program(&self) -> bool {
        self.programs().any(|program| LOOKUPS.contains(&program))
    }

    /// Whether its result can depend only on the paths and programs among its words.
    pub fn reads_only_what_it_names(&self) -> bool {
        let is_plain = |program| PLAIN_PROGRAMS.contains(&program) || LOOKUPS.contains(&program);
        let runs_other = |command: &Command| {
            command.words.windows(2).any(|pair| pair[0] == "command" && !pair[1].starts_with('-'))
        };
        !self.expands && self.programs().all(is_plain) && !self.commands.iter().any(runs_other)
    }
}

impl Command {
    /// Unless it is one that every host has, or the text leaves it open.
    fn program(&self) -> Option<&str> {
        let mut words = self.words.iter().map(String::as_str).skip_while(|word| *word == "!");
        let is_setting = |word: &str| word.contains('=') && !word.starts_with("PATH=");
        let mut word = words.find(|word| !is_setting(word))?;
        while WRAPPERS.contains(&word) {
            word = words.find(|word| !is_setting(word) && !word.starts_with(char::is_numeric))?;
        }
        let is_literal = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c));
        let is_known = PLAIN_PROGRAMS.iter().chain(LOOKUPS).chain(KEYWORDS).any(|it| *it == word);
        let is_other = word.starts_with(|c: char| c == '-' || c.is_numeric());
        (is_literal && !is_known && !is_other && !["cd", "."].contains(&word)).then_some(word)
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
    fn a_call_is_known_only_where_the_text_before_it_decides() {
        for (guard, expected) in [
            ("! '/srv/m' 2>&1 | jq .", vec![("", "/srv/m"), ("", "jq")]),
            ("cd /a && A=1 timeout 5 ./m", vec![("cd /a &&", "./m")]),
            ("test -n \"$(m && n)\" x; o", vec![("", "m"), ("test -n \"$(m && n)\" x;", "o")]),
            ("a || b", vec![("a ||", "b")]),
            ("PATH=/a m; $m x; 2>&1 m; test $((n)); nice -n 5 m", vec![]),
            ("if true; then m; fi", vec![]),
        ] {
            let outline = Outline::of(guard);
            let calls = outline.calls().map(|(length, program)| (&guard[..length], program));
            assert_eq!(Vec::from_iter(calls), expected, "{guard}");
        }
    }
}
