// The host that the deploy is running for, and the rest of the inventory.
#pragma once

#include "value.h"

/// This host's name in the inventory.
const char *host_name(void);
/// This host's groups, sorted.
#define host_groups() host_groups_of(NULL)
/// Whether this host is in a group, directly or through a child group.
bool host_in_group(const char *group);
/// A value of this host's data. The deploy fails if it is missing.
#define host_data(key) host_data_of(NULL, key)
/// A value of this host's data, or NULL if it is missing or null.
#define host_find(key) host_find_of(NULL, key)
/// All of this host's data, as a map.
#define host_all_data() host_data_of(NULL, NULL)
/// A reference to a secret that `plan.toml` defines. It goes in a field such as `.content_secret`,
/// or in the map of `.env` or `.vars`.
#define host_secret(name) plan_tagged("secret", plan_text(name))
/// A number that differs between hosts and stays the same for each, to spread out schedules.
uint64_t host_jitter(void);

/// The names of every host of the inventory, whatever `--limit` selects.
plan_text_list_t host_all(void);
/// The names of a group's hosts, whatever `--limit` selects.
plan_text_list_t host_group(const char *group);
#define host_groups_of(host) host_groups_(PLAN_HERE, host)
#define host_data_of(host, key) host_data_(PLAN_HERE, host, key, true)
#define host_find_of(host, key) host_data_(PLAN_HERE, host, key, false)

plan_text_list_t host_groups_(plan_place at, const char *host);
plan_value host_data_(plan_place at, const char *host, const char *key, bool is_needed);
