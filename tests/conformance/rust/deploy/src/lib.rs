//! Uses every feature of the contract. Each language has a twin of it, which must give the same steps.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use plan_sdk::{
    Encoding, Value, all, any, compose, debug, fact, facts, fail, files, host, info, map, now,
    operation, project, scope, section, server, warn,
};

plan_sdk::deploy!(|| {
    if let Some(mistake) = host::data::<Option<String>>("mistake") {
        return make(&mistake);
    }
    inventory();
    read_facts();
    arguments();
    conditions();
    scopes();
    secrets();
    runtime();
});

fn make(mistake: &str) {
    match mistake {
        "fail" => fail("no such luck"),                 // mistake: fail
        "crash" => panic!("no such luck"),              // mistake: crash
        "data" => drop(host::data::<String>("absent")), // mistake: data
        "secret" => say(format!("{}", host::secret("token"))), // mistake: secret
        "typed" => drop(files::directory("d").mode("rwx").emit()), // mistake: typed
        _ => drop(operation("files.directory").arg("onwer", "x").emit()), // mistake: untyped
    }
}

/// Puts what the deploy saw into a step's name, and so into its id.
fn say(text: String) {
    server::shell("true").name(text).emit();
}

fn inventory() {
    section("Inventory");
    say(format!("host {} in {}", host::name(), host::groups().join(",")));
    say(format!("web {} db {}", host::in_group("web"), host::in_group("db")));
    let (port, offset): (i64, i64) = (host::data("port"), host::data("offset"));
    let (ratio, debug): (f64, bool) = (host::data("ratio"), host::data("debug"));
    say(format!("data {} {} {ratio} {debug}", host::data::<String>("title"), port + offset));
    let limits: BTreeMap<String, i64> = host::data("limits");
    say(format!("tags {} hard {}", host::data::<Vec<String>>("tags").join(","), limits["hard"]));
    say(format!("absent {}", host::data::<Option<i64>>("absent").unwrap_or(7)));
    say(format!("all data {}", host::all_data()["port"].to::<i64>()));
    say(format!("hosts {} unknown {}", host::all().len(), host::group("unknown").len()));
    for other in host::group("db") {
        let port: i64 = other.data("port");
        say(format!("other {} in {} on {port}", other.name(), other.groups().join(",")));
    }
    say(format!("named {}", host::named("db-2").data::<i64>("port")));
    say(format!("jitter {}", host::jitter() % 1000));
}

fn read_facts() {
    section("Facts");
    say(format!("os {}", facts::server::os().get()));
    let seed = facts::files::stat("seed/link").follow(true).get().expect("the test made it");
    say(format!("stat {} {} {}", seed.kind, seed.mode, seed.size));
    let link = facts::files::stat("seed/link").get().expect("the test made it");
    say(format!("link {}", link.target.unwrap_or_default()));
    say(format!("missing {}", facts::files::stat("missing").get().is_none()));
    let entries = facts::files::entries("seed").get().unwrap_or_default();
    let entries: Vec<String> = entries.iter().map(|entry| entry.text()).collect();
    say(format!("entries {}", entries.join(",")));
    let contents = facts::files::contents("seed/bytes").get().unwrap_or_default();
    files::put("copy").content(contents).emit();
    let output = facts::server::command("echo $KEY=42; exit 3").env([("KEY", "answer")]).get();
    let said = output.stdout.text();
    let (key, value) = said.trim().split_once('=').expect("the command prints one");
    say(format!("command {key} is {value}, status {}", output.status));
    say(format!("untyped {}", fact("files.sha256").arg("path", "seed/bytes").get::<String>()));
}

fn arguments() {
    section("Arguments");
    files::directory("app").mode("750").emit();
    files::directory("app/same").present(true).recursive(false).emit();
    files::file("app/gone").present(false).emit();
    files::put("app/motd").src("files/motd").mode("0640").emit();
    files::put("app/empty").content("").emit();
    files::put(b"app/caf\xe9").content(b"\x00\xff\n").name("Bytes").emit();
    files::link("app/current").target("motd").emit();
    files::line("app/lines").line("a = 1").pattern("^a =").emit();
    files::block("app/lines").content("b = 2\n").marker("; {mark}").emit();
    files::replace("app/lines", "").find(" = 2").emit();
    files::sync("files/tree", "app/tree").exclude(["*.tmp", "*.bak"]).delete(true).emit();
    let vars = map! {
        "title" => "naïve ☃",
        "port" => 80,
        "ratio" => 1.5,
        "debug" => false,
        "nothing" => Value::Null,
        "tags" => ["x", "y"],
        "nested" => map! { "depth" => 2 },
        "limits" => host::data::<Value>("limits"),
    };
    files::template("files/app.conf.j2", "app/app.conf").vars(vars).emit();
    server::shell(["cat > input", "exit 3"])
        .chdir("app")
        .stdin("fed\n")
        .success_exit_codes([0, 3])
        .timeout(90.5)
        .retries(2)
        .retry_delay(0)
        .sudo(false)
        .emit();
    operation("files.directory")
        .arg("path", "app/untyped")
        .arg("mode", "700")
        .option("retries", 1)
        .name("Untyped")
        .emit();
}

fn conditions() {
    section("Conditions");
    let made = files::file("made").emit();
    let kept = files::directory("seed").emit();
    let broken = server::shell("false").ignore_errors(true).emit();
    say(format!("will change {} {}", made.will_change(), kept.will_change()));
    for (name, condition) in [
        ("changed", made.changed()),
        ("unchanged", kept.changed()),
        ("succeeded", kept.succeeded()),
        ("failed", broken.failed()),
        ("not", !broken.failed()),
        ("any", any([kept.changed(), made.changed()])),
        ("all", all([kept.changed(), made.changed()])),
    ] {
        server::shell("true").name(name).when(condition).emit();
    }
    scope().when(kept.changed()).run(|| {
        server::shell("true").name("outer fails").when(made.changed()).emit();
        // A fact is read whatever the scope's condition.
        say(format!("scoped os {}", facts::server::os().get()));
    });
    scope().when(made.changed()).run(|| {
        server::shell("true").name("inner fails").when(kept.changed()).emit();
        server::shell("true").name("both hold").when(broken.failed()).emit();
    });
}

fn scopes() {
    section("Scopes");
    scope().env([("A", "outer"), ("B", "outer")]).retries(1).ignore_errors(true).run(|| {
        scope().env([("B", "inner"), ("C", "inner")]).timeout(60).run(|| {
            server::shell("echo $A $B $C > scoped").env([("C", "own")]).emit();
            server::shell("true").name("own options win").retries(0).ignore_errors(false).emit();
            say(format!("scoped fact {}", facts::server::command("printf $A-$B").get().stdout));
        });
        say("outer scope".to_owned());
    });
    say("no scope".to_owned());
}

fn secrets() {
    let token = host::secret("token");
    files::put("secret-put").content(compose!["url=", token.encoded(Encoding::Url), "\n"]).emit();
    files::template("files/secret.j2", "secret-template").vars(map! { "token" => &token }).emit();
    let command = "{ printf '%s, ' \"$TOKEN\"; cat; } > secret-shell";
    server::shell(command).env([("TOKEN", &token)]).stdin(&token).emit();
}

fn runtime() {
    section("Runtime");
    say(format!("now {}", now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()));
    say(format!("read {}", project::read("files/motd").unwrap_or_default().text().trim()));
    say(format!("listed {}", project::entries("files").unwrap_or_default().join(",")));
    say(format!("unreadable {}", project::read("files/missing").is_err()));
    debug!("a debug line");
    info!("an info line");
    warn!("a warning"); // the warning
}
