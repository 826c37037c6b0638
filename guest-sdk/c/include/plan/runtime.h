// Logging, failing, the time and the project's files.
#pragma once

#include "value.h"

/// As `printf`, into a new string.
__attribute__((format(printf, 1, 2))) const char *plan_format(const char *format, ...);
const char *plan_join(plan_text_list_t texts, const char *separator);

/// Logs a line that only `--verbose` shows. These four take a format, as `printf` does.
#define plan_debug(...) plan_log_(PLAN_HERE, 0, plan_format(__VA_ARGS__))
#define plan_info(...) plan_log_(PLAN_HERE, 1, plan_format(__VA_ARGS__))
#define plan_warn(...) plan_log_(PLAN_HERE, 2, plan_format(__VA_ARGS__))
/// Ends the deploy and fails this host. The others go on.
#define plan_fail(...) plan_fail_(PLAN_HERE, plan_format(__VA_ARGS__))

/// When the run started, in nanoseconds since 1970. `--now` sets it.
uint64_t plan_now(void);

/// Reads a file, by its path from the project folder. Gives NULL, or else why it could not.
__attribute__((warn_unused_result)) const char *project_read(const char *path, plan_bytes_t *content);
/// Lists the names in a folder, sorted. Gives NULL, or else why it could not.
__attribute__((warn_unused_result)) const char *project_entries(const char *path, plan_text_list_t *names);

void plan_log_(plan_place at, uint8_t level, const char *message);
_Noreturn void plan_fail_(plan_place at, const char *message);
