// Making values.
#include <stdlib.h>

#include "internal.h"

// An instance lasts for one host, so values are never freed.
void *plan_allocate_(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) plan_fail_((plan_place){0}, "the deploy ran out of memory");
  return memory;
}

const char *plan_copy_(const void *data, size_t size) {
  char *copy = plan_allocate_(size + 1, 1);
  if (size) memcpy(copy, data, size);
  return copy;
}

size_t plan_utf8_prefix_(const char *data, size_t size) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  const uint8_t *bytes = (const uint8_t *)data;
  for (size_t at = 0, more; at < size; at += 1 + more) {
    uint8_t first = bytes[at];
    more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    if (first < 0x80) continue;
    if (!more || first >= 0xf8 || more >= size - at) return at;
    uint32_t code = first & (0x3f >> more);
    for (size_t next = 1; next <= more; next++) {
      if ((bytes[at + next] & 0xc0) != 0x80) return at;
      code = code << 6 | (bytes[at + next] & 0x3f);
    }
    if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return at;
  }
  return size;
}

struct plan_node *plan_node_(plan_kind kind, size_t count) {
  struct plan_node *node = plan_allocate_(1, sizeof *node);
  node->kind = kind;
  node->count = count;
  if (count) node->entries = plan_allocate_(count, sizeof(plan_entry));
  return node;
}

plan_value plan_null(void) { return plan_node_(PLAN_KIND_NULL, 0); }

plan_value plan_boolean(bool value) {
  struct plan_node *node = plan_node_(PLAN_KIND_BOOLEAN, 0);
  node->boolean = value;
  return node;
}

plan_value plan_integer(int64_t value) {
  struct plan_node *node = plan_node_(PLAN_KIND_INTEGER, 0);
  node->integer = value;
  return node;
}

plan_value plan_float(double value) {
  struct plan_node *node = plan_node_(PLAN_KIND_FLOAT, 0);
  node->number = value;
  return node;
}

plan_value plan_text(const char *text) { return text ? plan_bytes(text, strlen(text)) : NULL; }

plan_value plan_bytes(const void *data, size_t size) {
  if (!data) return NULL;
  bool is_text = plan_utf8_prefix_(data, size) == size;
  struct plan_node *node = plan_node_(is_text ? PLAN_KIND_TEXT : PLAN_KIND_BYTES, 0);
  node->bytes = (plan_bytes_t){plan_copy_(data, size), size};
  return node;
}

plan_value plan_list(const plan_value *items, size_t count) {
  struct plan_node *node = plan_node_(PLAN_KIND_LIST, count);
  for (size_t index = 0; index < count; index++) node->entries[index].value = items[index];
  return node;
}

plan_value plan_texts(const char *const *items, size_t count) {
  struct plan_node *node = plan_node_(PLAN_KIND_LIST, count);
  for (size_t index = 0; index < count; index++) node->entries[index].value = plan_text(items[index]);
  return node;
}

plan_value plan_integers(const int64_t *items, size_t count) {
  struct plan_node *node = plan_node_(PLAN_KIND_LIST, count);
  for (size_t index = 0; index < count; index++) node->entries[index].value = plan_integer(items[index]);
  return node;
}

static void append(struct plan_node *map, const char *key, plan_value value) {
  if (!value) return;
  if (!key) plan_fail_((plan_place){0}, "a map's key is NULL");
  map->entries[map->count++] = (plan_entry){plan_copy_(key, strlen(key)), value};
}

plan_value plan_map(const plan_entry *entries, size_t count) {
  struct plan_node *node = plan_node_(PLAN_KIND_MAP, count);
  node->count = 0;
  for (size_t index = 0; index < count; index++) append(node, entries[index].key, entries[index].value);
  return node;
}

plan_value plan_pairs_(plan_place at, const char *const *words, size_t count) {
  if (count % 2) plan_fail_(at, "pairs need a value after each key, and the last key has none");
  struct plan_node *node = plan_node_(PLAN_KIND_MAP, count / 2);
  node->count = 0;
  for (size_t index = 0; index < count; index += 2) append(node, words[index], plan_text(words[index + 1]));
  return node;
}

plan_value plan_tagged(const char *tag, plan_value inner) {
  struct plan_node *node = plan_node_(PLAN_KIND_TAGGED, 1);
  node->bytes = (plan_bytes_t){plan_copy_(tag, strlen(tag)), strlen(tag)};
  node->entries[0].value = inner;
  return node;
}

plan_value plan_encoded(const char *encoding, plan_value secret) {
  return plan_tagged("encoded", PLAN_LIST(plan_text(encoding), secret));
}

plan_value plan_composed_(plan_place at, const char *data, size_t size, plan_value secret) {
  if (data && secret) plan_fail_(at, "give a field or its `_secret`, not both");
  return secret ? secret : plan_content_(data, size);
}

plan_value plan_flag_(plan_flag flag) { return flag == PLAN_UNSET ? NULL : plan_boolean(flag); }

plan_value plan_number_(int64_t number) { return number == PLAN_UNSET ? NULL : plan_integer(number); }

plan_value plan_seconds_(double seconds) {
  return seconds == (double)PLAN_UNSET ? NULL : plan_float(seconds);
}

plan_value plan_content_(const char *data, size_t size) {
  return size == SIZE_MAX ? plan_text(data) : plan_bytes(data, size);
}
