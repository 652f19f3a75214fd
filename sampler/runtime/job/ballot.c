// A barrier that only some ranks call hangs the job, and so would a message that asks who else
// runs under Pat. The ranks vote in the experiment directory instead. Each that is willing leaves a
// ballot before MPI_Init, which in practice no rank gets through until all have entered it. Then one
// rank counts the ballots and writes the verdict as a symbolic link, which can be made only once.
// A rank that is late, absent or looking at another file system can thus only make it "no".
#include "job/ballot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/interpose.h"
#include "base/system.h"
#include "base/text.h"
#include "job/directory.h"
#include "store/message.h"
#include "store/store.h"

enum { MAX_VOTES = 1000, PATIENCE = 3000, PAUSE = 10 * MILLISECOND };

static char ballot_box[PATH_MAX];

static const char *in_box(const char *name) {
    static char path[PATH_MAX];
    FORMAT(path, "%s/%s", ballot_box, name);
    return path;
}

// A script may run several MPI programs in turn, and each has a vote of its own.
bool ballot_cast(void) {
    char ballot[32];
    FORMAT(ballot, "pe.%u", store->pe);
    long error = -EEXIST;
    for (unsigned vote = 0; error == -EEXIST && vote < MAX_VOTES; vote++) {
        FORMAT(ballot_box, "%s/xf-files/sync-%lx-%u", experiment_directory, store->job, vote);
        SYSTEM(mkdirat, AT_FDCWD, ballot_box, 0777);
        error = SYSTEM(symlinkat, "yes", AT_FDCWD, in_box(ballot));
    }
    if (!error)
        return true;
    warn("PAT_RT_MPI_SYNC=1 is ignored, since %s cannot be written; waits are estimated instead", ballot_box);
    ballot_box[0] = '\0';
    return false;
}

static unsigned count_ballots(void) {
    unsigned count = 0;
    DIR *box = NEXT(opendir)(ballot_box);
    if (!box)
        return 0;
    for (struct dirent *entry; (entry = readdir(box));)
        count += text_after(entry->d_name, "pe.") != NULL;
    closedir(box);
    return count;
}

bool ballot_is_unanimous(unsigned size) {
    if (!*ballot_box)
        return false;
    bool counts = SYSTEM(mkdirat, AT_FDCWD, in_box("counting"), 0777) != -EEXIST;
    char verdict = 0;
    for (unsigned wait = 0; wait < 2 * PATIENCE; wait++) {
        if (file_is_listed(in_box("counting"), "verdict") &&
            SYSTEM(readlinkat, AT_FDCWD, in_box("counting/verdict"), &verdict, 1) == 1)
            break;
        if (counts || wait == PATIENCE) {
            unsigned ballots = count_ballots();
            long error = SYSTEM(symlinkat, ballots == size ? "yes" : "no", AT_FDCWD, in_box("counting/verdict"));
            if (error != -EEXIST && (error || ballots != size))
                warn("PAT_RT_MPI_SYNC=1 needs every rank to record, in one directory, but %u of %u do; no barrier is "
                     "added, and waits are estimated instead",
                     ballots, size);
            if (error != -EEXIST)
                return !error && ballots == size;
            counts = false;
        }
        sleep_ns(PAUSE);
    }
    return verdict == 'y';
}
