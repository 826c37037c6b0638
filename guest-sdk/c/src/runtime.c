// The entry point, logging, failing and the project's files.
#include <stdarg.h>
#include <stdlib.h>

#include "internal.h"

// The symbol that either form of `main` is reached by in WebAssembly.
int __main_void(void);

void exports_plan_guest_entry_run(void) {
  // What was printed is shown even if the deploy then fails.
  setvbuf(stdout, NULL, _IONBF, 0);
  int status = __main_void();
  if (status) plan_fail_((plan_place){0}, plan_format("the deploy's main returned %d", status));
}

const char *plan_format(const char *format, ...) {
  va_list arguments;
  char *text;
  va_start(arguments, format);
  int size = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (size < 0) plan_fail_((plan_place){0}, "plan_format cannot format its arguments");
  return text;
}

const char *plan_join(plan_text_list_t texts, const char *separator) {
  size_t size = 1;
  for (size_t index = 0; index < texts.count; index++) size += strlen(separator) + strlen(texts.items[index]);
  char *joined = plan_allocate_(size, 1), *end = joined;
  for (size_t index = 0; index < texts.count; index++) {
    end = stpcpy(stpcpy(end, index ? separator : ""), texts.items[index]);
  }
  return joined;
}

void plan_log_(plan_place at, uint8_t level, const char *message) {
  bindings_string_t text = plan_lower_text_(message);
  plan_guest_runtime_log(level, &text, plan_lower_place_(at));
}

_Noreturn void plan_fail_(plan_place at, const char *message) {
  bindings_string_t text = plan_lower_text_(message);
  plan_guest_runtime_fail(&text, plan_lower_place_(at));
  __builtin_trap();
}

uint64_t plan_now(void) { return plan_guest_runtime_now(); }

const char *project_read(const char *path, plan_bytes_t *content) {
  bindings_string_t error, text = plan_lower_text_(path);
  bindings_list_u8_t bytes;
  *content = (plan_bytes_t){"", 0};
  if (!plan_guest_project_read(&text, &bytes, &error)) return plan_lift_text_(error);
  *content = (plan_bytes_t){plan_copy_(bytes.ptr, bytes.len), bytes.len};
  if (bytes.len) free(bytes.ptr);
  return NULL;
}

const char *project_entries(const char *path, plan_text_list_t *names) {
  bindings_string_t error, text = plan_lower_text_(path);
  bindings_list_string_t found;
  *names = (plan_text_list_t){0};
  if (!plan_guest_project_entries(&text, &found, &error)) return plan_lift_text_(error);
  *names = plan_lift_texts_(found);
  return NULL;
}
