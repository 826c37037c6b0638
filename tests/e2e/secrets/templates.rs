//! A template can insert a secret, but not inspect it.

use super::*;

const VALUE: &str = "it's \"a/b\"\n$x\n";

fn with_template(world: &World, source: &str, more: Value) {
    let vars = json!({ "token": secret("token"), "db": { "password": secret("token"), "port": 1 }, "more": more });
    let step = json!({ "op": "files.template", "src": "t", "dest": "f", "vars": vars });
    world.add_to_project("t", source).steps(json!([step]));
}

#[test]
fn it_is_inserted_as_it_is_or_encoded() {
    let world = World::local();
    define(&world, &[("token", VALUE)]);
    let json = r#""it's \"a/b\"\n$x\n""#;
    let cases = [
        ("{{ token }}", VALUE),
        ("{{ db.password | default('none') }}", VALUE),
        ("{% macro m(x) %}{{ x }}{% endmacro %}{{ m(token) }}", VALUE),
        ("{% set copy %}{{ token }}{% endset %}{{ copy }}", VALUE),
        ("{{ token | quote }}", "'it'\\''s \"a/b\"\n$x\n'"),
        ("{{ token | tojson }}", json),
        ("{{ db | tojson }}", &format!("{{\"password\":{json},\"port\":1}}")),
        ("{{ token | urlencode }}", "it%27s%20%22a%2Fb%22%0A%24x%0A"),
        ("{{ token | b64encode }}", "aXQncyAiYS9iIgokeAo="),
        ("{{ more }}", &format!("<{VALUE}>")),
        ("{{ 'a b' | quote }} {{ 'a' | b64encode }} {{ 'a b' | urlencode }}", "'a b' YQ== a%20b"),
    ];
    with_template(
        &world,
        &cases.map(|(source, _)| source).join("|"),
        concat(json!(["<", secret("token"), ">"])),
    );
    world.converge();
    assert_eq!(world.read("f"), cases.map(|(_, rendered)| rendered).join("|"));
}

#[test]
fn making_other_text_from_it_is_an_error() {
    let world = World::local();
    define(&world, &[("token", VALUE)]);
    let refused = "can insert a secret, but cannot make other text from it";
    for (source, error) in [
        ("{{ token | upper }}", refused),
        ("{{ token | trim }}", refused),
        ("{{ ('a' ~ token) | quote }}", refused),
        ("{{ ('a' ~ token) | b64encode }}", refused),
        ("{{ db }}", refused),
        ("{{ [token, token ~ 'a'] | tojson }}", refused),
        ("{% filter quote %}{{ token }}{% endfilter %}", refused),
        ("{% filter lower %}{{ token }}{% endfilter %}", refused),
        ("{% filter b64encode %}{{ token }}{% endfilter %}", refused),
        ("{{ token | string | length }}", refused),
        ("{{ token | length }}", "t:1"),
        ("{{ token[:2] }}", "t:1"),
        ("{{ token.startswith('i') }}", "t:1"),
        ("{{ missing | quote }}", "undefined"),
    ] {
        with_template(&world, source, Value::Null);
        world.plan(&["--offline"]).exits(1).says(error);
    }
}

#[test]
fn no_result_depends_on_the_value_and_no_text_becomes_a_reference() {
    let world = World::local();
    let peek = "{% set mark %}{{ token }}{% endset %}{{ token == 'a' }} \
        {% for c in mark %}{{ c }},{% endfor %}";
    let [one, other] = ["a", "a longer one"].map(|value| {
        define(&world, &[("token", value)]);
        with_template(&world, peek, Value::Null);
        world.converge();
        world.read("f")
    });
    assert_eq!(one, other);
    // The mark that it saw, handed back as data.
    let mark = one.split_once(' ').unwrap().1.replace(',', "");
    with_template(&world, "{{ more }}", json!(mark));
    assert_eq!(world.apply(&["--json"]).ok().json()["steps"][0]["secrets"], json!([]));
    assert_eq!(world.read("f"), mark);
}
