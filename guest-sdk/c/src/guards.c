// Takes the place of parts of the C library and of the compiler's runtime, so that a mistake fails
// the deploy with its line. In WebAssembly a null pointer would otherwise read as zeros.
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

_Noreturn void __assert_fail(const char *claim, const char *file, int line, const char *function) {
  plan_fail_((plan_place){file, line}, plan_format("an assertion failed in %s: %s", function, claim));
}

// Each check hands over a record that starts with a file and a line.
#define CHECK(name, parameters, what)                                                              \
  _Noreturn void __ubsan_handle_##name parameters { plan_fail_(*at, "the deploy " what); }

#pragma clang diagnostic ignored "-Wunused-parameter"

CHECK(type_mismatch_v1_abort, (plan_place *at, void *pointer), "used a null pointer")
CHECK(out_of_bounds_abort, (plan_place *at, void *index), "indexed an array out of its bounds")
CHECK(divrem_overflow_abort, (plan_place *at, void *left, void *right), "divided by zero")
CHECK(builtin_unreachable, (plan_place *at), "reached code that is marked unreachable")

static _Noreturn void refuse(const char *function) {
  const char *why = "a deploy's random numbers are predictable, so %s is off: "
                    "make secrets with `plan secret generate`";
  plan_fail_((plan_place){0}, plan_format(why, function));
}

int getentropy(void *buffer, size_t size) { refuse(__func__); }
uint32_t arc4random(void) { refuse(__func__); }
void arc4random_buf(void *buffer, size_t size) { refuse(__func__); }
uint32_t arc4random_uniform(uint32_t bound) { refuse(__func__); }
