//! Compares `expressions.txt` with Jinja2 and Ansible, and `ansible.txt` with Ansible.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use plan_core::{Map, Value};
use plan_data::jinja::{self, Dialect};
use plan_data::templates::{Rendered, TemplateJob, TemplateSource, Templates, Whitespace};
use plan_data::{Place, scalars, yaml};
use serde_json::json;

const VARIABLES: &str = include_str!("variables.json");

fn as_template(source: &str, variables: &Map) -> Result<String, String> {
    let source = TemplateSource::Inline(source.to_owned());
    let job = TemplateJob::new(source, Whitespace::default(), variables.clone());
    match Templates::new(|_| Ok(None)).run(&job).map_err(|error| error.message)? {
        Rendered::Text(content) => Ok(String::from_utf8(content.outline()).unwrap()),
        Rendered::Needs(facts) => Err(format!("it needs {facts:?}")),
    }
}

fn as_variable(source: &str, variables: minijinja::Value) -> Result<String, String> {
    static ANSIBLE: LazyLock<minijinja::Environment> =
        LazyLock::new(|| jinja::environment(Dialect::Ansible, 100_000));
    let value = jinja::evaluate(&ANSIBLE, source, variables, &|_| Ok(()));
    Ok(value.map_err(|error| error.to_string())?.as_text().unwrap().to_owned())
}

fn variables() -> minijinja::Value {
    serde_json::from_str(VARIABLES).unwrap()
}

/// For each source, what each engine makes of it.
fn oracle(engines: &[&str], sources: &[String]) -> Vec<Vec<Option<String>>> {
    let tools = std::env::var_os("PLAN_TEST_PYTHON_TOOLS").unwrap_or("target/tools/python".into());
    let python = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(tools).join("bin/python");
    let output = Command::new(python)
        .args(["-c", include_str!("oracle.py")])
        .args([&json!(engines).to_string(), &json!(sources).to_string(), VARIABLES])
        .envs([("LC_ALL", "C.UTF-8"), ("TZ", "UTC")])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let expected: Vec<_> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(expected.len(), sources.len());
    expected
}

#[test]
#[ignore = "needs Jinja2 and ansible-core, which scripts/test installs"]
fn templates_render_as_in_jinja2_and_variables_as_in_ansible() {
    let sources: Vec<String> =
        include_str!("expressions.txt").lines().map(|line| format!("<{line}>")).collect();
    let document = yaml::parse(VARIABLES, &Place::named("variables"), |_| false, &mut Vec::new());
    let variables = document.unwrap().unwrap().value("variables");
    for (source, expected) in sources.iter().zip(oracle(&["jinja2", "ansible"], &sources)) {
        let found = [
            as_template(source, variables.as_map().unwrap()),
            as_variable(source, jinja::to_jinja(&variables, None)),
        ];
        assert_eq!(expected, found.map(Result::ok), "{source}");
    }
}

#[test]
#[ignore = "needs Ansible, passlib, netaddr and jmespath, which scripts/test installs"]
fn filters_and_tests_give_what_ansibles_do() {
    let lines = include_str!("ansible.txt").lines();
    let lines: Vec<&str> =
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    // In a list, the type of each value shows.
    let sources = Vec::from_iter(
        lines.iter().map(|it| format!("<{{{{ [{}] }}}}>", it.trim_start_matches('!'))),
    );
    let mut differences = Vec::new();
    for ((line, source), expected) in lines.iter().zip(&sources).zip(oracle(&["ansible"], &sources))
    {
        let (found, expected) = (as_variable(source, variables()), expected[0].as_deref());
        if found.as_deref().ok() != expected || expected.is_none() != line.starts_with('!') {
            let found = found.unwrap_or_else(|error| error);
            differences.push(format!(
                "{line}\n  Ansible: {}\n     plan: {found}",
                expected.unwrap_or("an error")
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn what_ansible_leaves_to_chance_follows_the_host_and_the_input() {
    let on = |host: &str, expression: &str| {
        as_variable(
            &format!("<{{{{ {expression} }}}}>"),
            minijinja::context!(inventory_hostname => host),
        )
        .unwrap()
    };
    for expression in
        ["1000000 | random", "range(20) | shuffle", "'a' | password_hash(rounds=1000)"]
    {
        assert_eq!(on("web-1", expression), on("web-1", expression));
        assert_ne!(on("web-1", expression), on("web-2", expression));
    }
    let salt = |password| {
        on("web-1", &format!("('{password}' | password_hash(rounds=1000)).split('$')[3]"))
    };
    assert_ne!(salt("a"), salt("b"));
}

#[test]
fn a_short_expression_cannot_make_a_huge_value() {
    for expression in [
        "'a' | center(9999999999)",
        "'a'.zfill(9999999999)",
        "'%9999999999s' | format(1)",
        "lines | indent(60000000, blank=true)",
        "'a' | comment(prefix_count=9999999999)",
        "('a' * 99999) | replace('a', 'b' * 99999)",
        "('a' * 999) | regex_replace('a', 'b' * 999999)",
        "range(99999) | join('a' * 99999)",
        "words | product(repeat=64)",
        "words | batch(9999999999, 0)",
        "words | slice(9999999999)",
        "config | to_json(indent=60000000)",
        "(['a' * 999999] * 99) | to_yaml",
    ] {
        let error = as_variable(&format!("<{{{{ {expression} }}}}>"), variables()).unwrap_err();
        assert!(error.contains("made more than"), "{expression}: {error}");
    }
}

#[test]
fn a_secret_passes_through_what_only_moves_it() {
    let variables = Map::new().with("token", Value::tagged("secret", "token"));
    let render =
        |expression: &str| as_template(&format!("{{{{ {expression} }}}}"), &variables).unwrap();
    for expression in [
        "token | default('a', true)",
        "true | ternary(token, 1)",
        "({} | combine({'a': token}) | dict2items | items2dict).a",
        "[[token]] | flatten | first",
        "([{'n': 2}, {'n': 1, 'a': token}] | sort(attribute='n') | selectattr('a', 'defined') | last).a",
    ] {
        assert_eq!(render(expression), render("token"), "{expression}");
    }
    let block = "{% filter replace('-', '=') %}a-{{ token }}{% endfilter %}";
    assert_eq!(as_template(block, &variables).unwrap(), format!("a={}", render("token")));
    let quoted = render("token | tojson");
    assert_eq!(render("{'a': token} | to_json"), format!("{{\"a\": {quoted}}}"));
    assert_eq!(render("{'a': token} | to_nice_yaml(width=10) | indent"), format!("a: {quoted}\n"));
}

#[test]
fn percent_takes_one_value_a_list_or_a_map() {
    let mut environment = jinja::environment(Dialect::Ansible, 1000);
    environment.add_filter("percent", jinja::percent_format);
    let source = "{{ '%03d' | percent(7) }} {{ '%s-%s' | percent(words) }} {{ '%s' | percent(words) }} {{ '%(small)d%%' | percent(sizes) }}";
    assert_eq!(environment.render_str(source, variables()).unwrap(), "007 a-b ['a', 'b'] 1%");
}

#[test]
fn no_filter_decides_by_a_value_that_is_not_there() {
    const DECIDING: &str = "basename; dirname; bool; regex_replace('.', ''); string | b64encode; \
        b64decode; hash; password_hash; int; string | length; string | first; split; \
        regex_search('a'); from_json; from_yaml; json_query('a'); ipaddr; urlsplit; comment; center";
    let variables = Map::new()
        .with("token", Value::tagged("secret", "token"))
        .with("list", Value::List(vec![scalars::unavailable("it is in a vault".to_owned())]));
    for filter in DECIDING.split("; ") {
        let error = |name| as_template(&format!("{{{{ {name} | {filter} }}}}"), &variables);
        assert!(error("token").unwrap_err().contains("can insert a secret"), "{filter}");
        assert!(error("list[0]").unwrap_err().contains("it is in a vault"), "{filter}");
    }
    for filter in [
        "sort",
        "unique",
        "max",
        "difference([])",
        "select('eq', 'a')",
        "select('match', 'a')",
        "select('version', 1)",
    ] {
        let error = as_template(&format!("{{{{ [token, 'a'] | {filter} }}}}"), &variables);
        assert!(error.unwrap_err().contains("can insert a secret"), "{filter}");
    }
    let replaced = as_variable(
        "{{ list[0] | replace('x', '') }}",
        jinja::to_jinja(&Value::Map(variables.clone()), None),
    );
    assert!(replaced.unwrap_err().contains("in a vault"));
    for source in [
        "{{ list | to_json }}",
        "{{ list | to_yaml }}",
        "{{ list }}",
        "{{ list | join }}",
        "{{ [list[0] ~ ''] }}",
    ] {
        assert!(as_template(source, &variables).unwrap_err().contains("in a vault"), "{source}");
    }
}
