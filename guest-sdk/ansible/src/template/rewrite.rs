//! Writes a template out again, with the filters of `hooks` in the place of its operators.
//!
//! Each statement stays on its line. Each expression comes out as something that a filter may follow.

use minijinja::Error;
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, Stmt, UnaryOpKind};
use minijinja::machinery::{WhitespaceConfig, parse};

use super::{Syntax, literals};
use crate::modules::short_name;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    /// A value with braces in it.
    Text,
    Expression,
}

pub fn rewrite(source: &str, kind: Kind, syntax: &Syntax) -> Result<String, Error> {
    let whole =
        if kind == Kind::Expression { format!("{{{{ {source} }}}}") } else { source.to_owned() };
    let escaped = literals::escape(&whole, syntax, kind == Kind::Text);
    let (trim_blocks, lstrip_blocks) = (syntax.trim_blocks, syntax.lstrip_blocks);
    let whitespace = WhitespaceConfig { keep_trailing_newline: false, lstrip_blocks, trim_blocks };
    let is_changing = |name: &&str| source.contains(&format!(".{name}("));
    let mutates = super::mutable::METHODS.iter().any(is_changing);
    let mut writer = Writer {
        written: String::new(),
        line: 1,
        keeps_values: kind != Kind::File,
        mutates,
        syntax,
    };
    writer.statement(&parse(&escaped, "", syntax.config()?, whitespace)?);
    Ok(writer.written)
}

struct Writer<'a> {
    written: String,
    line: u16,
    /// What is put out here goes to `_keep`, with its type.
    keeps_values: bool,
    mutates: bool,
    syntax: &'a Syntax,
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn joined<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(write)).join(", ")
}

impl Writer<'_> {
    fn write(&mut self, (open, close): (&str, &str), line: u16, code: &str) {
        let padding = "\n".repeat(line.saturating_sub(self.line).into());
        self.line = self.line.max(line);
        self.written.extend([open, &padding, " ", code, " ", close]);
    }

    fn tag(&mut self, line: u16, code: &str) {
        self.write(("{%", "%}"), line, code);
    }

    fn put_out(&mut self, line: u16, code: &str) {
        let hook = if self.keeps_values { "|_keep" } else { "" };
        self.write(("{{", "}}"), line, &format!("{code}{hook}"));
    }

    fn body(&mut self, line: u16, start: &str, bodies: [&[Stmt]; 2], end: &str) {
        self.tag(line, start);
        bodies[0].iter().for_each(|it| self.statement(it));
        if !bodies[1].is_empty() {
            self.tag(0, "else");
            bodies[1].iter().for_each(|it| self.statement(it));
        }
        self.tag(0, end);
    }

    /// For a statement that makes text of its body.
    fn text_body(&mut self, line: u16, start: &str, body: &[Stmt], end: &str) {
        let keeps_values = std::mem::take(&mut self.keeps_values);
        self.body(line, start, [body, &[]], end);
        self.keeps_values = keeps_values;
    }

    /// For a statement that puts out text by itself.
    fn captured(&mut self, write: impl FnOnce(&mut Self)) {
        if !self.keeps_values {
            return write(self);
        }
        self.tag(0, "set _text");
        write(self);
        self.tag(0, "endset");
        self.put_out(0, "_text");
    }

    fn template(&self, name: &Expr) -> String {
        format!("{}|_template({})", self.expression(name), quote(&self.syntax.header()))
    }

    fn parameters(&self, of: &ast::Macro) -> String {
        let required = of.args.len() - of.defaults.len();
        joined(of.args.iter().enumerate(), |(index, name)| match index.checked_sub(required) {
            Some(index) => format!("{}={}", target(name), self.expression(&of.defaults[index])),
            None => target(name),
        })
    }

    fn statement(&mut self, statement: &Stmt) {
        let line = |it: &Expr| it.span().start_line;
        match statement {
            Stmt::Template(it) => it.children.iter().for_each(|it| self.statement(it)),
            Stmt::EmitRaw(it) if it.raw.is_empty() => {}
            Stmt::EmitRaw(it) => self.put_out(0, &quote(it.raw)),
            Stmt::EmitExpr(it) => self.put_out(it.span().start_line, &self.expression(&it.expr)),
            Stmt::ForLoop(it) => {
                let filter = it
                    .filter_expr
                    .as_ref()
                    .map(|it| format!(" if {}", self.expression(it)))
                    .unwrap_or_default();
                let recursive = if it.recursive { " recursive" } else { "" };
                let start = format!(
                    "for {} in {}|_plain{filter}{recursive}",
                    target(&it.target),
                    self.expression(&it.iter)
                );
                self.body(line(&it.target), &start, [&it.body, &it.else_body], "endfor");
            }
            Stmt::IfCond(it) => self.body(
                it.span().start_line,
                &format!("if {}", self.expression(&it.expr)),
                [&it.true_body, &it.false_body],
                "endif",
            ),
            Stmt::WithBlock(it) => {
                let names = joined(&it.assignments, |(name, value)| {
                    format!("{} = {}", target(name), self.expression(value))
                });
                self.body(
                    it.span().start_line,
                    &format!("with {names}"),
                    [&it.body, &[]],
                    "endwith",
                );
            }
            Stmt::Set(it) => {
                let hook = if self.mutates { "|_mutable" } else { "" };
                self.tag(
                    line(&it.target),
                    &format!("set {} = {}{hook}", target(&it.target), self.expression(&it.expr)),
                );
            }
            Stmt::SetBlock(it) => {
                let filter = it
                    .filter
                    .as_ref()
                    .map(|it| format!(" | {}", self.expression(it)))
                    .unwrap_or_default();
                self.text_body(
                    line(&it.target),
                    &format!("set {}{filter}", target(&it.target)),
                    &it.body,
                    "endset",
                );
            }
            Stmt::AutoEscape(it) => self.body(
                line(&it.enabled),
                &format!("autoescape {}", self.expression(&it.enabled)),
                [&it.body, &[]],
                "endautoescape",
            ),
            Stmt::FilterBlock(it) => self.captured(|own| {
                own.text_body(
                    it.span().start_line,
                    &format!("filter {}", own.expression(&it.filter)),
                    &it.body,
                    "endfilter",
                )
            }),
            Stmt::Block(it) => self.captured(|own| {
                own.text_body(
                    it.span().start_line,
                    &format!("block {}", it.name),
                    &it.body,
                    "endblock",
                )
            }),
            Stmt::Import(it) => self.tag(
                line(&it.name),
                &format!("import {} as {}", self.template(&it.expr), target(&it.name)),
            ),
            Stmt::FromImport(it) => {
                let names = joined(&it.names, |(name, alias)| {
                    format!("{} as {}", target(name), target(alias.as_ref().unwrap_or(name)))
                });
                self.tag(
                    it.span().start_line,
                    &format!("from {} import {names}", self.template(&it.expr)),
                );
            }
            Stmt::Extends(it) => {
                self.tag(it.span().start_line, &format!("extends {}", self.template(&it.name)))
            }
            Stmt::Include(it) => {
                let missing = if it.ignore_missing { " ignore missing" } else { "" };
                self.captured(|own| {
                    own.tag(
                        it.span().start_line,
                        &format!("include {}{missing}", own.template(&it.name)),
                    )
                });
            }
            Stmt::Macro(it) => self.text_body(
                it.span().start_line,
                &format!("macro {}({})", it.name, self.parameters(it)),
                &it.body,
                "endmacro",
            ),
            Stmt::CallBlock(it) => {
                let start = format!(
                    "call({}) {}({})",
                    self.parameters(&it.macro_decl),
                    target(&it.call.expr),
                    self.arguments(&[], &it.call.args)
                );
                self.captured(|own| {
                    own.text_body(it.span().start_line, &start, &it.macro_decl.body, "endcall")
                });
            }
            Stmt::Do(it) => {
                self.tag(it.span().start_line, &format!("set _done = {}", self.call(&it.call)))
            }
            Stmt::Continue(_) => self.tag(0, "continue"),
            Stmt::Break(_) => self.tag(0, "break"),
        }
    }

    fn arguments(&self, first: &[String], arguments: &[CallArg]) -> String {
        let own = arguments.iter().map(|it| match it {
            CallArg::Pos(it) => self.expression(it),
            CallArg::Kwarg(name, it) => format!("{name}={}", self.expression(it)),
            CallArg::PosSplat(it) => format!("*{}", self.expression(it)),
            CallArg::KwargSplat(it) => format!("**{}", self.expression(it)),
        });
        joined(first.iter().cloned().chain(own), |it| it)
    }

    fn call(&self, call: &ast::Call) -> String {
        match &call.expr {
            Expr::GetAttr(it) if !matches!(&it.expr, Expr::Var(name) if name.id == "self") => {
                format!(
                    "{}|_method({})",
                    self.expression(&it.expr),
                    self.arguments(&[quote(it.name)], &call.args)
                )
            }
            Expr::Var(_) | Expr::GetAttr(_) => {
                format!("{}({})", target(&call.expr), self.arguments(&[], &call.args))
            }
            other => format!("({})({})", self.expression(other), self.arguments(&[], &call.args)),
        }
    }

    fn comparison(&self, left: &Expr, operator: &str, right: &Expr) -> String {
        // Whether a secret is empty is known, though its length is not.
        let asks_if_empty = matches!((operator, right), (">" | "==" | "!=" | "<=", Expr::Const(it)) if it.value.as_i64() == Some(0))
            || matches!((operator, right), (">=" | "<", Expr::Const(it)) if it.value.as_i64() == Some(1));
        let left = match left {
            _ if asks_if_empty && let Some(inner) = measured(left) => {
                format!("{}|_size", self.expression(inner))
            }
            _ => self.expression(left),
        };
        format!("{left}|_known|_compare(\"{operator}\", {})", self.expression(right))
    }

    fn expression(&self, expression: &Expr) -> String {
        let write = |it: &Expr| self.expression(it);
        let optional = |it: &Option<Expr>| it.as_ref().map(write).unwrap_or_default();
        match expression {
            Expr::Var(it) => it.id.to_owned(),
            Expr::Const(it) => match it.value.as_str() {
                Some(text) => quote(text),
                None => format!("({:?})", it.value),
            },
            Expr::Slice(it) => format!(
                "({}|_plain)[{}:{}:{}]",
                write(&it.expr),
                optional(&it.start),
                optional(&it.stop),
                optional(&it.step)
            ),
            Expr::UnaryOp(it) => match it.op {
                UnaryOpKind::Not => format!("(not {})", write(&it.expr)),
                UnaryOpKind::Neg => format!("(-({}))", write(&it.expr)),
            },
            Expr::BinOp(it) => self.operation(it),
            Expr::Compare(it) => {
                let lefts = [&it.expr].into_iter().chain(it.ops.iter().map(|it| &it.expr));
                let parts = lefts
                    .zip(&it.ops)
                    .map(|(left, it)| self.comparison(left, comparison_of(&it.op), &it.expr));
                format!("({})", Vec::from_iter(parts).join(" and "))
            }
            Expr::IfExpr(it) => {
                let otherwise = it
                    .false_expr
                    .as_ref()
                    .map(|it| format!(" else {}", write(it)))
                    .unwrap_or_default();
                format!("({} if {}{otherwise})", write(&it.true_expr), write(&it.test_expr))
            }
            Expr::Filter(it) => {
                let input = it.expr.as_ref().map(|it| write(it) + "|").unwrap_or_default();
                format!(
                    "{input}_filter({})",
                    self.arguments(&[quote(short_name(it.name))], &it.args)
                )
            }
            Expr::Test(it) => format!(
                "({} is _test({}))",
                write(&it.expr),
                self.arguments(&[quote(short_name(it.name))], &it.args)
            ),
            Expr::GetAttr(it) => format!("{}|_item({})", write(&it.expr), quote(it.name)),
            Expr::GetItem(it) => {
                format!("{}|_item({})", write(&it.expr), write(&it.subscript_expr))
            }
            Expr::Call(it) => self.call(it),
            Expr::List(it) => format!("[{}]", joined(&it.items, write)),
            Expr::Map(it) => format!(
                "{{ {} }}",
                joined(it.keys.iter().zip(&it.values), |(key, it)| format!(
                    "{}: {}",
                    write(key),
                    write(it)
                ))
            ),
        }
    }

    fn operation(&self, it: &ast::BinOp) -> String {
        let sides = || (self.expression(&it.left), self.expression(&it.right));
        let compared = |operator| self.comparison(&it.left, operator, &it.right);
        let native = |operator: &str, hook: &str| {
            let (left, right) = sides();
            format!("({left}{hook} {operator} {right}{hook})")
        };
        let hooked = |hook: &str| {
            let (left, right) = sides();
            format!("{left}|_known|{hook}({right})")
        };
        match it.op {
            BinOpKind::Eq => compared("=="),
            BinOpKind::Ne => compared("!="),
            BinOpKind::Lt => compared("<"),
            BinOpKind::Lte => compared("<="),
            BinOpKind::Gt => compared(">"),
            BinOpKind::Gte => compared(">="),
            BinOpKind::In => compared("in"),
            BinOpKind::ScAnd => native("and", ""),
            BinOpKind::ScOr => native("or", ""),
            BinOpKind::Add => native("+", "|_known"),
            BinOpKind::Sub => native("-", "|_known"),
            BinOpKind::Mul => native("*", "|_known"),
            BinOpKind::Div => native("/", "|_known"),
            BinOpKind::FloorDiv => native("//", "|_known"),
            BinOpKind::Pow => native("**", "|_known"),
            BinOpKind::Rem => hooked("_percent"),
            BinOpKind::Concat => hooked("_concat"),
        }
    }
}

/// What `length` is applied to.
fn measured<'a, 'b>(expression: &'a Expr<'b>) -> Option<&'a Expr<'b>> {
    match expression {
        Expr::Filter(it) if matches!(it.name, "length" | "count") => it.expr.as_ref(),
        _ => None,
    }
}

fn comparison_of(kind: &CompareOpKind) -> &'static str {
    match kind {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}

/// What is assigned to, or called by its name.
fn target(expression: &Expr) -> String {
    match expression {
        Expr::Var(it) => it.id.to_owned(),
        Expr::GetAttr(it) => format!("{}.{}", target(&it.expr), it.name),
        Expr::List(it) => format!("({},)", joined(&it.items, target)),
        _ => String::new(),
    }
}
