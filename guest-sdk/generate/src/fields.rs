//! What the Go and C generators both need to know of the catalogue's fields.

use std::collections::BTreeMap;

use plan_ops::schema::{Field, Shape, Type};

/// A field's doc comment, with its default.
pub fn described(field: &Field) -> String {
    let mut text = field.doc.trim().to_owned();
    if let Some(default) = field.default_text() {
        text += &format!("\nDefault: {default}.");
    }
    text
}

/// Whether leaving it out means false, 0 or empty.
pub fn has_zero_default(field: &Field) -> bool {
    field.default_text().is_none_or(|text| ["false", "0", "\"\""].contains(&text.as_str()))
}

/// The records that these types hold at any depth, by name.
pub fn records_in(types: impl Iterator<Item = Type>) -> BTreeMap<&'static str, &'static Shape> {
    let (mut records, mut pending) = (BTreeMap::new(), types.collect::<Vec<Type>>());
    while let Some(ty) = pending.pop() {
        match ty {
            Type::Optional(inner) | Type::List(inner) | Type::Map(inner) => pending.push(*inner),
            Type::Record(shape) if records.insert(shape.name, &**shape).is_none() => {
                pending.extend(shape.fields.iter().map(|field| field.ty));
            }
            _ => {}
        }
    }
    records
}
