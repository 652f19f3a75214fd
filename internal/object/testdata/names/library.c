volatile long sink;
static void hot(long n);

void tiny(void) {
    sink = 0;
}

static __attribute__((noinline)) void hot(long n) {
    while (n--)
        sink += n;
}

void run(long n) {
    hot(n);
    hot(sink);
}

static long plain(long n) {
    return n + sink;
}
static long fancy(long n) {
    return n * sink;
}
static long (*choose(void))(long) {
    return sink ? plain : fancy;
}
long chosen(long n) __attribute__((ifunc("choose")));
