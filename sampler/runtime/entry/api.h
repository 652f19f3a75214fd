// What the runtime offers to the library that programs link, in ../api. Programs that were linked
// long ago use this table, so it may only grow at its end.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A function of this name returns the table, or NULL when the process is not measured.
#define PAT_API_SYMBOL "pat_api_table"

// What is switched: everything, or everything provided that the run is of that kind.
enum api_scope { API_ANY_RUN, API_TRACING_RUN, API_SAMPLING_RUN };

// A label has a length, for Fortran's sake. A frame is the CFA of the function that the program called.
struct api {
    size_t size;
    int (*record)(enum api_scope scope, int state);
    bool (*begin)(int id, const char *label, size_t length, void *frame);
    bool (*end)(int id, void *frame);
    bool (*push)(const char *label, size_t length, void *frame);
    bool (*pop)(const char *label, size_t length, void *frame);
    unsigned long (*flush)(void);
    // Fills in what is not NULL, for as many events as there is room for. Returns how many there are, or -1.
    int (*counters)(const char *names[], unsigned long values[], int room);
};
