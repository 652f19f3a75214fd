// Reads a time, a process's state and its rank's commands, again and again, and writes the state that it catches up to.
#include <stdio.h>

#include "control/control.c"

static struct xf_header header;
static uint64_t present_ns;
struct xf_header *store = &header;

uint64_t clock_ns(clockid_t clock) {
    return present_ns;
}

void lock_take(struct lock *lock) {
}

void window_switch(bool opens, uint64_t at_ns) {
}

int main(void) {
    first = &header;
    while (fread(&present_ns, sizeof present_ns, 1, stdin) && fread(&current, sizeof current, 1, stdin) &&
           fread(&header.commands, sizeof header.commands, 1, stdin)) {
        settle(begin_changes());
        fwrite(&current, sizeof current, 1, stdout);
    }
}
