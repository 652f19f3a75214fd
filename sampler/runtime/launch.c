#include "launch.h"

#include <string.h>
#include <sys/socket.h>

#include "system.h"
#include "text.h"

static const struct launcher {
    const char *name;
    const char *rank;
    const char *size;
    const char *job;
} launchers[] = {
#define LAUNCHER(name, rank, size, job) {name, rank, size, job},
#include "launchers.def"
};

// A digest of the variables named that are set, or 0 for none.
static uint64_t digest(const char *names) {
    uint64_t hash = 0;
    for (; *names; names += strspn(names, " ")) {
        char name[64];
        size_t length = strcspn(names, " ");
        FORMAT(name, "%.*s", (int)length, names);
        const char *value = environment(name);
        if (value)
            hash = text_hash(text_hash(hash, name), value);
        names += length;
    }
    return hash;
}

static unsigned number_in(const char *name) {
    const char *value = *name ? environment(name) : NULL;
    return value ? (unsigned)take_number(&value) : 0;
}

// Hydra's proxy holds the other end of PMI_FD, and its --control-port is where mpirun listens,
// which all nodes share. Asking through PMI itself would break programs that do not use MPI.
// sampler/task.go does the same for the commands, which run without the runtime.
static uint64_t hydra_job(void) {
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (!environment("PMI_FD") || SYSTEM(getsockopt, number_in("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return 0;
    char path[64];
    char arguments[4096];
    FORMAT(path, "/proc/%u/cmdline", (unsigned)peer.pid);
    long length = read_file(path, arguments, sizeof arguments);
    for (long at = 0; at < length; at += (long)text_length(arguments + at) + 1) {
        long value = at + (long)sizeof "--control-port";
        if (text_equal(arguments + at, "--control-port") && value < length)
            return text_hash(0, arguments + value);
    }
    return 0;
}

static bool has_launched(const struct launcher *row) {
    // A batch script has SLURM_PROCID too, but is no step.
    if (text_equal(row->name, "srun") && !environment(row->size))
        return false;
    // On a Cray, srun sets PALS's variables too, with JOB.STEP where PALS has a UUID.
    if (text_equal(row->name, "PALS") && environment("SLURM_STEP_ID") && strchr(environment(row->job) ?: "", '.'))
        return false;
    return environment(row->rank);
}

struct launch launch_identify(void) {
    struct launch anonymous = {.size = 1};
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++) {
        if (!has_launched(row))
            continue;
        struct launch launch = {row->name, number_in(row->rank), number_in(row->size),
                                *row->job ? digest(row->job) : hydra_job()};
        // Others than Hydra set PMI_RANK too, so a later row may still know this rank's job.
        bool is_same_rank = launch.rank == anonymous.rank && launch.size == anonymous.size;
        if (launch.job && (!anonymous.launcher || is_same_rank))
            return launch;
        if (!anonymous.launcher)
            anonymous = launch;
    }
    return anonymous;
}

uint64_t launch_fingerprint(void) {
    uint64_t hash = 0;
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++)
        if (environment(row->rank))
            hash = mix(mix(hash, digest(row->rank)), digest(row->job));
    return hash;
}
