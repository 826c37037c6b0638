//! One key of an `authorized_keys`, as a thing that a deploy looks after.

use bstr::ByteSlice;
use plan_core::{Call, Map, Value, text};

use super::keys::material;
use crate::HostPath;
use crate::model::{Thing, call};

/// Of a key's Base64, which a search of the file or of the deploy's history finds.
const SHOWN: usize = 16;

pub struct AuthorizedKey {
    /// See [`AuthorizedKey::name`].
    pub name: String,
    pub file: HostPath,
}

impl AuthorizedKey {
    /// It stays the same while the line's options and comment change.
    pub fn name(line: &[u8], user: &str) -> Option<String> {
        let key = material(line)?;
        Some(format!("…{} of {user}", text::from_bytes(&key[key.len().saturating_sub(SHOWN)..])))
    }

    pub(super) fn thing(line: &[u8], user: &str, file: &HostPath) -> Option<Thing> {
        Some(Thing::named("key", format!("{} in {file}", AuthorizedKey::name(line, user)?)))
    }

    pub fn of(thing: &Thing) -> Option<AuthorizedKey> {
        let whole = Some(thing).filter(|it| it.noun() == "key")?.name();
        let (name, file) = whole.split_at(whole.find(" in /")?);
        Some(AuthorizedKey { name: name.to_owned(), file: HostPath::new(&file[" in ".len()..]) })
    }

    pub(super) fn removal(line: &str, user: &str, file: &HostPath) -> Call {
        let name = text::from_bytes(file.components().next_back().unwrap_or_default());
        let args = Map::new()
            .with("user", user)
            .with("public_keys", Value::from_iter([line]))
            .with("present", false)
            .with("authorized_key_directory", file.parent().to_string())
            .with("authorized_key_filename", name);
        call("server.user_authorized_keys", args)
    }

    /// The lines that a step's arguments give.
    pub fn lines_in(args: &Map) -> impl Iterator<Item = &str> {
        let items = match args.get("public_keys") {
            Some(Value::List(items)) => &items[..],
            _ => &[],
        };
        items.iter().filter_map(Value::as_text)
    }

    pub fn comment_in(removal: &Call) -> Option<String> {
        let line = AuthorizedKey::lines_in(&removal.args).next()?.as_bytes();
        let comment = line.split_once_str(material(line)?)?.1.trim_ascii();
        (!comment.is_empty()).then(|| text::from_bytes(comment))
    }
}
