#include "base/text.h"

#include "base/system.h"

struct output {
    char *text;
    size_t size;
    size_t length;
};

static void put(struct output *output, char character) {
    if (output->length + 1 < output->size)
        output->text[output->length] = character;
    output->length++;
}

static void put_text(struct output *output, const char *text, size_t most) {
    for (size_t i = 0; i < most && text[i]; i++)
        put(output, text[i]);
}

static void put_number(struct output *output, uint64_t number, unsigned base) {
    if (number >= base)
        put_number(output, number / base, base);
    put(output, "0123456789abcdef"[number % base]);
}

bool format_list(char *text, size_t size, const char *pattern, va_list arguments) {
    struct output output = {text, size, 0};
    while (*pattern) {
        const char *rest;
        if ((rest = text_after(pattern, "%s"))) {
            put_text(&output, va_arg(arguments, const char *), SIZE_MAX);
        } else if ((rest = text_after(pattern, "%.*s"))) {
            int most = va_arg(arguments, int);
            put_text(&output, va_arg(arguments, const char *), (size_t)most);
        } else if ((rest = text_after(pattern, "%d"))) {
            long number = va_arg(arguments, int);
            put_text(&output, "-", number < 0);
            put_number(&output, (uint64_t)(number < 0 ? -number : number), 10);
        } else if ((rest = text_after(pattern, "%u"))) {
            put_number(&output, va_arg(arguments, unsigned), 10);
        } else if ((rest = text_after(pattern, "%lu"))) {
            put_number(&output, va_arg(arguments, unsigned long), 10);
        } else if ((rest = text_after(pattern, "%lx"))) {
            put_number(&output, va_arg(arguments, unsigned long), 16);
        } else {
            put(&output, *pattern);
            rest = pattern + 1;
        }
        pattern = rest;
    }
    bool fits = output.length < size;
    text[fits ? output.length : size - 1] = '\0';
    return fits;
}

bool format(char *text, size_t size, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    bool fits = format_list(text, size, pattern, arguments);
    va_end(arguments);
    return fits;
}

bool append(char *text, size_t size, const char *pattern, ...) {
    size_t length = text_length(text);
    va_list arguments;
    va_start(arguments, pattern);
    bool fits = format_list(text + length, size - length, pattern, arguments);
    va_end(arguments);
    return fits;
}

size_t text_length(const char *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *text_after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

const char *text_beyond(const char *text, const char *part) {
    while (*text && !text_after(text, part))
        text++;
    return text_after(text, part);
}

bool text_equal(const char *a, const char *b) {
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

const char *base_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

bool name_starts_as_any(const char *path, const char *starts) {
    const char *name = base_name(path);
    for (char start[WORD_SIZE]; take_word(&starts, start);)
        if (text_after(name, start))
            return true;
    return false;
}

uint64_t text_hash(uint64_t hash, const char *text) {
    while (*text)
        hash = mix(hash, (unsigned char)*text++);
    return mix(hash, 0x100);
}

static int capital(char letter) {
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

unsigned text_distance(const char *a, size_t a_length, const char *b) {
    unsigned costs[64];
    size_t b_length = text_length(b);
    for (size_t j = 0; j <= b_length; j++)
        costs[j] = (unsigned)j;
    for (size_t i = 0; i < a_length; i++) {
        unsigned diagonal = costs[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            unsigned replace = diagonal + (capital(a[i]) != capital(b[j - 1]));
            unsigned shift = 1 + (costs[j] < costs[j - 1] ? costs[j] : costs[j - 1]);
            diagonal = costs[j];
            costs[j] = replace < shift ? replace : shift;
        }
    }
    return costs[b_length];
}

bool take_word(const char **list, char word[WORD_SIZE]) {
    size_t length = 0;
    for (; **list && (**list != ' ' || !length); ++*list)
        if (**list != ' ' && length + 1 < WORD_SIZE)
            word[length++] = **list;
    word[length] = '\0';
    return length > 0;
}

uint64_t take_number(const char **text) {
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    return number;
}

const char *take_numbers(const char *text, uint64_t *const numbers[], size_t count) {
    for (size_t i = 0; text && i < count; i++) {
        *numbers[i] = take_number(&text);
        text = text_after(text, ":");
    }
    return text;
}
