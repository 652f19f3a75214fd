#include "wrap/buffers.h"

#include "job/job.h"
#include "signal/signals.h"
#include "store/message.h"
#include "wrap/streams.h"

static const signal_mask not_fatal = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGSTOP) |
                                     SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) |
                                     SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);

bool pat_buffers_start(const struct buffers *buffers, struct buffer_services *services) {
    *services = (struct buffer_services){.say = say, .warn = warn};
    services->speaks = !origin.is_inherited && origin.launch.rank == 0;
    if (!signals_are_started() || pat_buffers || !streams_interpose(&buffers->streams, &services->streams))
        return false;
    pat_buffers = buffers;
    for (int number = 1; number < NSIG; number++)
        if (number != SIGKILL && !(not_fatal & SIGNAL_BIT(number)))
            signals_watch(number);
    return true;
}
