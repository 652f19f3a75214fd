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
                                    .status_size = 24,
                                    .thread_multiple = 3,
                                    .proc_null = -2,
                                    .root = -4,
                                    .cartesian = 1,
                                    .graph = 2};

static const struct abi mpich = {.handle_size = 4,
                                 .world = 0x44000000,
                                 .byte = 0x4c00010d,
                                 .request_null = 0x2c000000,
                                 .comm_null = 0x04000000,
                                 .self = 0x44000001,
                                 .errors_are_fatal = 0x54000000,
                                 .in_place = (word)-1,
                                 .status_ignore = 1,
                                 .status_size = 20,
                                 .source_index = 2,
                                 .thread_multiple = 3,
                                 .proc_null = -1,
                                 .root = -3,
                                 .cartesian = 2,
                                 .graph = 1};

// MPI 5 has an ABI of its own, which a library of any family can be built for.
static const struct abi standard = {.handle_size = sizeof(word),
                                    .world = 0x101,
                                    .byte = 0x247,
                                    .request_null = 0x180,
                                    .comm_null = 0x100,
                                    .self = 0x102,
                                    .errors_are_fatal = 0x141,
                                    .in_place = 1,
                                    .status_ignore = 0,
                                    .status_size = 32,
                                    .thread_multiple = 4096,
                                    .proc_null = -3,
                                    .root = -4,
                                    .cartesian = 211,
                                    .graph = 212};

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

// A library with an ABI of its own has no such version, or -1.
static int standard_abi_version(void) {
    int (*get_version)(int *, int *) = library_find("PMPI_Abi_get_version");
    int major = -1;
    int minor = -1;
    return get_version && get_version(&major, &minor) == 0 ? major : -1;
}

static void *library_of(const char *name) {
    Dl_info info;
    return dladdr(library_find(name), &info) ? info.dli_fbase : NULL;
}

static bool understand(const char *version) {
    struct abi abi = {0};
    int standard_version = standard_abi_version();
    if (standard_version == 1)
        abi = standard;
    const struct abi *family = NULL;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strncmp(version, families[i].version, strlen(families[i].version)) == 0)
            family = families[i].abi;
    if (family && standard_version <= 0)
        abi = *family;
    if (!abi.handle_size)
        return false;
    // The executable may hold copies of these objects, and then those are the ones in use.
    abi.world = abi.world ?: (word)find_from(RTLD_DEFAULT, "ompi_mpi_comm_world");
    abi.byte = abi.byte ?: (word)find_from(RTLD_DEFAULT, "ompi_mpi_byte");
    abi.request_null = abi.request_null ?: (word)find_from(RTLD_DEFAULT, "ompi_request_null");
    abi.comm_null = abi.comm_null ?: (word)find_from(RTLD_DEFAULT, "ompi_mpi_comm_null");
    mpi.abi = abi;
    bool has_other_tool = library_of("MPI_Waitall") != library_of("PMPI_Waitall"); // which must see the call whole
    mpi.waitall = has_other_tool || !family ? AS_GIVEN : family == &open_mpi ? AFTER_LOOKS : IN_PARTS;
    bool is_complete = abi.world && abi.byte;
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
