// Takes the runtime down as many of its paths as one short program can. Its output never varies.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <kernels.h>
#include <math.h>
#include <pat_api.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define APART __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static jmp_buf top;

APART double tiny(double x) {
    return sqrt(x) + sin(x);
}

APART int descend(int depth, int jumps) {
    if (depth == 0 && jumps)
        longjmp(top, 1);
    if (depth == 0)
        spin(0.02);
    int sum = 0;
    for (int i = 0; i < (depth > 0); i++)
        sum += descend(depth - 1, jumps) + 1;
    return sum;
}

APART void *allocate(void *count) {
    void **blocks = calloc((size_t)count, sizeof *blocks);
    for (size_t i = 0; i < (size_t)count; i++)
        blocks[i] = realloc(malloc(i + 1), 2 * i + 1);
    pthread_mutex_lock(&lock);
    spin(0.0005);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < (size_t)count; i++)
        free(blocks[i]);
    free(blocks);
    return NULL;
}

APART void unlock(void *held) {
    pthread_mutex_unlock(held);
}

APART void *wait_for_ever(void *unused) {
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(unlock, &lock);
    for (;;)
        pthread_cond_wait(&never, &lock);
    pthread_cleanup_pop(1);
    return unused;
}

APART void threads(void) {
    pthread_t ids[4];
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 4; i++)
            pthread_create(&ids[i], NULL, allocate, (void *)(round ? 10L : 3000L));
        for (int i = 0; i < 4; i++)
            pthread_join(ids[i], NULL);
    }
#if __GLIBC_PREREQ(2, 35) // cancelling loads the machine's libgcc_s
    pthread_create(&ids[0], NULL, wait_for_ever, NULL);
    pthread_cancel(ids[0]);
    pthread_join(ids[0], NULL);
#endif
}

APART void files(void) {
    char text[64] = "";
    FILE *stream = fopen("scratch", "w");
    for (int i = 0; i < 5000; i++)
        fprintf(stream, "%d\n", i);
    fclose(stream);
    int file = open("scratch", O_RDONLY);
    printf("read %zd\n", read(file, text, sizeof text));
    int copy = open("copy", O_WRONLY | O_CREAT, 0666);
    printf("sent %zd\n", sendfile(copy, file, NULL, 100));
    printf("printed %d\n", dprintf(copy, "%.1f", 12.5));
    munmap(mmap(NULL, 100, PROT_READ, MAP_PRIVATE, file, 0), 100);
    close(copy);
    close(file);
}

APART void regions(void) {
    char label[400];
    memset(label, 'x', sizeof label - 1);
    label[sizeof label - 1] = '\0';
    PAT_region_pop("none");
    for (int i = 0; i < 300; i++)
        PAT_region_begin(-i, i % 2 ? label : NULL);
    spin(0.02);
    for (int i = 300; i-- > 0;)
        PAT_region_end(-i);
    PAT_record(PAT_STATE_OFF);
    tiny(1);
    PAT_record(PAT_STATE_ON);
    PAT_flush_buffer(NULL);
}

APART void children(const char *self) {
    fflush(stdout);
    for (int execs = 0; execs < 2; execs++) {
        if (fork() == 0) {
            descend(3, 0);
            if (execs)
                execl(self, self, "child", NULL);
            _exit(0);
        }
        int status;
        wait(&status);
        if (status != 0)
            exit(1);
    }
}

APART void teams(void) {
    long sum = 0;
#ifdef _OPENMP
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
#pragma omp parallel num_threads(3) reduction(+ : sum)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 100; i++)
            sum += i;
#pragma omp for ordered(1) schedule(static, 1)
        for (int i = 0; i < 6; i++) {
#pragma omp ordered depend(sink : i - 1)
#pragma omp ordered depend(source)
        }
        for (int i = 0; i < 200; i++) {
            omp_set_nest_lock(&lock);
            omp_unset_nest_lock(&lock);
#pragma omp critical
            spin(i % 100 ? 0 : 0.001);
        }
#pragma omp single
        for (int i = 0; i < 10; i++) {
#pragma omp task
            spin(0.002);
        }
#pragma omp parallel num_threads(2)
        spin(0.002);
    }
#endif
    printf("teams %ld\n", sum);
}

APART void on_signal(int number) {
    (void)number;
    descend(2, 0);
}

// A named kernel, and then a nameless one with a frame.
static void generated(void) {
    FILE *map = fopen(map_path(), "w");
    char *page = PUT(NULL, COUNT_DOWN RETURN);
    tell(map, page, "kernel");
    fclose(map);
    RUN(0.02, page, 0);
    PUT(page, IN_FRAME(COUNT_DOWN) RETURN);
    RUN(0.02, page, 0);
    unlink(map_path());
}

int main(int count, char **words) {
    if (count > 1 && strcmp(words[1], "crash") == 0)
        raise(SIGSEGV);
    if (count > 1)
        return descend(1, 0) - 1;
    PAT_region_push("all");
    double sum = 0;
    for (int i = 0; i < 300000; i++)
        sum += tiny(i);
    printf("sum %.6f depth %d\n", sum, descend(2000, 0));
    if (!setjmp(top))
        descend(50, 1);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    dlclose(dlopen("libresolv.so.2", RTLD_NOW));
    files();
    regions();
    generated();
    children(words[0]);
    threads();
    teams();
    PAT_region_pop("all");
}
