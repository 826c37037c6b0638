//! The names of the secrets in Ansible's vaults. A name says where its value is, so a saved plan can
//! fetch it again: `vault:FILE#PART`, and then a tab before each filter that it goes through.

use plan_core::{Digest, SECRET, Value};

use super::{Kind, Node};
use crate::scalars;

pub const PREFIX: &str = "vault:";

/// The filters that `plan` applies to a secret for a playbook. Each makes text of text.
#[rustfmt::skip]
pub const DERIVING: [&str; 21] = [
    "b64decode", "b64encode", "basename", "checksum", "comment", "dirname", "e", "escape", "hash", "indent", "lower", "md5",
    "password_hash", "quote", "regex_escape", "regex_replace", "replace", "sha1", "trim", "upper", "urlencode",
];

/// `part` is empty for all of a file, a key's path in an encrypted file, or else [`Node::vault_part`].
pub fn name(file: &str, part: &str) -> String {
    format!("{PREFIX}{file}#{part}")
}

impl Node {
    /// For a single encrypted value: it stays the same wherever in its file that moves.
    pub fn vault_part(&self) -> String {
        Digest::of(self.text().unwrap_or_default().as_bytes()).short()
    }

    /// The variables of a file that was encrypted as a whole, each text as a secret.
    pub fn vault_variables(&self, file: &str, path: &str) -> Value {
        let inner = |key: &str, node: &Node| node.vault_variables(file, &format!("{path}/{key}"));
        match (&self.kind, self.text().map(|_| self.value(""))) {
            (Kind::List(items), _) => {
                items.iter().enumerate().map(|(at, it)| inner(&at.to_string(), it)).collect()
            }
            (Kind::Map(pairs), _) => {
                Value::Map(pairs.iter().map(|it| (&*it.key, inner(&it.key, &it.node))).collect())
            }
            (_, Some(value)) => match scalars::as_template(&value) {
                Some(source)
                    if crate::jinja::sole_expression(source)
                        .is_some_and(|it| !it.contains("{{")) =>
                {
                    value
                }
                Some(_) => scalars::unavailable(format!(
                    "{path} in {file} is partly a template and partly a secret; mark it `!unsafe` if it is plain text"
                )),
                None if matches!(value, Value::Text(_) | Value::Tagged(..))
                    && self.text() != Some("") =>
                {
                    Value::tagged(SECRET, name(file, path))
                }
                None => value,
            },
            (_, None) => Value::Null,
        }
    }

    /// The value that a name's part is for.
    pub fn find_vault_part(&self, part: &str) -> Option<&Node> {
        let inner = |key: &str, node| match part.strip_prefix('/') {
            Some(path) => Node::find_vault_part(
                node,
                path.strip_prefix(key).filter(|it| it.is_empty() || it.starts_with('/'))?,
            ),
            None => Node::find_vault_part(node, part),
        };
        match &self.kind {
            Kind::List(items) => {
                items.iter().enumerate().find_map(|(at, it)| inner(&at.to_string(), it))
            }
            Kind::Map(pairs) => pairs.iter().find_map(|it| inner(&it.key, &it.node)),
            Kind::Scalar { .. } => (part.is_empty() || part == self.vault_part()).then_some(self),
        }
    }
}
