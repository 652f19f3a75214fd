#include "job/launch.h"

#include <string.h>

#include "base/system.h"
#include "base/text.h"
#include "job/hydra.h"

static const struct launcher {
    const char *name;
    const char *rank;
    const char *size;
    const char *job;
    const char *local_rank;
    const char *local_size;
    const char *node;
    const char *daemon;
    const char *unless;
} launchers[] = {
#define LAUNCHER(...) {__VA_ARGS__},
#include "tables/launchers.def"
};

// A digest of the variables named that are set, each up to the character given. 0 for none.
static uint64_t digest(const char *names, char end) {
    uint64_t hash = 0;
    for (char name[WORD_SIZE]; take_word(&names, name);) {
        const char *value = environment(name);
        if (value)
            hash = text_hash(hash, name);
        for (; value && *value && *value != end; value++)
            hash = mix(hash, (unsigned char)*value);
    }
    return hash;
}

static unsigned number_in(const char *name) {
    const char *value = *name ? environment(name) : NULL;
    return value ? (unsigned)take_number(&value) : 0;
}

static bool has_launched(const struct launcher *row) {
    bool is_excepted = *row->unless;
    const char *conditions = row->unless;
    for (char condition[WORD_SIZE]; take_word(&conditions, condition);) {
        bool is_negated = *condition == '!';
        char *part = condition;
        const char *value = environment(strsep(&part, "~") + is_negated);
        is_excepted &= (value && strstr(value, part ?: "")) != is_negated;
    }
    return environment(row->rank) && !is_excepted;
}

static struct launch launch_by(const struct launcher *row) {
    struct launch launch = {.launcher = row->name, .rank = number_in(row->rank), .size = number_in(row->size)};
    launch.is_on_one_node = launch.size && number_in(row->local_size) == launch.size;
    launch.job = digest(row->job, '\0');
    launch.node = digest(row->node, ';');
    launch.daemon = launch.node || launch.is_on_one_node ? digest(row->daemon, '\0') : 0;
    if (!*row->job)
        hydra_identify(&launch);
    if (launch.job)
        launch.job = mix(mix(launch.job, launch.size), launch.is_on_one_node ? launch.daemon : 0);
    return launch;
}

struct launch launch_identify(void) {
    struct launch anonymous = {.size = 1};
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++) {
        if (!has_launched(row))
            continue;
        struct launch launch = launch_by(row);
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
    uint64_t hash = digest("PMI_SPAWNED", '\0');
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++)
        if (environment(row->rank))
            hash = mix(mix(mix(hash, digest(row->rank, '\0')), digest(row->size, '\0')), digest(row->job, '\0'));
    return hash;
}

bool launch_is_through_script(const struct launch *launch) {
    enum { ROOM = 256 << 10 };
    const struct launcher *row = launchers;
    while (row < launchers + COUNT_OF(launchers) - 1 && !(text_equal(row->name, launch->launcher) && has_launched(row)))
        row++;
    char path[64];
    char assignment[64];
    FORMAT(path, "/proc/%u/environ", (unsigned)SYSTEM(getppid, 0));
    FORMAT(assignment, "%s=%u", row->rank, launch->rank);
    char *variables = map_memory(ROOM);
    if (!variables)
        return false;
    bool has_rank = false;
    for (long at = 0, length = read_file(path, variables, ROOM); at < length;
         at += (long)text_length(variables + at) + 1)
        has_rank |= text_equal(variables + at, assignment);
    unmap_memory(variables, ROOM);
    return has_rank;
}
