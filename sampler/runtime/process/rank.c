// A barrier that only some ranks call hangs the job, and so would a message that asks who else
// runs under Pat. The ranks vote in the experiment directory instead. Each that is willing leaves a
// ballot before MPI_Init, which in practice no rank gets through until all have entered it. Then one
// rank counts the ballots and writes the verdict as a symbolic link, which can be made only once.
// A rank that is late, absent or looking at another file system can thus only make it "no".
#include "process/rank.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/system.h"
#include "base/text.h"
#include "control/raw_file.h"
#include "job/directory.h"
#include "job/settings.h"
#include "store/message.h"
#include "store/metadata.h"

enum { MAX_VOTES = 1000, PATIENCE = 3000, PAUSE = 10 * MILLISECOND };

static char ballot_box[PATH_MAX];

void pat_rank_note(const char *text) {
    if (process_is_measured)
        metadata_add_text(XF_TEXT_WARNING, text);
}

void pat_rank_warn(const char *text) {
    warn("%s", text);
}

static const char *in_box(const char *name) {
    static char path[PATH_MAX];
    FORMAT(path, "%s/%s", ballot_box, name);
    return path;
}

// A script may run several MPI programs in turn, and each has a vote of its own.
static bool cast_ballot(void) {
    char ballot[32];
    FORMAT(ballot, "pe.%u", store->pe);
    long error = -EEXIST;
    for (unsigned vote = 0; error == -EEXIST && vote < MAX_VOTES; vote++) {
        FORMAT(ballot_box, "%s/xf-files/sync-%lx-%u", experiment_directory, store->job, vote);
        SYSTEM(mkdirat, AT_FDCWD, ballot_box, 0777);
        error = SYSTEM(symlinkat, "yes", AT_FDCWD, in_box(ballot));
    }
    return error == 0;
}

static unsigned count_ballots(void) {
    unsigned count = 0;
    DIR *box = opendir(ballot_box);
    if (!box)
        return 0;
    for (struct dirent *entry; (entry = readdir(box));)
        count += text_after(entry->d_name, "pe.") != NULL;
    closedir(box);
    return count;
}

static bool is_unanimous(unsigned size) {
    bool counts = SYSTEM(mkdirat, AT_FDCWD, in_box("counting"), 0777) != -EEXIST;
    char verdict = 0;
    for (unsigned wait = 0; wait < 2 * PATIENCE; wait++) {
        if (SYSTEM(readlinkat, AT_FDCWD, in_box("verdict"), &verdict, 1) == 1)
            break;
        if (counts || wait == PATIENCE) {
            unsigned ballots = count_ballots();
            long error = SYSTEM(symlinkat, ballots == size ? "yes" : "no", AT_FDCWD, in_box("verdict"));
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

bool pat_rank_prepare(void) {
    if (!raw_file_attach() || !setting_number(SETTING_MPI_SYNC))
        return false;
    if (cast_ballot())
        return true;
    warn("PAT_RT_MPI_SYNC=1 is ignored, since %s cannot be written; waits are estimated instead", ballot_box);
    ballot_box[0] = '\0';
    return false;
}

static void take_rank(unsigned rank, unsigned size) {
    if (store->pe_count == 0 && rank == store->pe)
        store->pe_count = size;
    // Every rank has started by now, unless Open MPI was told not to wait for that.
    if (size > 1 && store->pe_count == size && !environment("OMPI_MCA_async_mpi_init"))
        directory_close();
    if (store->pe_count != 1 || size == 1)
        return;
    char text[256];
    FORMAT(text,
           "this is rank %u of %u, but its launcher is not one that Pat knows, so each rank writes a directory of its "
           "own, as PE 0",
           rank, size);
    (rank == 0 ? pat_rank_warn : pat_rank_note)(text);
}

bool pat_rank_join(unsigned rank, unsigned size) {
    if (process_is_measured)
        take_rank(rank, size);
    return *ballot_box && is_unanimous(size);
}
