//! `uri`, as a request by the host's curl. `http.request` gives no answer back, and roles read it.

use std::sync::Arc;

use minijinja::Value;
use plan_core::shell::quote;

use super::{Arguments, Module, Step, Values, Work};
use crate::engine::Printed;
use crate::stop::Result;
use crate::template::{self, secrets};
use crate::vars;

pub const URI: Module = Module {
    names: "uri",
    arguments: "url method body body_format headers status_code return_content timeout validate_certs follow_redirects \
        url_username|user url_password|password force_basic_auth creates ca_path client_cert client_key unix_socket use_proxy http_agent force",
    translate: uri,
};

fn body(arguments: &Arguments) -> Result<Option<(String, Option<&'static str>)>> {
    let format =
        arguments.choice("body_format", &["raw", "json", "form-urlencoded"])?.unwrap_or("raw");
    let Some(body) = arguments.value("body") else { return Ok(None) };
    let (filter, kind) = match format {
        "json" => ("to_json", Some("application/json")),
        "form-urlencoded" => ("urlencode", Some("application/x-www-form-urlencoded")),
        _ => ("string", None),
    };
    let text = if body.as_str().is_some() {
        body.clone()
    } else {
        template::expression(
            &format!("it | {filter}"),
            &arguments.scope.with_own([("it", body.clone())]),
        )?
    };
    Ok(Some((template::to_text(&text)?, kind)))
}

fn uri(arguments: &Arguments) -> Result<Work> {
    let (url, method) = (
        arguments.content("url")?.ok_or_else(|| arguments.missing("url"))?,
        arguments.text("method")?.unwrap_or("GET".to_owned()).to_uppercase(),
    );
    let only_looks = matches!(&*method, "GET" | "HEAD");
    let (body, mut headers) = (body(arguments)?, arguments.map("headers")?);
    let lacks_type = headers.iter().all(|it| !it.0.eq_ignore_ascii_case("content-type"));
    headers.extend(
        body.as_ref()
            .and_then(|it| it.1)
            .filter(|_| lacks_type)
            .map(|it| ("Content-Type".to_owned(), it.to_owned())),
    );
    let follows = match arguments
        .choice("follow_redirects", &["safe", "all", "none", "yes", "no", "urllib2"])?
        .unwrap_or("safe")
    {
        "safe" | "urllib2" => only_looks,
        other => matches!(other, "all" | "yes"),
    };
    // These go to curl on its input, since others on the host can see a command line.
    let mut settings = vec![("url", url.clone())];
    settings.extend(headers.iter().map(|(name, value)| ("header", format!("{name}: {value}"))));
    settings.extend(body.map(|it| ("data-raw", it.0)));
    let password = arguments.content("url_password")?.unwrap_or_default();
    settings.extend(
        arguments.content("url_username")?.map(|user| ("user", format!("{user}:{password}"))),
    );
    let mut input = String::new();
    for (name, value) in settings {
        let quoted = template::expression(
            "it | to_json(ensure_ascii=false)",
            &arguments.scope.with_own([("it", value.into())]),
        )?;
        input += &format!("{name} = {quoted}\n");
    }
    let mut line =
        format!("curl -sS -i -g -K - -m {}", arguments.integer("timeout")?.unwrap_or(30));
    line += &match method.as_str() {
        "HEAD" => " -I".to_owned(),
        method => format!(" -X {}", quote(method)),
    };
    let switches = [
        (follows, " -L"),
        (!arguments.is("validate_certs", true)?, " -k"),
        (!arguments.is("use_proxy", true)?, " --noproxy '*'"),
    ];
    line.extend(switches.iter().filter(|it| it.0).map(|it| it.1));
    for (name, flag) in [
        ("ca_path", "--cacert"),
        ("client_cert", "--cert"),
        ("client_key", "--key"),
        ("unix_socket", "--unix-socket"),
        ("http_agent", "-A"),
    ] {
        line.extend(arguments.text(name)?.map(|it| format!(" {flag} {}", quote(it))));
    }
    let wanted = Some(arguments.list("status_code")?)
        .filter(|it| !it.is_empty())
        .unwrap_or(vec!["200".to_owned()]);
    let wanted = wanted
        .iter()
        .map(|it| {
            it.trim()
                .parse::<i64>()
                .map_err(|_| arguments.wrong("status_code", "a list of numbers"))
        })
        .collect::<Result<Vec<_>>>()?;
    let pattern = Vec::from_iter(
        wanted.iter().map(|it| if *it < 0 { "000".to_owned() } else { it.to_string() }),
    )
    .join("|");
    let command = format!(
        "# {method} {}\nanswer=$({line} -w '\\n%{{http_code}}'); printf %s \"$answer\"; status=${{answer##*[!0-9]}}\n\
         case $status in {pattern}) ;; *) echo \"the status is $status\" >&2; exit 1 ;; esac",
        secrets::hide(&url).replace(['\n', '\r'], " ")
    );
    let step = Step::new("server.shell")
        .with("commands", [command])
        .with("creates", arguments.text("creates")?)
        .option("stdin", input);
    let returns_content = arguments.is("return_content", false)?;
    let read = move |printed: Option<Printed>| {
        Ok(printed.map(|it| returned(&it, &url, returns_content)).unwrap_or_default())
    };
    Ok(Work {
        output: Some(Arc::new(read)),
        hides_change: true,
        only_looks,
        ..if only_looks { step.routine() } else { step }.into()
    })
}

fn returned(printed: &Printed, url: &str, returns_content: bool) -> Values {
    let (mut rest, status) = printed.stdout.rsplit_once('\n').unwrap_or_default();
    let (status, mut head) = (status.parse::<i64>().ok().filter(|it| *it > 0).unwrap_or(-1), "");
    // Each redirect has a head of its own.
    while let Some(parts) = rest.split_once("\r\n\r\n").filter(|_| rest.starts_with("HTTP/")) {
        (head, rest) = parts;
    }
    let headers = head.lines().skip(1).filter_map(|it| it.split_once(':'));
    let mut values = Vec::from_iter(headers.map(|(name, value)| {
        (&*name.to_lowercase().replace('-', "_").leak(), Value::from(value.trim()))
    }));
    let is_json = values
        .iter()
        .any(|(name, value)| *name == "content_type" && value.to_string().contains("json"));
    values.retain(|it| {
        !["status", "failed", "changed", "msg", "content", "json", "url"].contains(&it.0)
    });
    let message =
        if printed.status == 0 { "OK".to_owned() } else { printed.stderr.trim().to_owned() };
    values.extend([
        ("status", status.into()),
        ("url", url.into()),
        ("failed", (printed.status != 0).into()),
        ("msg", message.into()),
    ]);
    values.extend((returns_content || printed.status != 0).then(|| ("content", rest.into())));
    values.extend(
        serde_json::from_str::<Value>(rest).ok().filter(|_| is_json).map(|it| ("json", it)),
    );
    values.push(("cookies", vars::map::<&str>([])));
    values
}
