// The first rank leaves a symbolic link, which can be made only once, where all can see it whatever their working
// directory. Where that fails, each rank keeps to its own.
#include "job/signpost.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/system.h"
#include "base/text.h"

char signpost[PATH_MAX];

static const char *folder_of_job(const struct launch *launch) {
    // A launcher clears its own folder, even after a kill.
    if (launch->is_on_one_node)
        return environment("PMIX_SERVER_TMPDIR") ?: "/tmp";
    return environment("SLURM_SUBMIT_DIR") ?: environment("PBS_O_WORKDIR") ?: environment("HOME") ?: "/tmp";
}

void signpost_choose(const struct launch *launch, uint64_t name) {
    const char *folder = folder_of_job(launch);
    if (*folder == '/')
        FORMAT(signpost, "%s/" SIGNPOST "%lx", folder, mix(mix(launch->job, name), (uint64_t)SYSTEM(geteuid, 0)));
}

bool signpost_meet(const char *own, char other[PATH_MAX]) {
    if (!*signpost || SYSTEM(symlinkat, own, AT_FDCWD, signpost) != -EEXIST)
        return false;
    struct stat status = {0};
    SYSTEM(newfstatat, AT_FDCWD, signpost, &status, AT_SYMLINK_NOFOLLOW);
    long length = SYSTEM(readlinkat, AT_FDCWD, signpost, other, PATH_MAX - 1);
    other[length < 0 ? 0 : length] = '\0';
    return status.st_uid == SYSTEM(geteuid, 0) && *other == '/' && !text_equal(own, other);
}
