// Data of any shape: host data, lists, maps and a template's variables.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char *file;
  uint32_t line;
} plan_place;

#define PLAN_HERE ((plan_place){__FILE__, __LINE__})

/// A value never changes. NULL is no value at all, as for an argument that is left out.
typedef const struct plan_node *plan_value;

typedef enum {
  PLAN_KIND_NULL,
  PLAN_KIND_BOOLEAN,
  PLAN_KIND_INTEGER,
  PLAN_KIND_FLOAT,
  PLAN_KIND_TEXT,
  PLAN_KIND_BYTES,
  PLAN_KIND_LIST,
  PLAN_KIND_MAP,
  PLAN_KIND_TAGGED,
} plan_kind;

typedef struct {
  const char *key;
  plan_value value;
} plan_entry;

/// Any bytes. A NUL follows them, which `size` does not count.
typedef struct {
  const char *data;
  size_t size;
} plan_bytes_t;

typedef struct {
  const char *const *items;
  size_t count;
} plan_text_list_t;

plan_value plan_null(void);
plan_value plan_boolean(bool value);
plan_value plan_integer(int64_t value);
plan_value plan_float(double value);
/// Text, or bytes where it is not UTF-8. NULL gives no value.
plan_value plan_text(const char *text);
/// As `plan_text`, for what may hold a NUL.
plan_value plan_bytes(const void *data, size_t size);
plan_value plan_list(const plan_value *items, size_t count);
plan_value plan_texts(const char *const *items, size_t count);
plan_value plan_integers(const int64_t *items, size_t count);
/// It keeps its order, and leaves out the entries that have no value.
plan_value plan_map(const plan_entry *entries, size_t count);
/// A map of texts, from keys and values in turn. `count` counts both.
#define plan_pairs(...) plan_pairs_(PLAN_HERE, __VA_ARGS__)
plan_value plan_tagged(const char *tag, plan_value inner);
/// A secret, or text that holds some, as "shell", "json", "url" or "base64".
plan_value plan_encoded(const char *encoding, plan_value secret);

#define PLAN_ARRAY_(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)

/// `PLAN_LIST(plan_integer(1), plan_text("a"))`
#define PLAN_LIST(...) plan_list(PLAN_ARRAY_(plan_value, __VA_ARGS__))
/// `PLAN_TEXTS("nginx", "curl")`
#define PLAN_TEXTS(...) plan_texts(PLAN_ARRAY_(const char *, __VA_ARGS__))
/// `PLAN_INTEGERS(0, 3)`
#define PLAN_INTEGERS(...) plan_integers(PLAN_ARRAY_(int64_t, __VA_ARGS__))
/// `PLAN_MAP({"port", plan_integer(80)}, {"name", plan_text("web")})`
#define PLAN_MAP(...) plan_map(PLAN_ARRAY_(plan_entry, __VA_ARGS__))
/// `PLAN_PAIRS("LANG", "C", "TZ", "UTC")`
#define PLAN_PAIRS(...) plan_pairs(PLAN_ARRAY_(const char *, __VA_ARGS__))
/// Joins text and secrets: `PLAN_COMPOSE(plan_text("password="), host_secret("db"))`
#define PLAN_COMPOSE(...) plan_tagged("concat", PLAN_LIST(__VA_ARGS__))

/// No value counts as null.
plan_kind plan_kind_of(plan_value value);

// Each of these fails the deploy at the caller's line if the value is of another kind.

#define plan_as_boolean(...) plan_as_boolean_(PLAN_HERE, __VA_ARGS__)
#define plan_as_integer(...) plan_as_integer_(PLAN_HERE, __VA_ARGS__)
/// An integer will do.
#define plan_as_float(...) plan_as_float_(PLAN_HERE, __VA_ARGS__)
/// Bytes will do, if they have no NUL.
#define plan_as_text(...) plan_as_text_(PLAN_HERE, __VA_ARGS__)
#define plan_as_bytes(...) plan_as_bytes_(PLAN_HERE, __VA_ARGS__)
#define plan_as_texts(...) plan_as_texts_(PLAN_HERE, __VA_ARGS__)
/// How many items a list has, or entries a map.
#define plan_count(...) plan_count_(PLAN_HERE, __VA_ARGS__)
/// `plan_item(list, index)`: an item of a list, or the value of a map's entry.
#define plan_item(...) plan_item_(PLAN_HERE, __VA_ARGS__)
/// `plan_key(map, index)`
#define plan_key(...) plan_key_(PLAN_HERE, __VA_ARGS__)
/// `plan_get(map, key)`, which is NULL for a missing key.
#define plan_get(...) plan_get_(PLAN_HERE, __VA_ARGS__)

plan_value plan_pairs_(plan_place at, const char *const *words, size_t count);
bool plan_as_boolean_(plan_place at, plan_value value);
int64_t plan_as_integer_(plan_place at, plan_value value);
double plan_as_float_(plan_place at, plan_value value);
const char *plan_as_text_(plan_place at, plan_value value);
plan_bytes_t plan_as_bytes_(plan_place at, plan_value value);
plan_text_list_t plan_as_texts_(plan_place at, plan_value value);
size_t plan_count_(plan_place at, plan_value value);
plan_value plan_item_(plan_place at, plan_value value, size_t index);
const char *plan_key_(plan_place at, plan_value value, size_t index);
plan_value plan_get_(plan_place at, plan_value value, const char *key);
plan_value plan_composed_(plan_place at, const char *data, size_t size, plan_value secret);
void *plan_allocate_(size_t count, size_t size);
