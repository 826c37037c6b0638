//! Permission bits, and the ways in which a step can give them.

use std::fmt;

use plan_core::{Diagnostic, Value};

use super::{Arg, Mismatch, ProjectFile, Sources, Type};

/// Permission bits, setuid, setgid and sticky included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode(pub u32);

impl Mode {
    pub const SETUID: u32 = 0o4000;
    pub const SETGID: u32 = 0o2000;

    /// Whether it has setuid or setgid.
    pub fn is_setid(self) -> bool {
        self.0 & SETID != 0
    }
}

const SETID: u32 = Mode::SETUID | Mode::SETGID;
const ALL: u32 = 0o7777;

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:03o}", self.0)
    }
}

impl Arg for Mode {
    const TYPE: Type = Type::Mode;

    fn read(value: Value) -> Result<Mode, Mismatch> {
        let digits = value.as_text().map(|text| text.strip_prefix("0o").unwrap_or(text));
        let bits = digits.filter(|digits| (3..=5).contains(&digits.len())).and_then(octal);
        bits.map(Mode).ok_or_else(|| mismatch("octal digits as text, such as \"644\"", &value))
    }

    fn write(self) -> Value {
        Value::Text(self.to_string())
    }
}

fn octal(digits: &str) -> Option<u32> {
    let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit());
    u32::from_str_radix(digits, 8).ok().filter(|bits| is_plain && *bits <= ALL)
}

fn mismatch(wanted: &str, found: &Value) -> Mismatch {
    let mismatch = Mismatch::expected(wanted, found);
    match found {
        // 420 may be 0o644 or may mean 420, and a wrong guess could expose a file.
        Value::Int(_) => mismatch.hint("a number could be octal or decimal: put it in quotes"),
        _ => mismatch,
    }
}

/// A step's `mode`. A symbolic one stays as it is written, and is worked out against the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GivenMode {
    Octal(Mode),
    Symbolic(String, Vec<Change>),
    /// That of the project's file. No record holds it: see [`GivenMode::settle`].
    OfSource,
}

/// One operator of a symbolic mode, with what stands on either side of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    /// The bits of `ugoa`. With none, it is for all that the umask lets through.
    who: u32,
    operator: char,
    operand: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operand {
    /// With whether `X` is among the letters.
    Letters(u32, bool),
    Digits(u32),
    /// The permissions that stand this many bits up.
    Copy(u32),
}

impl GivenMode {
    const OF_SOURCE: &str = "preserve";

    /// Puts the mode of `src` in the place of `true`.
    pub fn settle(
        mode: &mut Option<GivenMode>,
        src: Option<&ProjectFile>,
        sources: &dyn Sources,
    ) -> Result<(), Diagnostic> {
        if *mode == Some(GivenMode::OfSource) {
            let Some(ProjectFile::Named(path)) = src else {
                return Err(Diagnostic::new(
                    "`mode` asks for that of a file of the project, and the step has none",
                )
                .hint("give the mode itself, such as \"644\""));
            };
            *mode = Some(GivenMode::Octal(Mode(sources.mode(path)?)));
        }
        Ok(())
    }

    /// What GNU's chmod makes of `before`. A folder keeps its setuid and setgid bits unless a
    /// symbolic mode names them.
    pub fn applied_to(&self, before: Mode, is_folder: bool, umask: u32) -> Mode {
        match self {
            GivenMode::Octal(mode) => *mode,
            GivenMode::Symbolic(_, changes) => {
                Mode(changes.iter().fold(before.0, |bits, it| it.apply(bits, is_folder, umask)))
            }
            GivenMode::OfSource => before,
        }
    }

    /// Whether a second application changes nothing. Only `X` and a copy read the bits that are
    /// there, and neither reads the special ones.
    fn is_stable(&self) -> bool {
        let GivenMode::Symbolic(_, changes) = self else { return true };
        let reads =
            |it: &Change| matches!(it.operand, Operand::Copy(_) | Operand::Letters(_, true));
        let umasks: &[u32] =
            if self.needs_umask() { &[0, 0o002, 0o022, 0o027, 0o077] } else { &[0] };
        let settles = |before: u32, is_folder: bool, umask: u32| {
            let once = self.applied_to(Mode(before), is_folder, umask);
            self.applied_to(once, is_folder, umask) == once
        };
        !changes.iter().any(reads)
            || umasks.iter().all(|&umask| {
                (0..=0o777).all(|bits| settles(bits, false, umask) && settles(bits, true, umask))
            })
    }

    pub fn needs_umask(&self) -> bool {
        matches!(self, GivenMode::Symbolic(_, changes) if changes.iter().any(|it| it.who == 0))
    }

    /// The setuid and setgid bits that it can give to a file which lacks them.
    pub fn setid_bits(&self) -> u32 {
        self.applied_to(Mode(0), false, 0).0 & SETID
    }

    /// Whether `bits` end up unset, whatever was there.
    pub fn clears(&self, bits: u32, is_folder: bool) -> bool {
        [0, 0o777].iter().all(|&umask| self.applied_to(Mode(ALL), is_folder, umask).0 & bits == 0)
    }

    /// The mode of a file, if nothing but this decides it.
    pub fn exact(&self) -> Option<Mode> {
        let [least, most] = [0, ALL].map(|before| self.applied_to(Mode(before), false, 0));
        (least == most && !self.needs_umask()).then_some(least)
    }
}

impl Change {
    /// A clause such as `ug+r-w`.
    fn parse(clause: &str) -> Option<Vec<Change>> {
        const OPERATORS: [char; 3] = ['+', '-', '='];
        let (who, rest) = clause.split_at(clause.find(OPERATORS)?);
        let who = who.chars().try_fold(0, |bits, letter| {
            Some(bits | [0o4700, 0o2070, 0o1007, ALL]["ugoa".find(letter)?])
        })?;
        let change = |(operator, text): (&str, &str)| {
            let operator = operator.chars().next()?;
            let operand = match text {
                "u" => Operand::Copy(6),
                "g" => Operand::Copy(3),
                "o" => Operand::Copy(0),
                _ if who == 0
                    && let Some(bits) = octal(text) =>
                {
                    return Some(Change { who: ALL, operator, operand: Operand::Digits(bits) });
                }
                _ => {
                    let bits = text.chars().try_fold(0, |bits, letter| {
                        Some(
                            bits | [0o444, 0o222, 0o111, SETID, 0o1000, 0]
                                ["rwxstX".find(letter)?],
                        )
                    })?;
                    Operand::Letters(bits, text.contains('X'))
                }
            };
            Some(Change { who, operator, operand })
        };
        rest.matches(OPERATORS).zip(rest.split(OPERATORS).skip(1)).map(change).collect()
    }

    fn apply(self, before: u32, is_folder: bool, umask: u32) -> u32 {
        let is_runnable = is_folder || before & 0o111 != 0;
        let (bits, named) = match self.operand {
            Operand::Letters(bits, true) if is_runnable => (bits | 0o111, bits),
            Operand::Letters(bits, _) => (bits, bits),
            Operand::Digits(bits) => (bits, ALL),
            Operand::Copy(shift) => (((before >> shift) & 7) * 0o111, 0),
        };
        let spared = if is_folder { SETID & !named } else { 0 };
        let (reach, allowed) = if self.who == 0 { (ALL, !umask) } else { (self.who, self.who) };
        let bits = bits & allowed;
        match self.operator {
            '+' => before | bits,
            '-' => before & !bits,
            _ => before & (!reach | spared) | bits,
        }
    }
}

impl Arg for GivenMode {
    const TYPE: Type = Type::Mode;

    fn read(value: Value) -> Result<GivenMode, Mismatch> {
        if value == Value::Bool(true) || value.as_text() == Some(GivenMode::OF_SOURCE) {
            return Ok(GivenMode::OfSource);
        }
        let symbolic = |text: &str| {
            let clauses: Option<Vec<Vec<Change>>> = text.split(',').map(Change::parse).collect();
            Some(GivenMode::Symbolic(text.to_owned(), clauses?.concat()))
        };
        let octal = Mode::read(value.clone()).ok().map(GivenMode::Octal);
        let mode = octal.or_else(|| symbolic(value.as_text()?)).ok_or_else(|| {
            mismatch(
                "octal digits as text, such as \"644\", or symbolic, such as \"u=rw,go=r\"",
                &value,
            )
        })?;
        if mode.is_stable() {
            return Ok(mode);
        }
        Err(Mismatch::expected("a mode that gives the same when it is applied twice", &value)
            .hint("each run would change the file again: set permissions before copying them, or use digits"))
    }

    fn write(self) -> Value {
        match self {
            GivenMode::Octal(mode) => mode.write(),
            GivenMode::Symbolic(text, _) => Value::Text(text),
            GivenMode::OfSource => GivenMode::OF_SOURCE.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(text: &str) -> GivenMode {
        GivenMode::read(text.into()).unwrap()
    }

    #[test]
    fn what_chmod_refuses_is_refused() {
        for text in
            ["", "u", "rw", "u+x,", ",u+x", "u+q", "z+x", "u+gx", "u=7", "u + x", "8", "é=r"]
        {
            assert!(GivenMode::read(text.into()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_mode_that_never_settles_is_refused() {
        for text in ["g=u,u=o", "g=u,u+x", "go+X,u+x", "o=g,g=u"] {
            assert!(GivenMode::read(text.into()).is_err(), "{text}");
        }
        for text in ["g=u,o=g", "u+x,g=u,o-r", "u=rwX,go=rX", "a-x,a+X", "o=g-w", "=rwX", "go=u-w"]
        {
            assert!(GivenMode::read(text.into()).is_ok(), "{text}");
        }
    }

    #[test]
    fn a_mode_tells_what_it_does_to_any_file() {
        assert_eq!(given("u=rw,g=r,o=").exact(), Some(Mode(0o640)));
        assert_eq!([given("a+x").exact(), given("=rw").exact(), given("a=rX").exact()], [None; 3]);
        assert!(given("go-rwx").clears(0o004, false) && !given("-r").clears(0o004, false));
        assert_eq!(
            ["g+s", "+s", "u+s,u-s", "o+s"].map(|it| given(it).setid_bits()),
            [0o2000, 0o6000, 0, 0]
        );
    }
}
