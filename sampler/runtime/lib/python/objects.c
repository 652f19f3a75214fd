// A code object may be freed, and another come to its address. So it is known by its content, which is read anew each
// time.
#include "objects.h"

struct python_program program;
struct layout layout;
uintptr_t code_type, string_type, bytes_type;

// The content of a string or of bytes. It is empty if that is anything else, or too long.
struct content {
    uintptr_t start;
    uint32_t size;
    uint8_t width;
};

static inline __attribute__((always_inline)) struct content content_at(struct readable_pages *pages, uintptr_t start,
                                                                       uintptr_t length, unsigned width) {
    enum { LONGEST = 4 << 20 };
    if (length > LONGEST || !can_read(pages, start, length * width))
        return (struct content){0};
    return (struct content){start, (uint32_t)(length * width), (uint8_t)width};
}

static inline __attribute__((always_inline)) struct content string_at(struct readable_pages *pages, uintptr_t field) {
    enum { WIDTH_SHIFT = 2, WIDTH_MASK = 7, IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };
    uintptr_t string = load(field);
    uintptr_t state = is_object(pages, string, layout.ascii_text, string_type) ? load(string + PYTHON_STRING_STATE) : 0;
    if (!(state & IS_COMPACT))
        return (struct content){0};
    return content_at(pages, string + (state & IS_ASCII ? layout.ascii_text : layout.other_text),
                      load(string + PYTHON_LENGTH), state >> WIDTH_SHIFT & WIDTH_MASK);
}

static inline __attribute__((always_inline)) struct content bytes_at(struct readable_pages *pages, uintptr_t field) {
    uintptr_t bytes = load(field);
    if (!is_object(pages, bytes, PYTHON_BYTES, bytes_type))
        return (struct content){0};
    return content_at(pages, bytes + PYTHON_BYTES, load(bytes + PYTHON_LENGTH), 1);
}

// The content is aligned, so its last word lies on a page that it shares.
static uint64_t digest_of(uint64_t digest, struct content content) {
    size_t at = 0;
    for (; at + sizeof(uintptr_t) <= content.size; at += sizeof(uintptr_t))
        digest = mix(digest, load(content.start + at));
    uintptr_t rest = at < content.size ? load(content.start + at) << 8 * (sizeof rest - (content.size - at)) : 0;
    return mix(digest + content.size, rest);
}

static uint64_t digest_of_names(struct readable_pages *pages, uintptr_t code) {
    uint64_t name = digest_of((uint32_t)load(code + layout.first_line), string_at(pages, code + layout.name));
    return mix(name, digest_of(0, string_at(pages, code + layout.file)));
}

uint64_t code_key(struct readable_pages *pages, uintptr_t code) {
    return digest_of(digest_of_names(pages, code), bytes_at(pages, code + layout.line_table));
}

// A short one has some of its head in that word.
static inline uint64_t end_of(struct content content) {
    return content.size ? load(content.start + content.size - sizeof(uintptr_t)) + content.start : 0;
}

// Modules are freed once they have run, and many have the same name and the same end of a path.
uint64_t code_mark(uintptr_t code) {
    uint32_t first_line = (uint32_t)load(code + layout.first_line);
    struct content table = bytes_at(NULL, code + layout.line_table);
    uint64_t mark = mix(code + ((uint64_t)first_line << 32), end_of(table));
    if (first_line == 1)
        return mark + digest_of_names(NULL, code);
    return mark + mix(end_of(string_at(NULL, code + layout.name)), 0) +
           2 * mix(end_of(string_at(NULL, code + layout.file)), 0);
}

static uint8_t *copy(uint8_t *to, struct content content) {
    for (uint32_t at = 0; at < content.size; at++)
        *to++ = (uint8_t)(load(content.start + at / 8 * 8) >> at % 8 * 8);
    return to;
}

size_t code_describe(const struct python_frame *frame, struct xf_python_code *record, size_t room) {
    struct readable_pages pages;
    pages_forget(&pages);
    uintptr_t code = frame->code;
    if (!is_object(&pages, code, layout.code_size, code_type))
        return 0;
    struct content name = string_at(&pages, code + layout.name), file = string_at(&pages, code + layout.file);
    struct content table = bytes_at(&pages, code + layout.line_table);
    size_t size = sizeof *record + name.size + file.size + table.size;
    if (size > room)
        return size;
    *record = (struct xf_python_code){
        .record = record->record,
        .first_line = (uint32_t)load(code + layout.first_line),
        .key = frame->key,
        .name_size = name.size,
        .file_size = file.size,
        .table_size = table.size,
        .name_width = name.width,
        .file_width = file.width,
        .minor = layout.minor,
    };
    copy(copy(copy(record->bytes, name), file), table);
    return size;
}
