// Copies may be killed or turn into other programs, so no count of their own would hold. The kernel keeps one: a
// segment of System V's shared memory is attached once more by each fork, and once less by an exec and any ending.
#include "process/heirs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/system.h"
#include "control/usage.h"
#include "job/monitor.h"
#include "store/store.h"

// One that has gone on to work has left behind only a helper, which may never end.
enum { MOST_WORK_AFTER_FORK = 20 * MILLISECOND };

static long segment;
static volatile bool *has_made_way; // in the segment
static uint64_t work_at_fork_ns;

static uint64_t work_ns(void) {
    return usage_cpu_ns(RUSAGE_SELF) + usage_cpu_ns(RUSAGE_CHILDREN);
}

void heirs_before_fork(void) {
    // A launcher ends what its tasks leave behind.
    if (!process_is_measured || !process_is_first() || store->pe_count != 1 || monitor_is_on())
        return;
    if (!has_made_way && (segment = SYSTEM(shmget, IPC_PRIVATE, 1, 0600)) >= 0) {
        long address = SYSTEM(shmat, segment, 0, 0);
        SYSTEM(shmctl, segment, IPC_RMID, 0); // it goes with its last user
        has_made_way = address < 0 ? NULL : (bool *)address;
    }
}

void heirs_after_fork(void) {
    if (has_made_way && process_is_first())
        work_at_fork_ns = work_ns();
}

static unsigned long copies(void) {
    struct shmid_ds status = {0};
    SYSTEM(shmctl, segment, IPC_STAT, &status);
    return status.shm_nattch;
}

bool heirs_take_over(void) {
    if (!has_made_way || !process_is_first() || copies() < 2 || work_ns() - work_at_fork_ns > MOST_WORK_AFTER_FORK)
        return false;
    return *has_made_way = true;
}

bool heirs_leave(void) {
    if (!has_made_way)
        return false;
    bool is_heir = *has_made_way;
    SYSTEM(shmdt, has_made_way);
    has_made_way = NULL;
    return is_heir && copies() == 0;
}

static int silence_streams(void) {
    long null = SYSTEM(openat, AT_FDCWD, "/dev/null", O_RDWR);
    struct stat status = {0};
    long error = null < 0 ? null : SYSTEM(fstat, null, &status) ?: S_ISCHR(status.st_mode) ? 0 : -ENODEV;
    for (int stream = 0; !error && stream <= STDERR_FILENO; stream++)
        if (stream != null)
            SYSTEM(dup3, null, stream, 0);
    if (error || null > STDERR_FILENO)
        SYSTEM(close, null);
    if (error)
        errno = (int)-error;
    return error ? -1 : 0;
}

// libc's own ends the parent by a way that no wrapper sees.
EXPORT int daemon(int keeps_folder, int keeps_streams) {
    if (!process_is_measured)
        return NEXT(daemon)(keeps_folder, keeps_streams);
    pid_t child = fork();
    if (child > 0)
        _exit(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keeps_folder)
        SYSTEM(chdir, "/");
    return keeps_streams ? 0 : silence_streams();
}
