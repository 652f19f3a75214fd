#include "process/rank.h"

#include "base/system.h"
#include "base/text.h"
#include "control/control.h"
#include "control/raw_file.h"
#include "job/ballot.h"
#include "job/directory.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "store/message.h"
#include "store/metadata.h"

void pat_rank_note(const char *text) {
    if (process_is_measured)
        metadata_add_text(XF_TEXT_WARNING, text);
}

void pat_rank_warn(const char *text) {
    warn("%s", text);
}

bool pat_rank_prepare(void) {
    return raw_file_attach() && setting_number(SETTING_MPI_SYNC) && ballot_cast();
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
    return ballot_is_unanimous(size);
}

// Nobody has asked for a monitored step's profile, so a call in it is meant for another tool.
void pat_rank_control(int level) {
    enum { OFF, ON, FLUSH };
    if (!process_is_measured || monitor_is_on())
        return;
    if (level == OFF || level == ON)
        control_switch(level == ON);
    else if (level == FLUSH)
        raw_file_flush();
}
