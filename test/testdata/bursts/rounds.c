// Runs the same round for ever. With an argument it prints its registers before each instruction; without, it ends by a
// timer.
#define _GNU_SOURCE
#include <immintrin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { N = 64 };
double a[N], b[N], grid[N][N];
int indexes[N], has_avx2, has_avx512;
volatile int n = N;
volatile double sink;

KEPT double small(double x, int i) {
    return x * b[i & 7];
}

KEPT int search(int key) {
    int low = 0, high = n;
    while (low < high)
        if (indexes[(low + high) / 2] < key)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low;
}

KEPT int depth(int k) {
    return k ? indexes[k] + 3 * depth(k - 1) % 7 : 0;
}

// The first lane of each index is in r11 too, for the test to see.
KEPT void gather(int i) {
    register long lane __asm__("r11") = i - 9;
    if (has_avx2)
        __asm__ volatile(
            "vmovd %k1, %%xmm12; vpcmpeqd %%ymm1, %%ymm1, %%ymm1; vgatherdpd %%ymm1, 80(%0,%%xmm12,8), %%ymm0;"
            "vmovq %1, %%xmm4; vpcmpeqd %%xmm1, %%xmm1, %%xmm1; vgatherqps %%xmm1, 40(%0,%%xmm4,4), %%xmm0" ::"a"(a),
            "r"(lane)
            : "xmm0", "xmm1", "xmm4", "xmm12");
    if (has_avx512)
        __asm__ volatile("vmovd %k1, %%xmm27; kxnorw %%k1, %%k1, %%k1; vgatherdpd 80(%0,%%ymm27,8), %%zmm0%{%%k1%};"
                         "vaddpd 128(%0), %%zmm0, %%zmm0; vaddpd 16(%0)%{1to8%}, %%zmm0, %%zmm0; vzeroupper" ::"c"(a),
                         "r"(lane)
                         : "xmm0");
}

KEPT void round_of_work(void) {
    volatile double local[8];
    for (int i = 0, limit = n; i < limit; i++)
        a[i] = 2 * b[i] + 1;
    for (int i = 0; i < n / 2; i++) {
        for (int j = 0; j < i % 5; j++)
            local[j] = grid[j][i] + a[indexes[i] % N];
        switch (i % 7) {
        case 0:
            sink = small(a[i], i);
            break;
        case 1:
            sink = search(i * 5);
            break;
        case 2:
            sink = depth(4);
            break;
        case 3:
            gather(i);
            break;
        case 4:
            sink = strtol("12", NULL, 10);
            break;
        case 5:
            sink = local[0];
            break;
        }
    }
}

static void on_step(int number, siginfo_t *signal, void *context) {
    static int steps;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    for (int i = 0; i <= REG_RIP; i++)
        printf("%llx%c", registers[i], i < REG_RIP ? ' ' : '\n');
    if (++steps == 12000)
        exit(0);
}

static void on_timer(int number) {
    exit(0);
}

int main(int count, char **arguments) {
    for (int i = 0; i < N; i++)
        indexes[i] = 3 * i;
    has_avx2 = __builtin_cpu_supports("avx2"), has_avx512 = __builtin_cpu_supports("avx512f");
    printf("%lx\n", (long)__builtin_frame_address(0));
    round_of_work();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    signal(SIGVTALRM, on_timer);
    if (count > 1)
        __asm__ volatile("pushf; orl $0x100, (%rsp); popf");
    else
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 200000}, NULL);
    for (;;)
        round_of_work();
}
