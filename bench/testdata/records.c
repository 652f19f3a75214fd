// Writes a million records of 16 bytes to a file, each with a call of its own.
#include <fcntl.h>
#include <unistd.h>

int main(int count, char **words) {
    int file = creat(words[count - 1], 0666);
    for (long i = 0; i < 1000000; i++)
        if (write(file, (long[]){i, ~i}, 16) != 16)
            return 1;
    return close(file);
}
