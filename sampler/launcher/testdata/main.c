// Prints which task the runtime takes this process for.
#include <stdio.h>

#include "job/launch.h"

int main(void) {
    struct launch launch = launch_identify();
    printf("%d %u %u %lu\n", launch.launcher != NULL, launch.rank, launch.size, launch.job);
}
