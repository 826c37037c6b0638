// Taking values apart.
#include "internal.h"

plan_kind plan_kind_of(plan_value value) { return value ? value->kind : PLAN_KIND_NULL; }

static const char *describe(plan_value value) {
  switch (plan_kind_of(value)) {
  case PLAN_KIND_NULL: return value ? "null" : "missing";
  case PLAN_KIND_BOOLEAN: return value->boolean ? "the boolean true" : "the boolean false";
  case PLAN_KIND_INTEGER: return plan_format("the integer %lld", (long long)value->integer);
  case PLAN_KIND_FLOAT: return plan_format("the number %g", value->number);
  case PLAN_KIND_TEXT: return "text";
  case PLAN_KIND_BYTES: return "bytes";
  case PLAN_KIND_LIST: return "a list";
  case PLAN_KIND_MAP: return "a map";
  default: return plan_format("a `%s` value", value->bytes.data);
  }
}

static const char *origin(plan_value value) {
  return value && value->origin ? value->origin : "a value";
}

static bool is_secret(plan_value value) {
  if (plan_kind_of(value) != PLAN_KIND_TAGGED) return false;
  const char *tag = value->bytes.data;
  return !strcmp(tag, "secret") || !strcmp(tag, "concat") || !strcmp(tag, "encoded");
}

/// Gives the value if it is of either kind.
static plan_value expect(plan_place at, plan_value value, plan_kind one, plan_kind other,
                         const char *wanted) {
  plan_kind kind = plan_kind_of(value);
  if (kind == one || kind == other) return value;
  if (is_secret(value) && (one == PLAN_KIND_TEXT || other == PLAN_KIND_TEXT)) {
    plan_fail_(at, "a secret cannot be formatted into a string\n"
                   "hint: join it to text with `PLAN_COMPOSE(plan_text(\"token=\"), secret)`");
  }
  if (kind == PLAN_KIND_TAGGED && !strcmp(value->bytes.data, "unavailable")) {
    const char *why = plan_as_text_(at, value->entries[0].value);
    plan_fail_(at, plan_format("%s is unavailable: %s", origin(value), why));
  }
  plan_fail_(at, plan_format("%s must be %s, not %s", origin(value), wanted, describe(value)));
}

bool plan_as_boolean_(plan_place at, plan_value value) {
  return expect(at, value, PLAN_KIND_BOOLEAN, PLAN_KIND_BOOLEAN, "a boolean")->boolean;
}

int64_t plan_as_integer_(plan_place at, plan_value value) {
  return expect(at, value, PLAN_KIND_INTEGER, PLAN_KIND_INTEGER, "an integer")->integer;
}

double plan_as_float_(plan_place at, plan_value value) {
  expect(at, value, PLAN_KIND_FLOAT, PLAN_KIND_INTEGER, "a number");
  return value->kind == PLAN_KIND_FLOAT ? value->number : (double)value->integer;
}

const char *plan_as_text_(plan_place at, plan_value value) {
  plan_bytes_t bytes = expect(at, value, PLAN_KIND_TEXT, PLAN_KIND_BYTES, "text")->bytes;
  if (strlen(bytes.data) != bytes.size) {
    plan_fail_(at, plan_format("%s holds a NUL: read it with plan_as_bytes", origin(value)));
  }
  return bytes.data;
}

plan_bytes_t plan_as_bytes_(plan_place at, plan_value value) {
  return expect(at, value, PLAN_KIND_TEXT, PLAN_KIND_BYTES, "text or bytes")->bytes;
}

plan_text_list_t plan_as_texts_(plan_place at, plan_value value) {
  size_t count = expect(at, value, PLAN_KIND_LIST, PLAN_KIND_LIST, "a list")->count;
  const char **items = plan_allocate_(count, sizeof *items);
  for (size_t index = 0; index < count; index++) items[index] = plan_as_text_(at, value->entries[index].value);
  return (plan_text_list_t){items, count};
}

size_t plan_count_(plan_place at, plan_value value) {
  return expect(at, value, PLAN_KIND_LIST, PLAN_KIND_MAP, "a list or a map")->count;
}

static plan_entry entry(plan_place at, plan_value value, size_t index) {
  if (index >= plan_count_(at, value)) {
    plan_fail_(at, plan_format("%s has no index %zu: its count is %zu", origin(value), index, value->count));
  }
  return value->entries[index];
}

plan_value plan_item_(plan_place at, plan_value value, size_t index) {
  return entry(at, value, index).value;
}

const char *plan_key_(plan_place at, plan_value value, size_t index) {
  return entry(at, expect(at, value, PLAN_KIND_MAP, PLAN_KIND_MAP, "a map"), index).key;
}

plan_value plan_get_(plan_place at, plan_value value, const char *key) {
  expect(at, value, PLAN_KIND_MAP, PLAN_KIND_MAP, "a map");
  for (size_t index = 0; index < value->count; index++) {
    if (!strcmp(value->entries[index].key, key)) return value->entries[index].value;
  }
  return NULL;
}
