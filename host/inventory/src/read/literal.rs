//! A value in an INI file: a Python literal if it is one, and else the text as it stands.

use indexmap::IndexMap;
use plan_core::Value;
use plan_data::scalars;

use crate::keys;

pub fn value(key: &str, typed: &str) -> Value {
    // A password such as `None` or `1,2` is text.
    let may_be_literal = !keys::is_password(key) || typed.starts_with(['"', '\'']);
    let literal = may_be_literal.then(|| Parser { rest: typed }.whole()).flatten();
    literal.unwrap_or_else(|| scalars::text_or_template(typed.to_owned()))
}

/// Each method gives `None` for what is not a literal.
struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn whole(&mut self) -> Option<Value> {
        let value = self.tuple(0)?;
        self.at_end().then_some(value)
    }

    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty() || self.rest.starts_with('#')
    }

    fn eat(&mut self, token: char) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        after.map(|after| self.rest = after).is_some()
    }

    /// One value, or several with commas between them.
    fn tuple(&mut self, depth: usize) -> Option<Value> {
        let first = self.item(depth)?;
        if !self.eat(',') {
            return Some(first);
        }
        let mut items = vec![first];
        items.extend(self.items(depth)?);
        Some(Value::List(items))
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        while !self.at_end() && !self.rest.starts_with([')', ']']) {
            items.push(self.item(depth)?);
            if !self.eat(',') {
                break;
            }
        }
        Some(items)
    }

    fn item(&mut self, depth: usize) -> Option<Value> {
        if depth > plan_data::NESTING {
            None
        } else if self.eat('[') {
            let items = self.items(depth + 1)?;
            self.eat(']').then_some(Value::List(items))
        } else if self.eat('(') {
            if self.eat(')') {
                return Some(Value::List(Vec::new()));
            }
            let inner = self.tuple(depth + 1)?;
            self.eat(')').then_some(inner)
        } else if self.eat('{') {
            self.map(depth + 1)
        } else if let Some(text) = self.string() {
            Some(scalars::text_or_template(text))
        } else {
            self.word()
        }
    }

    fn map(&mut self, depth: usize) -> Option<Value> {
        let mut map = IndexMap::new();
        while !self.eat('}') {
            let key = self.string().or_else(|| scalars::as_typed(&self.word()?))?;
            self.eat(':').then_some(())?;
            map.insert(key, self.item(depth)?);
            if !self.eat(',') && !self.rest.trim_start().starts_with('}') {
                return None;
            }
        }
        Some(Value::Map(map.into_iter().collect()))
    }

    fn word(&mut self) -> Option<Value> {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !".-+_".contains(c));
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        // `build#5` and `12#34` are one piece of text, not a value and a comment.
        self.rest = Some(rest).filter(|rest| !rest.starts_with('#'))?;
        match word {
            "True" => Some(Value::Bool(true)),
            "False" => Some(Value::Bool(false)),
            "None" => Some(Value::Null),
            _ => scalars::number(word).or_else(|| {
                let is_numeric = word.contains(|c: char| c.is_ascii_digit());
                (is_numeric && word.parse::<f64>().is_ok()).then(|| word.into())
            }),
        }
    }

    fn string(&mut self) -> Option<String> {
        let rest = self.rest.trim_start();
        let mut chars = rest.strip_prefix(['r', 'u']).unwrap_or(rest).chars();
        let quote = chars.next().filter(|c| matches!(c, '"' | '\''))?;
        let mut text = String::new();
        loop {
            match chars.next()? {
                end if end == quote => break,
                '\\' if rest.starts_with('r') => text.extend(['\\', chars.next()?]),
                '\\' => escape(&mut chars, &mut text)?,
                other => text.push(other),
            }
        }
        self.rest = chars.as_str();
        Some(text)
    }
}

fn escape(chars: &mut std::str::Chars, text: &mut String) -> Option<()> {
    let rest = chars.as_str();
    let code = |digits: &str, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
    let (c, length) = match rest.chars().next()? {
        c @ ('\\' | '\'' | '"') => (c, 1),
        'a' => ('\x07', 1),
        'b' => ('\x08', 1),
        'f' => ('\x0c', 1),
        'n' => ('\n', 1),
        'r' => ('\r', 1),
        't' => ('\t', 1),
        'v' => ('\x0b', 1),
        'x' => (code(rest.get(1..3)?, 16)?, 3),
        'u' => (code(rest.get(1..5)?, 16)?, 5),
        'U' => (code(rest.get(1..9)?, 16)?, 9),
        '0'..='7' => {
            let length = rest.bytes().take(3).take_while(|b| matches!(b, b'0'..=b'7')).count();
            (code(&rest[..length], 8)?, length)
        }
        _ => ('\\', 0),
    };
    text.push(c);
    *chars = rest[length..].chars();
    Some(())
}
