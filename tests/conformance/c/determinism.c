// The twin of ../rust/determinism.
#include <plan.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "say.h"

static const char *reached(bool reached) { return reached ? "reached" : "nothing"; }

int main(void) {
  say("time %lld", (long long)time(NULL));
  srand((unsigned)time(NULL));
  say("random %d", rand());
  // C has no hash map. One keyed by pointers would be ordered by addresses such as this.
  say("order %p", malloc(1));

  // This C library cannot open a socket, so all that is left is to look for one that was handed down.
  bool has_socket = false;
  for (int descriptor = 0; descriptor < 16; descriptor++) {
    struct stat status;
    has_socket |= !fstat(descriptor, &status) && S_ISSOCK(status.st_mode);
  }
  say("network %s", reached(has_socket));
  say("environment %s", reached(getenv("PLAN_CONFORMANCE")));
  const char *outside = plan_as_text(host_data("outside"));
  plan_bytes_t content;
  say("outside %s", reached(fopen(outside, "r") || !project_read(outside, &content)));
}
