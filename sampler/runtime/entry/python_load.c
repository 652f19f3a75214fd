// The interpreter may be the executable, one of its libraries, or a plug-in that is opened late and privately. So each
// module's own symbols are searched, which unlike dlsym leaves the loader as it was.
//
// Python opens MPI only as a script imports it, when it is too late to preload the wrappers. They are opened then, and
// the calls of each module that is bound to MPI are pointed at them.
#include "entry/python_load.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/interpose.h"
#include "base/text.h"
#include "job/monitor.h"
#include "signal/signals.h"
#include "store/message.h"
#include "store/metadata.h"
#include "unwind/dynamic.h"
#include "unwind/imports.h"
#include "unwind/python.h"
#include "wrap/libraries.h"
#include "wrap/locks.h"

static bool may_load;
static const struct module *interpreter;
static const struct module *mpi_wrappers;

static void *open_beside_runtime(const char *name) {
    static char path[PATH_MAX];
    Dl_info runtime = {.dli_fname = ""};
    NEXT(dladdr)(open_beside_runtime, &runtime);
    FORMAT(path, "%.*s%s", (int)(base_name(runtime.dli_fname) - runtime.dli_fname), runtime.dli_fname, name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        warn("%s cannot be loaded; install Pat again", name);
    forget_failed_look_up();
    return library;
}

static void *find_in(const struct module *module, const char *name) {
    const ElfW(Sym) *symbol = dynamic_symbol(module, name);
    return symbol ? (void *)(module->info.dlpi_addr + symbol->st_value) : NULL;
}

// The executable may hold a copy of an object, and then that is the one in use.
static void *find(const char *name) {
    return find_in(module_in(0), name) ?: find_in(interpreter, name);
}

static void record_interpreter(const char *version) {
    static uint64_t scratch[(sizeof(struct xf_interpreter) + PATH_MAX) / 8 + 1];
    struct xf_interpreter *record = memset(scratch, 0, sizeof scratch);
    record->module = interpreter->record->number;
    record->is_read = python_reader != NULL;
    FORMAT(record->version, "%.*s", (int)strcspn(version, " "), version);
    SYSTEM(getcwd, record->folder, PATH_MAX);
    metadata_add((enum xf_type)XF_INTERPRETER, &record->record, sizeof *record + text_length(record->folder) + 1);
}

static void start_reading(const char *version) {
    const char *minor = text_after(version, "3.");
    const ElfW(Sym) *evaluator = dynamic_symbol(interpreter, "_PyEval_EvalFrameDefault");
    void *library = minor && evaluator ? open_beside_runtime("libpat-python.so") : NULL;
    __typeof__(&pat_python_start) start = library ? dlsym(library, "pat_python_start") : NULL;
    if (!start)
        return;
    xf_code code = module_code(interpreter, interpreter->info.dlpi_addr + evaluator->st_value);
    const struct python_reader *reader =
        start(&(struct python_program){(unsigned)take_number(&minor), find, is_readable, code, evaluator->st_size});
    if (reader)
        signals_watch(SIGSEGV);
    python_module = interpreter;
    __atomic_store_n(&python_reader, reader, __ATOMIC_RELEASE);
}

static void search(struct module *module) {
    if (module->was_searched_for_python)
        return;
    bool is_wanted = !interpreter || interpreter == module || !interpreter->is_loaded;
    const char *(*get_version)(void) = is_wanted ? find_in(module, "Py_GetVersion") : NULL;
    if (get_version)
        __atomic_store_n(&python_reader, NULL, __ATOMIC_RELEASE);
    module->was_searched_for_python = true;
    if (!get_version)
        return;
    interpreter = module;
    if (name_starts_as_any(module->record->path, "python3 libpython3")) // and not a program that has it linked in
        imports_each(module, locks_spare_mutexes);
    start_reading(get_version());
    record_interpreter(get_version());
}

static bool leads_to_mpi(const struct module *module, const struct import *import) {
    const struct module *callee = module_at((uintptr_t)*import->slot);
    if (callee != module)
        return callee && pat_library_is_mpi(callee->record->path);
    // It is not bound yet.
    callee = module_at((uintptr_t)dlsym(RTLD_DEFAULT, import->name));
    forget_failed_look_up();
    return !callee || pat_library_is_mpi(callee->record->path);
}

// Another tool's wrapper keeps its place, and a weak reference to a function that this MPI lacks stays null.
static void bind_to_wrapper(const struct module *module, const struct import *import) {
    bool is_of_mpi = text_after(import->name, "MPI_") || text_after(import->name, "PMPI_");
    void *wrapper = is_of_mpi && leads_to_mpi(module, import) ? find_in(mpi_wrappers, import->name) : NULL;
    if (wrapper)
        module_replace_pointers(&module->info, &(struct replacement){import->slot, wrapper}, 1);
}

static void wrap_mpi_calls(struct module *module) {
    if (!module->has_mpi_wrapped && module != mpi_wrappers)
        imports_each(module, bind_to_wrapper);
    module->has_mpi_wrapped = true;
}

static void open_wrappers_for(struct module *module) {
    static bool has_tried;
    if (has_tried || !module->can_unload || !pat_library_is_mpi(module->record->path))
        return;
    has_tried = true;
    bool are_preloaded = dlsym(RTLD_DEFAULT, "pat_mpi_marker");
    forget_failed_look_up();
    void *library = are_preloaded ? NULL : open_beside_runtime("libpat-mpi.so");
    mpi_wrappers = library ? module_at((uintptr_t)dlsym(library, "MPI_Init")) : NULL;
}

void python_allow_loading(void) {
    may_load = !monitor_is_on();
}

void python_follow_modules(void) {
    if (!may_load)
        return;
    modules_each(search);
    if (interpreter)
        modules_each(open_wrappers_for);
    if (mpi_wrappers)
        modules_each(wrap_mpi_calls);
}
