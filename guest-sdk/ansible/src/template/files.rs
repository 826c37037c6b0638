//! Templates that are files.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, State, Value};

use super::rewrite::{Kind, rewrite};
use super::{ENVIRONMENT, trouble};
use crate::playbook::document::VAULT_HEADER;
use crate::project::{self, SETTINGS};
use crate::stop::{Place, Result, Stop};
use crate::vars::{self, Scope};

const HEADER: &str = "#jinja2:";
const TAGS: [&str; 3] = ["block", "variable", "comment"];

/// What a task, or a template's first line, may set.
#[derive(Clone)]
pub struct Syntax {
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline: &'static str,
    /// In the order of [`TAGS`].
    pub(super) delimiters: [(String, String); 3],
}

impl Default for Syntax {
    fn default() -> Syntax {
        let delimiters = [("{%", "%}"), ("{{", "}}"), ("{#", "#}")]
            .map(|(start, end)| (start.to_owned(), end.to_owned()));
        Syntax { trim_blocks: true, lstrip_blocks: false, newline: "\n", delimiters }
    }
}

impl Syntax {
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let is_on = plan_data::scalars::truth(value) == Some(true);
        let tag = |ending| TAGS.iter().position(|tag| key.strip_suffix(ending) == Some(tag));
        match key {
            "trim_blocks" => self.trim_blocks = is_on,
            "lstrip_blocks" => self.lstrip_blocks = is_on,
            "keep_trailing_newline" => {}
            "newline_sequence" => {
                self.newline = match value {
                    "\r\n" | r"\r\n" => "\r\n",
                    "\r" | r"\r" => "\r",
                    _ => "\n",
                }
            }
            _ if let Some(index) = tag("_start_string") => {
                self.delimiters[index].0 = value.to_owned()
            }
            _ if let Some(index) = tag("_end_string") => {
                self.delimiters[index].1 = value.to_owned()
            }
            _ => return Err(Stop::unsupported(format!("the template setting `{key}`"))),
        }
        Ok(())
    }

    fn set_all(&mut self, header: &str) -> Result<()> {
        let mut pairs = header.split(',').filter_map(|it| it.split_once(':'));
        pairs.try_for_each(|(key, value)| {
            self.set(key.trim(), value.trim().trim_matches(['"', '\'']))
        })
    }

    /// As a first line has it.
    pub(super) fn header(&self) -> String {
        let tags = TAGS.iter().zip(&self.delimiters).map(|(tag, (start, end))| {
            format!(",{tag}_start_string:{start},{tag}_end_string:{end}")
        });
        format!(
            "trim_blocks:{},lstrip_blocks:{}{}",
            self.trim_blocks,
            self.lstrip_blocks,
            String::from_iter(tags)
        )
    }

    pub(super) fn config(&self) -> Result<SyntaxConfig, Error> {
        let [block, variable, comment] = self.delimiters.clone();
        let mut builder = SyntaxConfig::builder();
        builder
            .block_delimiters(block.0, block.1)
            .variable_delimiters(variable.0, variable.1)
            .comment_delimiters(comment.0, comment.1)
            .build()
    }
}

/// A template's name is its settings, a NUL and its path.
pub fn add(environment: &mut Environment<'static>) {
    environment.set_loader(|name| {
        match name.split_once('\0').filter(|(_, path)| project::exists(path)) {
            Some((header, path)) => load(header, path).map(Some).map_err(trouble::raise),
            None => Ok(None),
        }
    });
    environment.add_filter("_template", |state: &State, names: Value, header: &str| {
        let scope = super::lookups::scope_of(state);
        let path =
            |name: Value| scope.search("templates", &name.to_string()).unwrap_or(name.to_string());
        let names = Vec::from_iter(
            vars::one_or_many(&names).into_iter().map(|name| format!("{header}\0{}", path(name))),
        );
        if let [only] = &names[..] { only.as_str().into() } else { Value::from(names) }
    });
}

fn text_of(path: &str) -> Result<String> {
    match project::read_text(path)? {
        text if text.starts_with(VAULT_HEADER) => {
            Err(Stop::unsupported("a template that Ansible Vault encrypts")
                .hint("keep its secrets in variables"))
        }
        text => Ok(text.replace("\r\n", "\n")),
    }
}

fn load(header: &str, path: &str) -> Result<String> {
    let (text, mut syntax) = (text_of(path)?, Syntax::default());
    syntax.set_all(header)?;
    let own = text.strip_prefix(HEADER).and_then(|it| it.split_once('\n'));
    own.iter().try_for_each(|(header, _)| syntax.set_all(header))?;
    let place =
        |line: usize| Place { file: path.into(), line: (line + usize::from(own.is_some())) as u32 };
    let broken = |error: Error| {
        Stop::failed(format!("this is not valid Jinja: {}", error.detail().unwrap_or_default()))
            .at(&place(error.line().unwrap_or(1)))
    };
    let written = rewrite(own.map_or(&text, |it| it.1), Kind::File, &syntax).map_err(broken)?;
    Ok(if own.is_some() { format!("{{#\n#}}{written}") } else { written })
}

/// Jinja drops the last line end, and Ansible puts back as many as there were.
pub(super) fn with_line_ends_of(source: &str, mut text: String, newline: &str) -> String {
    let count = |text: &str| text.len() - text.trim_end_matches('\n').len();
    text.extend(std::iter::repeat_n('\n', count(source).saturating_sub(count(&text))));
    if newline == "\n" { text } else { text.replace('\n', newline) }
}

pub fn render_file(
    path: &str,
    scope: &Scope,
    syntax: &Syntax,
    destination: Option<&str>,
) -> Result<String> {
    let mut scope = scope.with_own([
        ("template_path", path.into()),
        ("template_fullpath", path.into()),
        ("template_destpath", destination.into()),
    ]);
    scope = scope.with(
        vars::Rank::RoleDefaults,
        &vars::variables([("ansible_managed", SETTINGS.ansible_managed.as_str().into())]),
    );
    scope.search_path =
        scope.search_path.iter().cloned().chain([project::parent(path).to_owned()]).collect();
    let explain = |outer: Error| {
        let causes = std::iter::successors(Some(&outer), |it| {
            std::error::Error::source(*it)?.downcast_ref()
        });
        let inner = causes.last().unwrap_or(&outer);
        let file = inner.name().and_then(|it| it.split_once('\0')).map_or(path, |it| it.1);
        let place = Place { file: file.into(), line: inner.line().unwrap_or(1) as u32 };
        let detail =
            inner.detail().unwrap_or_default().replace(&format!("{}\\0", syntax.header()), "");
        (trouble::explain(Error::new(inner.kind(), detail)), place)
    };
    let mut place = None;
    let rendered = trouble::watch(|| {
        let template = ENVIRONMENT.get_template(&format!("{}\0{path}", syntax.header()));
        template.and_then(|it| it.render(Value::from_object(scope))).map_err(|error| {
            let (stop, at) = explain(error);
            place = Some(at);
            stop
        })
    });
    let text = rendered.map_err(|stop| place.iter().fold(stop, Stop::at))?;
    Ok(with_line_ends_of(&text_of(path)?, text, syntax.newline))
}
