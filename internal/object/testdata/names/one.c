#include "inline.h"
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

volatile long sink;
long two(long n);

KEEP void a(long n) {
    sink += n;
}
KEEP void f(long n) {
    sink -= n;
}
KEEP void i(long n) {
    sink ^= n;
}

static KEEP long helper(long n) {
    if (n == 77)
        abort();
    middle(n);
    return sink;
}

KEEP long shared_name(long n) {
    return sink + 5 * n;
}

KEEP void __impl_send(long n) {
    sink |= n;
}
void PMPI_Send(long n) __attribute__((alias("__impl_send")));
void MPI_Send(long n) __attribute__((weak, alias("__impl_send")));

int main(int count, char **words) {
    a(count), f(count), i(count), MPI_Send(count);
    puts(words[0]);
    return helper(count) + two(count) + shared_name(count);
}
