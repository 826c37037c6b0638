//! The Rust SDK's bindings and typed builders.

use plan_ops::Options;
use plan_ops::registry::{FACTS, OPERATIONS};
use plan_ops::schema::{Field, Fields, Shape, Type};
use wit_bindgen_core::wit_parser::Resolve;
use wit_bindgen_core::{Files, WorldGenerator};

use crate::{Error, File, NOTICE, doc_lines, fact_records, families, repository};

const KEYWORDS: [&str; 10] =
    ["type", "ref", "match", "move", "loop", "static", "mod", "use", "in", "async"];

pub fn files() -> Result<Vec<File>, Error> {
    let parts = [
        ("bindings", bindings()?),
        ("options", options()),
        ("operations", operations()),
        ("facts", facts()),
    ];
    let file = |(name, code): (&str, String)| {
        (format!("guest-sdk/rust/src/generated/{name}.rs"), format!("// {NOTICE}\n{code}"))
    };
    Ok(parts.map(file).into())
}

fn bindings() -> Result<String, Error> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(repository().join("wit"))?;
    let world = resolve.select_world(&[package], Some("module"))?;
    let options =
        wit_bindgen_rust::Opts { format: true, pub_export_macro: true, ..Default::default() };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;
    Ok(files.iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect())
}

fn options() -> String {
    let methods: String =
        Options::SHAPE.fields.iter().map(|field| setter(field, "option")).collect();
    format!("macro_rules! option_methods {{\n    () => {{\n{methods}    }};\n}}\n")
}

fn operations() -> String {
    let mut code = String::new();
    for (family, members) in families(&OPERATIONS) {
        code += &format!("\n/// The `{family}.*` operations.\npub mod {family} {{\n");
        for (member, entry) in members {
            let unused = "a step does nothing until `emit` is called";
            code += &builder(
                entry.name,
                member,
                entry.shape,
                "emit",
                unused,
                "        crate::draft::step_methods!();\n",
            );
        }
        code += "}\n";
    }
    code
}

fn facts() -> String {
    let mut code = String::from("//! The host as it is before the run.\n");
    for (family, members) in families(&FACTS) {
        code += &format!("\n/// The `{family}.*` facts.\npub mod {family} {{\n");
        for (member, entry) in members {
            let output = result_type(entry.output);
            let get = format!(
                "\n        /// Reads the fact.\n        pub fn get(self) -> {output} {{\n            self.0.get()\n        }}\n"
            );
            code += &builder(
                entry.name,
                member,
                entry.shape,
                "get",
                "a fact is not read until `get` is called",
                &get,
            );
        }
        code += "}\n";
    }
    code + &fact_records().into_values().map(record).collect::<String>()
}

fn builder(
    kind: &str,
    member: &str,
    shape: &Shape,
    ending: &str,
    unused: &str,
    methods: &str,
) -> String {
    let (name, function) = (pascal_case(member), identifier(member));
    let (required, optional): (Vec<&Field>, Vec<&Field>) =
        shape.fields.iter().partition(|field| field.default.is_none());
    let mut docs = doc(shape.doc, "    ");
    let (mut parameters, mut arguments) = (Vec::new(), String::new());
    for field in required {
        let (ty, value) = parameter(field.ty, &identifier(field.name));
        docs += &doc(&format!("\n`{}`:{}", field.name, field.doc), "    ");
        parameters.push(format!("{}: {ty}", identifier(field.name)));
        arguments += &format!(".arg({:?}, {value})", field.name);
    }
    let (parameters, setters) = (
        parameters.join(", "),
        optional.into_iter().map(|field| setter(field, "arg")).collect::<String>(),
    );
    format!(
        "
{docs}    #[track_caller]
    pub fn {function}({parameters}) -> {name} {{
        {name}(crate::draft::Draft::new({kind:?}, {ending:?}){arguments})
    }}

    /// See [`{function}`].
    #[must_use = {unused:?}]
    pub struct {name}(crate::draft::Draft);

    impl {name} {{
        option_methods!();
{methods}{setters}    }}
"
    )
}

fn setter(field: &Field, method: &str) -> String {
    let (name, docs) = (identifier(field.name), doc(field.doc, "        "));
    let (ty, value) = parameter(field.ty, "value");
    let default = field
        .default_text()
        .map(|text| format!("        ///\n        /// Default: `{text}`.\n"))
        .unwrap_or_default();
    format!(
        "\n{docs}{default}        pub fn {name}(self, value: {ty}) -> Self {{\n            Self(self.0.{method}({:?}, {value}))\n        }}\n",
        field.name
    )
}

/// The type that a caller passes, and the expression that makes a `Value` of it.
fn parameter(ty: Type, name: &str) -> (String, String) {
    let plain = |ty: &str| (ty.to_owned(), format!("{name}.into()"));
    let converted = |ty: &str| (format!("impl Into<{ty}>"), format!("{name}.into().into()"));
    match ty {
        Type::Optional(inner) => parameter(*inner, name),
        Type::Bool => plain("bool"),
        Type::Int => plain("i64"),
        Type::Seconds | Type::Number => converted("f64"),
        Type::Text | Type::Choice(_) | Type::Mode => converted("String"),
        Type::Path | Type::Content => converted("crate::Bytes"),
        Type::Composed => converted("crate::Content"),
        Type::List(Type::Text | Type::Path) => {
            ("impl crate::Texts".to_owned(), format!("{name}.into_value()"))
        }
        Type::List(Type::Int) => {
            ("impl IntoIterator<Item = i64>".to_owned(), format!("{name}.into_iter().collect()"))
        }
        Type::Map(item @ (Type::Text | Type::Composed)) => (
            format!("impl IntoIterator<Item = (impl Into<String>, {})>", parameter(*item, name).0),
            format!(
                "crate::Value::Map({name}.into_iter().map(|(key, text)| (key.into(), text.into().into())).collect())"
            ),
        ),
        Type::Any | Type::List(_) | Type::Map(_) | Type::Record(_) => {
            plain("impl Into<crate::Value>")
        }
    }
}

fn result_type(ty: Type) -> String {
    match ty {
        Type::Bool => "bool".to_owned(),
        Type::Int => "i64".to_owned(),
        Type::Seconds | Type::Number => "f64".to_owned(),
        Type::Text | Type::Choice(_) | Type::Mode => "String".to_owned(),
        Type::Path | Type::Content | Type::Composed => "crate::Bytes".to_owned(),
        Type::Any => "crate::Value".to_owned(),
        Type::Optional(inner) => format!("Option<{}>", result_type(*inner)),
        Type::List(inner) => format!("Vec<{}>", result_type(*inner)),
        Type::Map(inner) => format!("std::collections::BTreeMap<String, {}>", result_type(*inner)),
        Type::Record(shape) => format!("crate::facts::{}", shape.name),
    }
}

fn record(shape: &Shape) -> String {
    let (name, docs) = (shape.name, doc(shape.doc, ""));
    let (mut fields, mut reads) = (String::new(), String::new());
    for field in shape.fields {
        fields += &format!(
            "{}    pub {}: {},\n",
            doc(field.doc, "    "),
            identifier(field.name),
            result_type(field.ty)
        );
        reads +=
            &format!("            {}: value.field({:?})?,\n", identifier(field.name), field.name);
    }
    format!(
        "
{docs}#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct {name} {{
{fields}}}

impl crate::FromValue for {name} {{
    fn from_value(value: crate::Value) -> Result<Self, String> {{
        Ok(Self {{
{reads}        }})
    }}
}}
"
    )
}

fn doc(text: &str, indent: &str) -> String {
    doc_lines(text).map(|line| format!("{indent}/// {line}").trim_end().to_owned() + "\n").collect()
}

fn identifier(name: &str) -> String {
    if KEYWORDS.contains(&name) { format!("r#{name}") } else { name.to_owned() }
}

fn pascal_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
