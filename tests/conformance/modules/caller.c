#include <plan.h>

static plan_step make(void) {
  plan_scope(.retries = 2);
  plan_value step = PLAN_MAP({"op", plan_text("files.directory")}, {"path", plan_text("made")});
  plan_module_fact("m.look", PLAN_MAP({"steps", PLAN_LIST(PLAN_MAP({"project_file", plan_text("none")}))}));
  return plan_module("m.run", PLAN_MAP({"steps", PLAN_LIST(step)}, {"name", plan_text("Mine")}, {"timeout", plan_integer(9)})).step;
}

int main(void) {
  plan_step made = make();
  plan_called typed = plan_module("m.typed", PLAN_MAP({"port", plan_integer(80)}));
  long long port = plan_as_integer(plan_get(typed.value, "port"));
  server_shell(PLAN_TEXTS(plan_format("echo %lld", port)), .when = plan_changed(made));
}
