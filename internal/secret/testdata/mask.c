// Masks commands, each given as its number of words and then the words.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/secrets.h"

void *map_memory(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void unmap_memory(void *start, size_t size) {
    munmap(start, size);
}

static void print(const char *word) {
    printf("%s%c", word, 0);
}

int main(int count, char **words) {
    for (int i = 1; i < count; i += atoi(words[i]) + 1)
        secrets_mask(atoi(words[i]), words + i + 1, print);
}
