// C++'s new and delete. Those of the C++ library call malloc, but tcmalloc, jemalloc, mimalloc and tbbmalloc bring
// their own, which do not. Each is passed on to the next definition, which calls new-handlers and throws as ever; what
// that allocates through malloc lies inside a recorded call, and so is not counted again.
//
// In a program with no C++ there is no next definition. A plug-in may yet bring one that only it can see, and must be
// bound to that. So a wrapper with nothing to call is taken out of this library's table of symbols.
#include <link.h>
#include <sys/mman.h>

#include "allocation.h"
#include "blocks.h"

// clang-format off
#define EACH_NEW(NEW, prefix, name)                                                                                    \
    NEW(prefix##m, name) NEW(prefix##mRKSt9nothrow_t, name)                                                            \
    NEW(prefix##mSt11align_val_t, name) NEW(prefix##mSt11align_val_tRKSt9nothrow_t, name)
#define EACH_DELETE(DELETE, prefix, name)                                                                              \
    DELETE(prefix##Pv, name) DELETE(prefix##Pvm, name) DELETE(prefix##PvRKSt9nothrow_t, name)                          \
    DELETE(prefix##PvSt11align_val_t, name) DELETE(prefix##PvmSt11align_val_t, name)                                   \
    DELETE(prefix##PvSt11align_val_tRKSt9nothrow_t, name)
#define EACH_OPERATOR(NEW, DELETE)                                                                                     \
    EACH_NEW(NEW, _Znw, "operator new") EACH_NEW(NEW, _Zna, "operator new[]")                                          \
    EACH_DELETE(DELETE, _Zdl, "operator delete") EACH_DELETE(DELETE, _Zda, "operator delete[]")
// clang-format on

#define NUMBER(symbol, name) NUMBER_OF##symbol,
#define DEFINITION(symbol, name) {#symbol, NULL},
enum { EACH_OPERATOR(NUMBER, NUMBER) OPERATORS };
static struct next_definition operators[OPERATORS] = {EACH_OPERATOR(DEFINITION, DEFINITION)};

// Only where a wrapper could not be withdrawn is there anything to look for.
static void *next_of(struct next_definition *next) {
    static const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1"};
    for (size_t i = 0; !next->address && i < COUNT_OF(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY);
        next->address = library ? dlsym(library, next->name) : NULL;
    }
    return next->address;
}

// After the size or the address come at most two words, of a size, an alignment and std::nothrow.
#define NEW(symbol, name)                                                                                              \
    EXPORT void *symbol(size_t size, long second, long third) {                                                        \
        struct call call = ALLOCATOR_BEGIN(name);                                                                      \
        void *address = ((__typeof__(&symbol))next_of(&operators[NUMBER_OF##symbol]))(size, second, third);            \
        end_allocation(call, address, size);                                                                           \
        return address;                                                                                                \
    }

#define DELETE(symbol, name)                                                                                           \
    EXPORT void symbol(void *address, long second, long third) {                                                       \
        blocks_remove(address);                                                                                        \
        struct call call = ALLOCATOR_BEGIN(name);                                                                      \
        ((__typeof__(&symbol))next_of(&operators[NUMBER_OF##symbol]))(address, second, third);                         \
        call_end(call);                                                                                                \
    }

EACH_OPERATOR(NEW, DELETE)

static const ElfW(Ehdr) * own_header(void) {
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    return (const ElfW(Ehdr) *)__ehdr_start;
}

static int protection_at(const void *address) {
    const ElfW(Phdr) *segment = (const void *)((const char *)own_header() + own_header()->e_phoff);
    uintptr_t offset = (uintptr_t)address - (uintptr_t)own_header();
    while (segment->p_type != PT_LOAD || offset - segment->p_vaddr >= segment->p_memsz)
        segment++;
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

// The loader passes over a symbol that has no value.
static void withdraw(const char *name) {
    Dl_info place;
    ElfW(Sym) *symbol = NULL;
    void *wrapper = dlsym(RTLD_DEFAULT, name);
    if (!is_own_code(wrapper) || !dladdr1(wrapper, &place, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return;
    uintptr_t page = (uintptr_t)&symbol->st_value / MEMORY_PAGE * MEMORY_PAGE;
    int protection = protection_at(symbol);
    if (SYSTEM(mprotect, page, MEMORY_PAGE, protection | PROT_WRITE) < 0)
        return;
    symbol->st_value = 0;
    SYSTEM(mprotect, page, MEMORY_PAGE, protection);
}

void operators_prepare(void) {
    for (struct next_definition *next = operators; next < operators + OPERATORS; next++)
        if (!(next->address = dlsym(RTLD_NEXT, next->name)))
            withdraw(next->name);
    forget_failed_look_up();
}
