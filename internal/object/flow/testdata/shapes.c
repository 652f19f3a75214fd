#include <stdlib.h>
#define APART __attribute__((noinline))

volatile int sink;
__attribute__((weak)) int other(int x) {
    return sink += x;
}

#define CASE(n)                                                                                                        \
    case n:                                                                                                            \
        total = other(total * (n + 3)) ^ n;                                                                            \
        break;
#define CASES CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7)

APART int interpret(const unsigned char *code, int count) {
    int total = 0;
    for (int i = 0; i < count; i++) {
        switch (code[i]) { CASES CASE(8) CASE(9) }
    }
    return total;
}

APART int masked(int op, int total) {
    switch (op & 7) { CASES }
    return total;
}

APART int unchecked(int op, int total) {
    switch (op) { CASES CASE(8) default : __builtin_unreachable(); }
    return total;
}

APART int threaded(const unsigned char *code) {
    static const void *const labels[] = {&&add, &&twice, &&done};
    int total = 0;
    goto *labels[*code++];
add:
    total = other(total);
    goto *labels[*code++];
twice:
    total *= 2;
    goto *labels[*code++];
done:
    return total;
}

APART int forward(int (*function)(int), int x) {
    return function(other(x));
}

APART __attribute__((noreturn)) static void die(int status) {
    exit(other(status));
}

APART void nest(int n) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            if (other(j) < 0)
                die(j);
        }
        other(i);
    }
}

APART __attribute__((cold)) void complain(int x) {
    sink = x;
}

APART void split(int n) {
    for (int i = 0; i < n; i++) {
        if (other(i) == 77)
            complain(other(i + 1));
    }
}

APART void scale(double *restrict a, const double *restrict b, long n) {
    for (long i = 0; i < n; i++)
        a[i] = 3 / b[i];
}

int main(void) {
    return 0;
}
