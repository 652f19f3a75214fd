#include "job/lineage.h"

#include <limits.h>
#include <stdlib.h>

#include "base/interpose.h"
#include "base/system.h"
#include "base/text.h"
#include "job/hydra.h"
#include "job/launch.h"

static char assignment[PATH_MAX + 160];

static uint64_t own_proxy;

bool lineage_read(struct lineage *lineage) {
    uint64_t fingerprint, proxy;
    uint64_t *numbers[] = {&fingerprint, &proxy, &lineage->job, &lineage->rank, &lineage->size, &lineage->first_pid};
    lineage->directory = take_numbers(environment(LINEAGE_VARIABLE), numbers, COUNT_OF(numbers));
    if (!lineage->directory || fingerprint != launch_fingerprint())
        return false;
    // Hydra's variables may be the same in a rank and in a job that it launches. A child that closed PMI_FD has no
    // proxy.
    uint64_t present = proxy ? hydra_proxy() : 0;
    return !present || present == proxy;
}

void lineage_start(void) {
    own_proxy = hydra_proxy();
    FORMAT(assignment, LINEAGE_VARIABLE "=");
    // A shell has a putenv of its own, which does not work before main.
    NEXT(putenv)(assignment);
}

void lineage_pass_on(const struct lineage *lineage) {
    FORMAT(assignment, LINEAGE_VARIABLE "=%lu:%lu:%lu:%lu:%lu:%lu:%s", launch_fingerprint(), own_proxy, lineage->job,
           lineage->rank, lineage->size, lineage->first_pid, lineage->directory);
}
