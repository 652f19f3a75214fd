// With no argument, does nothing. Otherwise works for that many seconds, deep in calls, and
// prints its peak resident memory in KiB.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;

static __attribute__((noinline)) void descend(unsigned route, int depth) {
    if (depth == 0) {
        for (int i = 0; i < 1000; i++)
            sink += route;
    } else if (route & 1) {
        descend(route / 2, depth - 1);
        sink++;
    } else {
        descend(route / 2, depth - 1);
        sink--;
    }
}

int main(int count, char **arguments) {
    if (count < 2)
        return 0;
    while (clock() < atoi(arguments[1]) * CLOCKS_PER_SEC)
        descend((unsigned)rand(), 20);
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long peak = 0;
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &peak);
    printf("%ld\n", peak);
    return 0;
}
