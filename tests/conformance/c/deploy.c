// The twin of ../rust/deploy.
#include <assert.h>
#include <plan.h>
#include <string.h>

#include "say.h"

static const char *word(bool flag) { return flag ? "true" : "false"; }

static const char *trimmed(const char *line) {
  return plan_format("%.*s", (int)strcspn(line, "\n"), line);
}

static void make(const char *mistake) {
  if (!strcmp(mistake, "fail")) plan_fail("no such luck");            // mistake: fail
  if (!strcmp(mistake, "crash")) assert(!"no such luck");             // mistake: crash
  if (!strcmp(mistake, "data")) host_data("absent");                  // mistake: data
  if (!strcmp(mistake, "secret")) plan_as_text(host_secret("token")); // mistake: secret
  if (!strcmp(mistake, "typed")) files_directory("d", .mode = "rwx"); // mistake: typed
  plan_operation("files.directory", PLAN_PAIRS("onwer", "x"));        // mistake: untyped
}

static void inventory(void) {
  plan_section("Inventory");
  say("host %s in %s", host_name(), plan_join(host_groups(), ","));
  say("web %s db %s", word(host_in_group("web")), word(host_in_group("db")));
  say("data %s %lld %g %s", plan_as_text(host_data("title")),
      plan_as_integer(host_data("port")) + plan_as_integer(host_data("offset")),
      plan_as_float(host_data("ratio")), word(plan_as_boolean(host_data("debug"))));
  plan_value limits = host_data("limits");
  say("tags %s %s %lld", plan_join(plan_as_texts(host_data("tags")), ","), plan_key(limits, 1),
      plan_as_integer(plan_item(limits, plan_count(limits) - 1)));
  plan_value absent = host_find("absent");
  say("absent %lld", absent ? plan_as_integer(absent) : 7);
  say("all data %lld", plan_as_integer(plan_get(host_all_data(), "port")));
  say("hosts %zu unknown %zu", host_all().count, host_group("unknown").count);
  plan_text_list_t others = host_group("db");
  for (size_t index = 0; index < others.count; index++) {
    const char *other = others.items[index];
    say("other %s in %s on %lld", other, plan_join(host_groups_of(other), ","),
        plan_as_integer(host_data_of(other, "port")));
  }
  say("named %lld", plan_as_integer(host_data_of("db-2", "port")));
  say("jitter %llu", host_jitter() % 1000);
}

static void read_facts(void) {
  plan_section("Facts");
  say("os %s", fact_server_os());
  const plan_path_info_t *seed = fact_files_stat("seed/link", .follow = true);
  say("stat %s %s %lld", seed->kind, seed->mode, seed->size);
  say("link %s", fact_files_stat("seed/link")->target);
  say("missing %s", word(!fact_files_stat("missing")));
  say("entries %s", plan_join(*fact_files_entries("seed"), ","));
  const plan_bytes_t *contents = fact_files_contents("seed/bytes");
  files_put("copy", .content = contents->data, .content_size = contents->size);
  plan_command_output_t output =
      fact_server_command("echo $KEY=42; exit 3", .env = PLAN_PAIRS("KEY", "answer"));
  char key[16];
  int value;
  assert(sscanf(output.stdout.data, "%15[^=]=%d", key, &value) == 2);
  say("command %s is %d, status %lld", key, value, output.status);
  say("untyped %s", plan_as_text(plan_fact("files.sha256", PLAN_PAIRS("path", "seed/bytes"))));
}

static void arguments(void) {
  plan_section("Arguments");
  files_directory("app", .mode = "750");
  files_directory("app/same", .present = true, .recursive = false);
  files_file(.path = "app/gone", .present = false);
  files_put("app/motd", .src = "files/motd", .mode = "0640");
  files_put("app/empty", .content = "");
  files_put("app/caf\xe9", .content = "\0\xff\n", .content_size = 3, .name = "Bytes");
  files_link("app/current", .target = "motd");
  files_line("app/lines", .line = "a = 1", .pattern = "^a =");
  files_block("app/lines", .content = "b = 2\n", .marker = "; {mark}");
  files_replace("app/lines", "", .find = " = 2");
  files_sync("files/tree", "app/tree", .exclude = PLAN_TEXTS("*.tmp", "*.bak"), .delete = true);
  plan_value vars = PLAN_MAP({"title", plan_text("naïve ☃")},
                             {"port", plan_integer(80)},
                             {"ratio", plan_float(1.5)},
                             {"debug", plan_boolean(false)},
                             {"nothing", plan_null()},
                             {"tags", PLAN_LIST(plan_text("x"), plan_text("y"))},
                             {"nested", PLAN_MAP({"depth", plan_integer(2)})},
                             {"limits", host_data("limits")});
  files_template("files/app.conf.j2", "app/app.conf", .vars = vars);
  server_shell(PLAN_TEXTS("cat > input", "exit 3"), .chdir = "app", .stdin = "fed\n",
               .success_exit_codes = PLAN_INTEGERS(0, 3), .timeout = 90.5, .retries = 2,
               .retry_delay = 0, .sudo = false);
  plan_operation("files.directory", PLAN_PAIRS("path", "app/untyped", "mode", "700"),
                 .options = PLAN_MAP({"retries", plan_integer(1)}), .name = "Untyped");
}

static void when(const char *name, plan_condition condition) {
  server_shell(PLAN_TEXTS("true"), .name = name, .when = condition);
}

static void conditions(void) {
  plan_section("Conditions");
  plan_step made = files_file("made");
  plan_step kept = files_directory("seed");
  plan_step broken = server_shell(PLAN_TEXTS("false"), .ignore_errors = true);
  say("will change %s %s", word(plan_will_change(made)), word(plan_will_change(kept)));
  when("changed", plan_changed(made));
  when("unchanged", plan_changed(kept));
  when("succeeded", plan_succeeded(kept));
  when("failed", plan_failed(broken));
  when("not", plan_not(plan_failed(broken)));
  when("any", PLAN_ANY(plan_changed(kept), plan_changed(made)));
  when("all", PLAN_ALL(plan_changed(kept), plan_changed(made)));
  {
    plan_scope(.when = plan_changed(kept));
    when("outer fails", plan_changed(made));
    say("scoped os %s", fact_server_os());
  }
  plan_scope(.when = plan_changed(made));
  when("inner fails", plan_changed(kept));
  when("both hold", plan_failed(broken));
}

static void scopes(void) {
  plan_section("Scopes");
  {
    plan_scope(.env = PLAN_PAIRS("A", "outer", "B", "outer"), .retries = 1, .ignore_errors = true);
    {
      plan_scope(.env = PLAN_PAIRS("B", "inner", "C", "inner"), .timeout = 60);
      server_shell(PLAN_TEXTS("echo $A $B $C > scoped"), .env = PLAN_PAIRS("C", "own"));
      server_shell(PLAN_TEXTS("true"), .name = "own options win", .retries = 0, .ignore_errors = false);
      say("scoped fact %s", fact_server_command("printf $A-$B").stdout.data);
    }
    say("outer scope");
  }
  say("no scope");
}

static void secrets(void) {
  plan_value token = host_secret("token");
  plan_value url = PLAN_COMPOSE(plan_text("url="), plan_encoded("url", token), plan_text("\n"));
  files_put("secret-put", .content_secret = url);
  files_template("files/secret.j2", "secret-template", .vars = PLAN_MAP({"token", token}));
  server_shell(PLAN_TEXTS("{ printf '%s, ' \"$TOKEN\"; cat; } > secret-shell"),
               .env = PLAN_MAP({"TOKEN", token}), .stdin_secret = token);
}

static void runtime(void) {
  plan_section("Runtime");
  say("now %llu", plan_now() / 1000000000);
  plan_bytes_t motd;
  plan_text_list_t names;
  assert(!project_read("files/motd", &motd) && !project_entries("files", &names));
  char line[16];
  assert(!strcmp(fgets(line, sizeof line, fopen("files/motd", "r")), motd.data));
  say("read %s", trimmed(motd.data));
  say("listed %s", plan_join(names, ","));
  say("unreadable %s", word(project_read("files/missing", &motd)));
  plan_debug("a debug line");
  printf("an info line\n");
  plan_warn("a warning"); // the warning
}

int main(void) {
  plan_value mistake = host_find("mistake");
  if (mistake) make(plan_as_text(mistake));
  inventory();
  read_facts();
  arguments();
  conditions();
  scopes();
  secrets();
  runtime();
}
