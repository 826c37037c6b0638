//! The way round an error that Jinja2 would not have.

pub fn hint(cause: &str) -> Option<&'static str> {
    let is_change = |name: &&str| cause.ends_with(&format!("has no method named {name}"));
    if cause.contains("% operator on unsupported types string") {
        Some("write `'%s' | format(value)`")
    } else if ["append", "extend", "insert", "pop", "remove", "update"].iter().any(is_change) {
        Some(
            "values cannot change: write `{% set ns = namespace(all=[]) %}`, \
             then `{% set ns.all = ns.all + [item] %}`",
        )
    } else if cause.ends_with("` is undefined") {
        Some(
            "a template sees its `vars`, `host.name`, `host.groups`, `host.data.KEY` and `inventory`",
        )
    } else {
        None
    }
}
