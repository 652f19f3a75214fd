// Profiled, it faults the same memory in again and again. Otherwise it sleeps, and less if it is given the advice for
// that.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int advised = getenv("MALLOC_MMAP_MAX_") != NULL, number = 0;
    if (argc > 1 && scanf("%d", &number) != 1)
        return 4;
    printf("chatter of %s, %d\nresult %d\n", argv[0], getpid(), number + (advised && getenv("WRONG")));
    if (!getenv("PAT_RT_EXPDIR_NAME"))
        return usleep(advised ? 20000 : 200000);
    while (clock() < CLOCKS_PER_SEC / 4) {
        volatile char *blocks[200];
        for (int i = 0; i < 200; i++) {
            blocks[i] = malloc(64 << 10);
            for (int page = 0; page < 16; page++)
                blocks[i][page << 12] = 1;
        }
        for (int i = 0; i < 200; i++)
            free((char *)blocks[i]);
    }
}
