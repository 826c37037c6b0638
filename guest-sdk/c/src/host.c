// The inventory.
#include "internal.h"

// The bindings take `none` as NULL.
#define OPTIONAL(text) ((text) ? (bindings_string_t[]){plan_lower_text_(text)} : NULL)

const char *host_name(void) {
  bindings_string_t name;
  plan_guest_inventory_name(&name);
  return plan_lift_text_(name);
}

uint64_t host_jitter(void) { return plan_guest_inventory_jitter(); }

plan_text_list_t host_all(void) { return host_group(NULL); }

plan_text_list_t host_group(const char *group) {
  bindings_list_string_t names;
  plan_guest_inventory_hosts(OPTIONAL(group), &names);
  return plan_lift_texts_(names);
}

plan_text_list_t host_groups_(plan_place at, const char *host) {
  bindings_list_string_t names;
  plan_guest_inventory_groups(OPTIONAL(host), plan_lower_place_(at), &names);
  return plan_lift_texts_(names);
}

bool host_in_group(const char *group) {
  plan_text_list_t groups = host_groups();
  for (size_t index = 0; index < groups.count; index++) {
    if (!strcmp(groups.items[index], group)) return true;
  }
  return false;
}

plan_value host_data_(plan_place at, const char *host, const char *key, bool is_needed) {
  plan_guest_types_tree_t tree;
  plan_guest_inventory_data(OPTIONAL(host), OPTIONAL(key), plan_lower_place_(at), &tree);
  struct plan_node *value = plan_lift_tree_(tree);
  if (!is_needed && plan_kind_of(value) == PLAN_KIND_NULL) return NULL;
  const char *whose = host ? plan_format("the data of %s", host) : "the host's data";
  if (!value) plan_fail_(at, plan_format("%s has no `%s`", whose, key));
  value->origin = key ? plan_format("`%s` in %s", key, whose) : whose;
  return value;
}
