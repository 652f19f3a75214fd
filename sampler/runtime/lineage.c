#include "lineage.h"

#include <limits.h>
#include <stdlib.h>

#include "interpose.h"
#include "launch.h"
#include "system.h"
#include "text.h"

#define VARIABLE "PAT_RT_PARENT"

static char assignment[PATH_MAX + 128];

bool lineage_read(struct lineage *lineage) {
    const char *text = environment(VARIABLE);
    uint64_t fingerprint;
    uint64_t *numbers[] = {&fingerprint, &lineage->job, &lineage->rank, &lineage->size, &lineage->first_pid};
    for (size_t i = 0; text && i < COUNT_OF(numbers); i++) {
        *numbers[i] = take_number(&text);
        text = text_after(text, ":");
    }
    lineage->directory = text;
    return text && fingerprint == launch_fingerprint();
}

void lineage_start(void) {
    FORMAT(assignment, VARIABLE "=");
    // A shell has a putenv of its own, which does not work before main.
    NEXT(putenv)(assignment);
}

void lineage_pass_on(const struct lineage *lineage) {
    FORMAT(assignment, VARIABLE "=%lu:%lu:%lu:%lu:%lu:%s", launch_fingerprint(), lineage->job, lineage->rank,
           lineage->size, lineage->first_pid, lineage->directory);
}
