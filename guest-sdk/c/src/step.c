// Emitting steps and reading facts, with the options of the scopes around them.
#include "internal.h"

static plan_value scoped;

static plan_value merged(plan_value older, plan_value newer, bool are_options) {
  if (plan_kind_of(older) != PLAN_KIND_MAP) return newer ? newer : older;
  if (plan_kind_of(newer) != PLAN_KIND_MAP) return newer ? newer : older;
  struct plan_node *all = plan_node_(PLAN_KIND_MAP, older->count + newer->count);
  for (all->count = 0; all->count < older->count; all->count++) all->entries[all->count] = older->entries[all->count];
  for (size_t index = 0; index < newer->count; index++) {
    plan_entry entry = newer->entries[index];
    size_t at = 0;
    while (at < all->count && strcmp(all->entries[at].key, entry.key)) at++;
    if (at == all->count) {
      all->count++;
    } else if (are_options) {
      plan_value old = all->entries[at].value;
      bool is_condition = !strcmp(entry.key, "when");
      entry.value = is_condition ? plan_tagged("all", PLAN_LIST(old, entry.value)) : merged(old, entry.value, false);
    }
    all->entries[at] = entry;
  }
  return all;
}

// Conditions add up, and so do maps. Anything else replaces what was there.
plan_value plan_merge_(plan_value older, plan_value newer) { return merged(older, newer, true); }

plan_value plan_enter_(plan_value options) {
  plan_value outer = scoped;
  scoped = plan_merge_(outer, options);
  return outer;
}

void plan_leave_(plan_value *outer) { scoped = *outer; }

plan_step plan_emit_(plan_place at, const char *kind, plan_value args, plan_value options) {
  bindings_string_t name = plan_lower_text_(kind);
  plan_guest_types_tree_t flat_args = plan_lower_tree_(args);
  plan_guest_types_tree_t flat_options = plan_lower_tree_(plan_merge_(scoped, options));
  uint32_t handle = plan_guest_operations_emit(&name, &flat_args, &flat_options, plan_lower_place_(at));
  plan_free_tree_(flat_args);
  plan_free_tree_(flat_options);
  return (plan_step){handle + 1};
}

// A scope's condition is decided at apply, long after a fact is read.
static plan_value scoped_for_facts(void) {
  if (!scoped) return NULL;
  struct plan_node *kept = plan_node_(PLAN_KIND_MAP, scoped->count);
  kept->count = 0;
  for (size_t index = 0; index < scoped->count; index++) {
    if (strcmp(scoped->entries[index].key, "when")) kept->entries[kept->count++] = scoped->entries[index];
  }
  return kept;
}

static plan_value ask(__typeof__(plan_guest_facts_get) *get, plan_place at, const char *name, plan_value args,
                      plan_value options) {
  bindings_string_t fact = plan_lower_text_(name);
  plan_guest_types_tree_t result, flat_args = plan_lower_tree_(args);
  plan_guest_types_tree_t flat_options = plan_lower_tree_(plan_merge_(scoped_for_facts(), options));
  get(&fact, &flat_args, &flat_options, plan_lower_place_(at), &result);
  plan_free_tree_(flat_args);
  plan_free_tree_(flat_options);
  struct plan_node *value = plan_lift_tree_(result);
  if (value) value->origin = plan_copy_(fact.ptr, fact.len);
  return value;
}

plan_value plan_ask_(plan_place at, const char *name, plan_value args, plan_value options) {
  return ask(plan_guest_facts_get, at, name, args, options);
}

plan_value plan_module_fact_(plan_place at, const char *name, plan_value args) {
  return ask(plan_guest_modules_fact, at, name, args, NULL);
}

plan_called plan_module_(plan_place at, const char *operation, plan_value args) {
  bindings_string_t name = plan_lower_text_(operation);
  plan_guest_types_tree_t flat_args = plan_lower_tree_(args), flat_options = plan_lower_tree_(scoped);
  plan_guest_modules_tuple2_tree_step_t result;
  plan_guest_modules_call(&name, &flat_args, &flat_options, plan_lower_place_(at), &result);
  plan_free_tree_(flat_args);
  plan_free_tree_(flat_options);
  return (plan_called){{result.f1 + 1}, plan_lift_tree_(result.f0)};
}

static uint32_t handle(plan_place at, plan_step step) {
  if (!step.number_) plan_fail_(at, "this step was never emitted");
  return step.number_ - 1;
}

// A condition is a tagged value. Its own pointer type only keeps the two apart for the compiler.
plan_condition plan_outcome_(plan_place at, const char *tag, plan_step step) {
  return (plan_condition)plan_tagged(tag, plan_integer(handle(at, step)));
}

plan_condition plan_not(plan_condition condition) {
  return (plan_condition)plan_tagged("not", (plan_value)condition);
}

/// The list inside a condition with this tag, or else a list of the condition alone.
static plan_value parts(const char *tag, plan_condition condition) {
  plan_value value = (plan_value)condition;
  return value && !strcmp(value->bytes.data, tag) ? value->entries[0].value : PLAN_LIST(value);
}

// Lists of the same kind are spliced, so that a fold over many steps does not nest.
static plan_condition join(const char *tag, const plan_condition *conditions, size_t count) {
  size_t total = 0;
  for (size_t index = 0; index < count; index++) total += parts(tag, conditions[index])->count;
  struct plan_node *list = plan_node_(PLAN_KIND_LIST, total);
  for (size_t index = 0, at = 0; index < count; index++) {
    plan_value more = parts(tag, conditions[index]);
    for (size_t part = 0; part < more->count; part++) list->entries[at++] = more->entries[part];
  }
  return (plan_condition)plan_tagged(tag, list);
}

plan_condition plan_any(const plan_condition *conditions, size_t count) {
  return join("any", conditions, count);
}

plan_condition plan_all(const plan_condition *conditions, size_t count) {
  return join("all", conditions, count);
}

bool plan_will_change_(plan_place at, plan_step step) {
  uint32_t number = handle(at, step);
  return plan_guest_operations_will_change(number, plan_lower_place_(at));
}

void plan_section_(plan_place at, const char *name) {
  bindings_string_t text = plan_lower_text_(name);
  plan_guest_operations_section(&text, plan_lower_place_(at));
}
