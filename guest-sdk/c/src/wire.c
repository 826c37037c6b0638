// Between the SDK's types and those of the bindings.
#include <stdlib.h>

#include "internal.h"

typedef plan_guest_types_node_t flat_node;
typedef plan_guest_types_tree_t flat_tree;

_Static_assert(PLAN_KIND_TAGGED == PLAN_GUEST_TYPES_NODE_TAGGED, "a kind is its node's case");

// The host traps on a string that is not UTF-8, so stray bytes become question marks.
bindings_string_t plan_lower_text_(const char *text) {
  if (!text) text = "";
  size_t size = strlen(text), good = plan_utf8_prefix_(text, size);
  char *clean = (char *)(good == size ? text : plan_copy_(text, size));
  for (; good < size; good += plan_utf8_prefix_(clean + good, size - good)) clean[good] = '?';
  return (bindings_string_t){(uint8_t *)clean, size};
}

plan_guest_types_call_path_t *plan_lower_place_(plan_place at) {
  static plan_guest_types_frame_t frame;
  static plan_guest_types_call_path_t path;
  if (at.file && !strncmp(at.file, "./", 2)) at.file += 2;
  frame = (plan_guest_types_frame_t){plan_lower_text_(at.file), at.line, 0};
  path = (plan_guest_types_call_path_t){&frame, at.file != NULL};
  return &path;
}

static size_t count_nodes(plan_value value) {
  size_t count = 1;
  for (size_t index = 0; value && index < value->count; index++) count += count_nodes(value->entries[index].value);
  return count;
}

static uint32_t flatten(plan_value value, flat_tree *tree) {
  flat_node node = {.tag = plan_kind_of(value)};
  switch (plan_kind_of(value)) {
  case PLAN_KIND_NULL: break;
  case PLAN_KIND_BOOLEAN: node.val.boolean = value->boolean; break;
  case PLAN_KIND_INTEGER: node.val.integer = value->integer; break;
  case PLAN_KIND_FLOAT: node.val.float_ = value->number; break;
  case PLAN_KIND_TEXT:
    node.val.text = (bindings_string_t){(uint8_t *)value->bytes.data, value->bytes.size};
    break;
  case PLAN_KIND_BYTES:
    node.val.bytes = (bindings_list_u8_t){(uint8_t *)value->bytes.data, value->bytes.size};
    break;
  case PLAN_KIND_LIST:
    node.val.list.ptr = plan_allocate_(value->count, sizeof *node.val.list.ptr);
    node.val.list.len = value->count;
    for (size_t index = 0; index < value->count; index++) {
      node.val.list.ptr[index] = flatten(value->entries[index].value, tree);
    }
    break;
  case PLAN_KIND_MAP:
    node.val.map.ptr = plan_allocate_(value->count, sizeof *node.val.map.ptr);
    node.val.map.len = value->count;
    for (size_t index = 0; index < value->count; index++) {
      node.val.map.ptr[index].f0 = plan_lower_text_(value->entries[index].key);
      node.val.map.ptr[index].f1 = flatten(value->entries[index].value, tree);
    }
    break;
  case PLAN_KIND_TAGGED:
    node.val.tagged.f0 = plan_lower_text_(value->bytes.data);
    node.val.tagged.f1 = flatten(value->entries[0].value, tree);
    break;
  }
  tree->ptr[tree->len] = node;
  return tree->len++;
}

flat_tree plan_lower_tree_(plan_value value) {
  flat_tree tree = {plan_allocate_(count_nodes(value), sizeof(flat_node)), 0};
  flatten(value, &tree);
  return tree;
}

void plan_free_tree_(flat_tree *tree) {
  for (flat_node *node = tree->ptr; node < tree->ptr + tree->len; node++) {
    if (node->tag == PLAN_KIND_LIST) free(node->val.list.ptr);
    if (node->tag == PLAN_KIND_MAP) free(node->val.map.ptr);
  }
  free(tree->ptr);
}

static plan_bytes_t copied(const uint8_t *data, size_t size) {
  return (plan_bytes_t){plan_copy_(data, size), size};
}

const char *plan_lift_text_(bindings_string_t text) {
  const char *copy = plan_copy_(text.ptr, text.len);
  bindings_string_free(&text);
  return copy;
}

plan_text_list_t plan_lift_texts_(bindings_list_string_t texts) {
  const char **items = plan_allocate_(texts.len, sizeof *items);
  for (size_t index = 0; index < texts.len; index++) items[index] = plan_lift_text_(texts.ptr[index]);
  if (texts.len) free(texts.ptr);
  return (plan_text_list_t){items, texts.len};
}

static size_t count_children(const flat_node *flat) {
  if (flat->tag == PLAN_KIND_LIST) return flat->val.list.len;
  return flat->tag == PLAN_KIND_MAP ? flat->val.map.len : flat->tag == PLAN_KIND_TAGGED;
}

static struct plan_node *lift(flat_tree tree, size_t at) {
  const flat_node *flat = &tree.ptr[at];
  struct plan_node *node = plan_node_(flat->tag, count_children(flat));
  switch (node->kind) {
  case PLAN_KIND_NULL: break;
  case PLAN_KIND_BOOLEAN: node->boolean = flat->val.boolean; break;
  case PLAN_KIND_INTEGER: node->integer = flat->val.integer; break;
  case PLAN_KIND_FLOAT: node->number = flat->val.float_; break;
  case PLAN_KIND_TEXT: node->bytes = copied(flat->val.text.ptr, flat->val.text.len); break;
  case PLAN_KIND_BYTES: node->bytes = copied(flat->val.bytes.ptr, flat->val.bytes.len); break;
  case PLAN_KIND_LIST:
    for (size_t index = 0; index < node->count; index++) {
      node->entries[index].value = lift(tree, flat->val.list.ptr[index]);
    }
    break;
  case PLAN_KIND_MAP:
    for (size_t index = 0; index < node->count; index++) {
      bindings_string_t key = flat->val.map.ptr[index].f0;
      node->entries[index] = (plan_entry){plan_copy_(key.ptr, key.len), lift(tree, flat->val.map.ptr[index].f1)};
    }
    break;
  case PLAN_KIND_TAGGED:
    node->bytes = copied(flat->val.tagged.f0.ptr, flat->val.tagged.f0.len);
    node->entries[0].value = lift(tree, flat->val.tagged.f1);
    break;
  }
  return node;
}

struct plan_node *plan_lift_tree_(flat_tree tree) {
  struct plan_node *root = tree.len ? lift(tree, tree.len - 1) : NULL;
  plan_guest_types_tree_free(&tree);
  return root;
}
