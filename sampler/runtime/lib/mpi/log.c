#include "envelope.h"

uint64_t communicator_identity(struct communicator *comm) {
    return communicator_digest(comm);
}

void log_message(struct call call, enum passage passage, const struct envelope *envelope) {
    (void)call;
    (void)passage;
    (void)envelope;
}
