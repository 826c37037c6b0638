//! Turns a source map into the table that `guest-sdk/typescript/launcher/places.ts` reads.
//!
//! A source map can only be decoded from its start, which every host would pay for. In the table,
//! each line of the bundle stands alone.

use serde::Deserialize;
use serde_json::Value;

const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[derive(Deserialize)]
pub struct SourceMap {
    sources: Vec<String>,
    mappings: String,
}

impl SourceMap {
    /// `name` gives a source's name in the project, or `None` for one that is not the user's.
    pub fn table(&self, name: impl Fn(&str) -> Option<String>) -> Option<String> {
        let (mut names, mut numbers) = (Vec::new(), Vec::new());
        for own in self.sources.iter().map(|source| name(source)) {
            numbers.push(own.is_some().then_some(names.len()));
            names.extend(own);
        }
        let mut table = Value::from(names).to_string();
        // The bundle's column, then the source, its line and its column. Each is sent as a change.
        let mut at = [0i64; 4];
        for line in self.mappings.split(';') {
            let (mut spans, mut was_users) = (Vec::new(), false);
            at[0] = 0;
            for segment in line.split(',').filter(|segment| !segment.is_empty()) {
                let changes = decode(segment)?;
                at.iter_mut().zip(&changes).for_each(|(field, change)| *field += change);
                let file = numbers.get(usize::try_from(at[1]).ok()?)?.filter(|_| changes.len() > 1);
                match file {
                    Some(file) => {
                        spans.push(format!("[{},{file},{},{}]", at[0] + 1, at[2] + 1, at[3] + 1))
                    }
                    None if was_users => spans.push(format!("[{}]", at[0] + 1)),
                    None => {}
                }
                was_users = file.is_some();
            }
            table += &format!("\n[{}]", spans.join(","));
        }
        Some(table)
    }
}

/// Five bits a digit, lowest first, with the sixth for "more". The lowest bit of all is the sign.
fn decode(segment: &str) -> Option<Vec<i64>> {
    let (mut numbers, mut value, mut shift) = (Vec::new(), 0i64, 0);
    for byte in segment.bytes() {
        let digit = BASE64.iter().position(|&known| known == byte).filter(|_| shift < 35)? as i64;
        value |= (digit & 31) << shift;
        shift += 5;
        if digit < 32 {
            numbers.push(if value & 1 == 1 { -(value >> 1) } else { value >> 1 });
            (value, shift) = (0, 0);
        }
    }
    Some(numbers)
}

#[test]
fn only_the_users_spans_have_a_place() {
    let table = |mappings: &str| {
        let map =
            SourceMap { sources: vec!["sdk".into(), "own".into()], mappings: mappings.into() };
        map.table(|source| (source == "own").then(|| "deploy.ts".to_owned()))
    };
    let expected = "[\"deploy.ts\"]\n[[5,0,17,1],[7]]\n[]\n[[1,0,16,3]]";
    assert_eq!(table("AAAA,ICgBA,EDAA;;ACDE").as_deref(), Some(expected));
    assert_eq!([table("AEAA"), table("A!"), table("gggggggggggggggg")], [None, None, None]);
}
