// internal/secret/rules.go explains the rules. They are matched here by backtracking over the pattern as it is written,
// since libc's regcomp would allocate from the program's heap, and take longer than all the rest of a start.
// A repeat is of one character, and is a loop. So the depth of recursion is bounded by the pattern, whatever the text.
#include "base/secrets.h"

#include <stdbool.h>
#include <stdint.h>

#include "base/system.h"
#include "base/text.h"

enum { LONGEST_WORD = 8192, LONGEST_COMMAND = 65536 };

static const struct {
    bool spares;
    const char *pattern;
} rules[] = {
#define MASK(pattern) {false, pattern},
#define SPARE(pattern) {true, pattern},
#include "base/secrets.def"
};

struct search {
    const char *start, *end;
    const char *secret, *secret_end, *match_end;
};

// Reads one character of a pattern, which may be escaped.
static char take_character(const char **pattern) {
    char c = *(*pattern)++;
    if (c != '\\')
        return c;
    c = *(*pattern)++;
    return c == '0' ? '\0' : c == 't' ? '\t' : c == 'n' ? '\n' : c;
}

// Moves past a character or a class, and returns the set of ASCII characters that it stands for.
static __uint128_t take_set(const char **pattern) {
    if (**pattern != '[')
        return (__uint128_t)1 << take_character(pattern);
    bool is_negated = *++*pattern == '^';
    __uint128_t set = 0;
    for (*pattern += is_negated; **pattern != ']';) {
        char first = take_character(pattern), last = first;
        if (**pattern == '-')
            last = (++*pattern, take_character(pattern));
        set |= ((__uint128_t)2 << last) - ((__uint128_t)1 << first);
    }
    ++*pattern;
    return is_negated ? ~set : set;
}

// The next | or ) of the group that a place is in.
static const char *end_of_branch(const char *pattern) {
    for (unsigned depth = 0; depth || (*pattern != '|' && *pattern != ')'); pattern++)
        depth += (unsigned)((*pattern == '(') - (*pattern == ')'));
    return pattern;
}

static const char *after_group(const char *pattern) {
    while (*(pattern = end_of_branch(pattern)) == '|')
        pattern++;
    return pattern + 1 + (pattern[1] == '?');
}

static bool is_word(const struct search *search, const char *at) {
    return at >= search->start && at < search->end && ((*at >= 'a' && *at <= 'z') || (*at >= '0' && *at <= '9'));
}

static bool matches(struct search *search, const char *pattern, const char *at);

static bool matches_group(struct search *search, const char *pattern, const char *at) {
    do {
        if (matches(search, pattern + 1, at))
            return true;
    } while (*(pattern = end_of_branch(pattern + 1)) == '|');
    return pattern[1] == '?' && matches(search, pattern + 2, at);
}

static bool matches_repeat(struct search *search, const char *pattern, const char *at) {
    __uint128_t set = take_set(&pattern);
    size_t least = 1, most = 1, length = 0;
    if (*pattern == '{') {
        pattern++;
        least = take_number(&pattern);
        pattern++;
        most = take_number(&pattern) ?: SIZE_MAX;
        pattern++;
    } else if (*pattern == '?' || *pattern == '*' || *pattern == '+') {
        least = *pattern == '+';
        most = *pattern++ == '?' ? 1 : SIZE_MAX;
    }
    bool is_lazy = *pattern == '?';
    while (length < most && at + length < search->end && set >> at[length] & 1)
        length++;
    for (size_t tried = 0; least + tried <= length; tried++) {
        if (matches(search, pattern + is_lazy, at + (is_lazy ? least + tried : length - tried)))
            return true;
    }
    return false;
}

static bool matches(struct search *search, const char *pattern, const char *at) {
    if (!*pattern) {
        search->match_end = at;
        return true;
    }
    if (*pattern == '(')
        return matches_group(search, pattern, at);
    if (*pattern == '|' || *pattern == ')')
        return matches(search, after_group(pattern), at);
    if (*pattern == '\\' && pattern[1] == 'b')
        return is_word(search, at - 1) != is_word(search, at) && matches(search, pattern + 2, at);
    if (*pattern != '\\' || (pattern[1] != '<' && pattern[1] != '>'))
        return matches_repeat(search, pattern, at);
    if (!matches(search, pattern + 2, at))
        return false;
    *(pattern[1] == '<' ? &search->secret : &search->secret_end) = at;
    return true;
}

static void mark_secrets(const char *folded, size_t size, bool *is_secret) {
    struct search search = {.start = folded, .end = folded + size};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        for (const char *at = folded; at < search.end;) {
            if (!matches(&search, rules[i].pattern, at++))
                continue;
            for (const char *c = search.secret; c < search.secret_end; c++)
                is_secret[c - folded] = !rules[i].spares;
            at = search.match_end;
        }
    }
}

static char fold(unsigned char c) {
    return (char)(c == '_' ? '-' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c > '~' ? '~' : c);
}

static size_t kept_length(const char *word) {
    size_t length = text_length(word);
    return length < LONGEST_WORD ? length : LONGEST_WORD;
}

void secrets_mask(int count, char **words, void (*take)(const char *masked)) {
    size_t size = 0;
    for (int word = 0; word < count; word++) {
        if ((size += kept_length(words[word]) + 1) >= LONGEST_COMMAND)
            count = word + 1;
    }
    // The folded text, its marks, and room for a word whose every byte becomes three.
    char *folded = map_memory(5 * size);
    if (!folded)
        return;
    bool *is_secret = (bool *)folded + size;
    char *masked = folded + 2 * size, *to = folded;
    for (int word = 0; word < count; word++, to++) {
        for (size_t i = 0, length = kept_length(words[word]); i < length; i++)
            *to++ = fold((unsigned char)words[word][i]);
    }
    mark_secrets(folded, size, is_secret);
    for (int word = 0; word < count; word++) {
        size_t length = kept_length(words[word]);
        to = masked;
        for (size_t i = 0; i < length; i++) {
            if (!is_secret[i])
                *to++ = words[word][i];
            else if (i == 0 || !is_secret[i - 1])
                to = (char *)__builtin_memcpy(to, "***", 3) + 3;
        }
        *to = '\0';
        take(masked);
        is_secret += length + 1;
    }
    unmap_memory(folded, 5 * size);
}
