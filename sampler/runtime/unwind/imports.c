#include "unwind/imports.h"

#include "base/cpu.h"
#include "base/interpose.h"
#include "unwind/dynamic.h"

static const char *version_of(const struct module *module, size_t symbol) {
    const ElfW(Versym) *versions = dynamic_table(module, DT_VERSYM);
    const char *at = dynamic_table(module, DT_VERNEED);
    for (size_t files = versions && at ? dynamic_value(module, DT_VERNEEDNUM) : 0; files > 0; files--) {
        const ElfW(Verneed) *file = (const void *)at;
        const char *entry = at + file->vn_aux;
        for (unsigned i = 0; i < file->vn_cnt; i++) {
            const ElfW(Vernaux) *version = (const void *)entry;
            if (version->vna_other == (versions[symbol] & 0x7fff))
                return (const char *)dynamic_table(module, DT_STRTAB) + version->vna_name;
            entry += version->vna_next;
        }
        at += file->vn_next;
    }
    return NULL;
}

void imports_each(const struct module *module,
                  void (*visit)(const struct module *module, const struct import *import)) {
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (size_t table = 0; table < sizeof tables / sizeof tables[0]; table++) {
        const ElfW(Rela) *first = dynamic_table(module, tables[table][0]);
        size_t count = dynamic_value(module, tables[table][1]) / sizeof *first;
        // Most of a large library's relocations are relative ones, which come first and name no symbol.
        for (size_t i = tables[table][0] == DT_RELA ? dynamic_value(module, DT_RELACOUNT) : 0; i < count; i++) {
            const ElfW(Rela) *relocation = &first[i];
            size_t index = ELF64_R_SYM(relocation->r_info);
            const ElfW(Sym) *symbol = &symbols[index];
            bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
            unsigned type = ELF64_ST_TYPE(symbol->st_info);
            // A weak function that the linker did not find has no type.
            if (!is_function_slot(ELF64_R_TYPE(relocation->r_info), is_weak && type == STT_NOTYPE ? STT_FUNC : type) ||
                symbol->st_shndx != SHN_UNDEF)
                continue;
            void **slot = (void **)(module->info.dlpi_addr + relocation->r_offset);
            visit(module, &(struct import){names + symbol->st_name, index, slot, is_weak, has_fragile_vectors(symbol)});
        }
    }
}

static void *look_up(void *scope, const char *name, const char *version) {
    void *address = version ? dlvsym(scope, name, version) : NULL;
    return address ?: dlsym(scope, name);
}

void *import_resolve(const struct module *module, const struct import *import) {
    // Until the first call, a slot leads back into the module's own PLT.
    if (module_at((uintptr_t)*import->slot) != module)
        return *import->slot;
    const char *version = version_of(module, import->symbol);
    void *address = look_up(RTLD_DEFAULT, import->name, version);
    // An executable that takes a function's address offers its own stub as the definition.
    if (module_at((uintptr_t)address) == module)
        address = look_up(RTLD_NEXT, import->name, version);
    // A plug-in's dependencies may be visible to it alone.
    void *plug_in = address || !module->can_unload ? NULL : dlopen(module->info.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    if (plug_in) {
        address = look_up(plug_in, import->name, version);
        NEXT(dlclose)(plug_in);
    }
    forget_failed_look_up();
    return address;
}
