// Strings, with no call into libc, so that a signal handler or a probe may use them.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Knows %s, %.*s, %d, %u, %lu and %lx. False when the result was cut to fit.
__attribute__((format(printf, 3, 4))) bool format(char *text, size_t size, const char *pattern, ...);
bool format_list(char *text, size_t size, const char *pattern, va_list arguments);
__attribute__((format(printf, 3, 4))) bool append(char *text, size_t size, const char *pattern, ...);
#define FORMAT(array, ...) format(array, sizeof(array), __VA_ARGS__)

size_t text_length(const char *text);
bool text_equal(const char *a, const char *b);
// What follows the prefix, or NULL when the text does not start with it.
const char *text_after(const char *text, const char *prefix);
// What follows the first place where the text holds the part, or NULL.
const char *text_beyond(const char *text, const char *part);
const char *base_name(const char *path);
// Whether the name of a file starts with one of the words of a list.
bool name_starts_as_any(const char *path, const char *starts);
uint64_t text_hash(uint64_t hash, const char *text);
// Levenshtein's distance, in any letter case; b is one of our own names.
unsigned text_distance(const char *a, size_t a_length, const char *b);

// Copies the next of the words that spaces part, and moves past it. False at the end.
enum { WORD_SIZE = 64 };
bool take_word(const char **list, char word[WORD_SIZE]);

// Reads decimal digits and moves past them.
uint64_t take_number(const char **text);
// Reads numbers that each end with a colon. Returns what follows, or NULL if the text is NULL or has too few.
const char *take_numbers(const char *text, uint64_t *const numbers[], size_t count);
