// Each host loops over its own list of users.
#include <plan.h>

int main(void) {
  plan_text_list_t users = plan_as_texts(host_data("users"));
  for (size_t index = 0; index < users.count; index++) {
    const char *login = users.items[index];
    server_shell(PLAN_TEXTS(plan_format("echo %s", login)),
                 .name = plan_format("Create %s user on %s", login, host_name()));
  }
}
