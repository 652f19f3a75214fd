#include "library.h"

#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/interpose.h"
#include "base/system.h"
#include "process/rank.h"
#include "wrap/libraries.h"
#include "wrap/weak_imports.h"

struct mpi mpi;

static const struct abi open_mpi = {.handle_size = sizeof(word),
                                    .in_place = 1,
                                    .status_ignore = 0,
                                    .proc_null = -2,
                                    .root = -4,
                                    .cartesian = 1,
                                    .graph = 2};

static const struct abi mpich = {.handle_size = 4,
                                 .world = 0x44000000,
                                 .in_place = (word)-1,
                                 .status_ignore = 1,
                                 .proc_null = -1,
                                 .root = -3,
                                 .cartesian = 2,
                                 .graph = 1};

// By how its version starts: a translation layer may go on to name the library behind it.
static const struct {
    const char *version;
    const struct abi *abi;
} families[] = {
    {"Open MPI", &open_mpi},
    {"MPICH", &mpich},
    {"MVAPICH", &mpich},
    {"Intel(R) MPI", &mpich},
    {"MPI VERSION    : CRAY MPICH", &mpich},
};

enum { MAX_CANDIDATES = 16, LONGEST_VERSION = 8192 };

struct candidates {
    const char *paths[MAX_CANDIDATES];
    unsigned count;
};

static int collect(struct dl_phdr_info *module, size_t size, void *state) {
    (void)size;
    struct candidates *candidates = state;
    if (pat_library_is_mpi(module->dlpi_name))
        candidates->paths[candidates->count++] = module->dlpi_name;
    return candidates->count == MAX_CANDIDATES;
}

// Python opens its extensions with RTLD_LOCAL, which keeps their MPI out of the search order.
// The library stays open, so that what was found in it stays there.
static void *find_privately_loaded(const char *name) {
    struct candidates candidates = {0};
    dl_iterate_phdr(collect, &candidates);
    for (unsigned i = 0; i < candidates.count; i++) {
        void *library = dlopen(candidates.paths[i], RTLD_LAZY | RTLD_NOLOAD);
        void *found = library ? dlsym(library, name) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

static void *find_from(void *scope, const char *name) {
    void *found = dlsym(scope, name) ?: find_privately_loaded(name);
    forget_failed_look_up();
    return found;
}

void *library_find(const char *name) {
    return find_from(RTLD_NEXT, name);
}

bool pat_mpi_lacks(const char *name, const void *address) {
    return is_own_code(address) && strstr(name, "MPI_") && library_find("PMPI_Init") && !library_find(name);
}

// MPI 5 has an ABI of its own, which a library of either family can be built for.
static bool has_standard_abi(void) {
    int (*get_version)(int *, int *) = library_find("PMPI_Abi_get_version");
    int major = -1;
    int minor = -1;
    return get_version && get_version(&major, &minor) == 0 && major > 0;
}

static bool understand(const char *version) {
    struct abi abi = {0};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strncmp(version, families[i].version, strlen(families[i].version)) == 0)
            abi = *families[i].abi;
    if (!abi.handle_size || has_standard_abi())
        return false;
    // The executable may hold a copy of this object, and then that is the one in use.
    abi.world = abi.world ?: (word)find_from(RTLD_DEFAULT, "ompi_mpi_comm_world");
    mpi.abi = abi;
    bool is_complete = abi.world != 0;
#define FIND(name, ...) is_complete &= (mpi.name = library_find("PMPI_" #name)) != NULL;
    QUERIES(FIND)
    return is_complete;
}

// Threads that race here all come to the same result.
void library_identify(void) {
    static bool is_identified;
    if (__atomic_load_n(&is_identified, __ATOMIC_ACQUIRE))
        return;
    int (*get_version)(char *, int *) = library_find("PMPI_Get_library_version");
    char version[LONGEST_VERSION + 1] = "";
    int length = 0;
    if (get_version)
        get_version(version, &length);
    mpi.is_understood = understand(version);
    if (!mpi.is_understood) {
        char note[256];
        version[strcspn(version, "\n")] = '\0';
        snprintf(note, sizeof note,
                 "Pat does not know the ABI of this MPI (%.80s), so it has the calls and their times, but no bytes, "
                 "peers or waits",
                 *version ? version : "which gives no version");
        pat_rank_note(note);
    }
    __atomic_store_n(&is_identified, true, __ATOMIC_RELEASE);
}
