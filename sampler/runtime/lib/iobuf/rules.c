#include "rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

enum { MOST_RULES = 64, DEFAULT_SIZE = 1 << 20, LARGEST_SIZE = 1 << 30 };

static struct rule rules[MOST_RULES];
static size_t rule_count;

// They tune a pool of buffers that are moved in the background. Here a file has one, and the kernel does the rest.
static const char *const without_effect[] = {"count",     "vbuffer_count", "direct", "eagerflush",
                                             "lazyflush", "noflush",       "preload"};

// Cuts off the text before the first separator that no backslash precedes, without the blanks around it.
static char *take_part(char **text, char separator) {
    char *start = *text + strspn(*text, " \t\r\n"), *end = start;
    while (*end && *end != separator)
        end += *end == '\\' && end[1] ? 2 : 1;
    *text = *end ? end + 1 : NULL;
    while (end > start && strchr(" \t\r\n", end[-1]) && !(end - start > 1 && end[-2] == '\\'))
        end--;
    *end = '\0';
    return start;
}

static bool read_size(const char *text, size_t *size) {
    static const char units[] = "KMG";
    char *end;
    *size = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *size > LARGEST_SIZE)
        return false;
    const char *unit = *end ? strchr(units, *end & ~0x20) : NULL;
    if (unit) {
        *size <<= 10 * (unit - units + 1);
        end++;
    }
    return (!*end || !strcasecmp(end, "B")) && *size <= LARGEST_SIZE;
}

// Returns NULL, or what to give instead.
static const char *read_keyword(struct rule *rule, const char *keyword, const char *value) {
    size_t number;
    if (!strcasecmp(keyword, "size"))
        return value && read_size(value, &rule->size) && rule->size ? NULL : "a size from 1 to 1G, as in size=4M";
    if (!strcasecmp(keyword, "prefetch")) {
        if (!value || !read_size(value, &number))
            return "a number, as in prefetch=0";
        rule->reads_ahead = number > 0;
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(without_effect); i++)
        if (!strcasecmp(keyword, without_effect[i]))
            return NULL;
    if (!strcasecmp(keyword, "verbose"))
        rule->is_verbose = true;
    else if (!strcasecmp(keyword, "ignore") || !strcasecmp(keyword, "shared") || !strcasecmp(keyword, "sync"))
        rule->is_ignored = true;
    else if (*keyword)
        return "a keyword such as size=4M, verbose or ignore";
    return value ? "it with no value" : NULL;
}

const char *rules_read(const char *text) {
    static char complaint[256];
    size_t count = 0;
    for (char *rest = strdup(text); rest;) {
        char *keywords = take_part(&rest, ',');
        if (!*keywords)
            continue;
        if (count == MOST_RULES)
            return "over 64 patterns; give fewer";
        struct rule *rule = &rules[count++];
        *rule = (struct rule){.pattern = take_part(&keywords, ':'), .size = DEFAULT_SIZE, .reads_ahead = true};
        if (!*rule->pattern)
            return "keywords with no file pattern; give one before them, as in *.dat:size=4M";
        while (keywords) {
            char *value = take_part(&keywords, ':');
            const char *keyword = take_part(&value, '=');
            value = value ? take_part(&value, ':') : NULL;
            const char *wanted = read_keyword(rule, keyword, value);
            if (wanted) {
                snprintf(complaint, sizeof complaint, "%.40s%s%.40s after %.80s; give %s", keyword, value ? "=" : "",
                         value ?: "", rule->pattern, wanted);
                return complaint;
            }
        }
    }
    rule_count = count;
    return NULL;
}

// Returns what follows the pattern's first element, or NULL if that does not match the byte.
static const char *match_one(const char *pattern, unsigned char byte) {
    const char *end = *pattern == '[' && pattern[1] ? strchr(pattern + 2, ']') : NULL;
    if (end) {
        bool is_negated = pattern[1] == '!' || pattern[1] == '^', is_member = false;
        for (const char *low = pattern + 1 + is_negated, *high; low < end; low = high + 1) {
            high = low[1] == '-' && low + 2 < end ? low + 2 : low;
            is_member |= (unsigned char)*low <= byte && byte <= (unsigned char)*high;
        }
        return is_member != is_negated ? end + 1 : NULL;
    }
    if (*pattern == '?')
        return pattern + 1;
    pattern += *pattern == '\\' && pattern[1];
    return (unsigned char)*pattern == byte ? pattern + 1 : NULL;
}

// fnmatch may allocate, and open may be called by an allocator or a signal handler.
static bool matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *starred = NULL, *rest;
    while (*name || *pattern == '*') {
        if (*pattern == '*') {
            after_star = ++pattern;
            starred = name;
        } else if ((rest = match_one(pattern, (unsigned char)*name))) {
            pattern = rest;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++starred;
        } else {
            return false;
        }
    }
    return !*pattern;
}

const struct rule *rule_for(const char *path) {
    const char *slash = strrchr(path, '/');
    for (const struct rule *rule = rules; rule < rules + rule_count; rule++)
        if (matches(rule->pattern, path) || (slash && matches(rule->pattern, slash + 1)))
            return rule->is_ignored ? NULL : rule;
    return NULL;
}

const struct rule *rule_for_stream(const char *name, const char *path) {
    for (const struct rule *rule = rules; rule < rules + rule_count; rule++)
        if (!strcmp(rule->pattern, name))
            return rule->is_ignored ? NULL : rule;
    const struct rule *rule = rule_for(path);
    return rule && strcmp(rule->pattern, "*") ? rule : NULL;
}
