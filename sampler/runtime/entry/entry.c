// What the loader and other runtimes call.
#include "entry/attach.h"
#include "entry/deep_binding.h"
#include "entry/outdated.h"
#include "entry/python_load.h"
#include "process/module_scan.h"
#include "process/process.h"
#include "store/arguments.h"
#include "wrap/libraries.h"
#include "wrap/ompt.h"
#include "wrap/weak_imports.h"

// Every module calls this hook of gprof's before its constructors. The runtime's own constructor
// runs only after those of the other libraries, and nothing else tells of a dlopen.
EXPORT void __gmon_start__(void) {
    if (process_is_measured) {
        modules_scan();
        libraries_redirect_calls();
        deep_binding_undo(__builtin_return_address(0));
        python_follow_modules();
    }
    if (process_start())
        weak_imports_clear_absent(__builtin_return_address(0));
    if (process_is_measured)
        attach_libraries(__builtin_return_address(0));
}

__attribute__((constructor)) static void construct(int count, char **arguments) {
    process_start();
    if (process_is_measured) {
        arguments_record(count, arguments);
        outdated_warn();
        python_allow_loading();
        python_follow_modules();
        attach_libraries(NULL); // a program that is built for gprof keeps the hook above for itself
    }
}

EXPORT struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime) {
    process_start();
    return ompt_choose_tool(version, runtime);
}

// AddressSanitizer refuses to run unless it is the first library.
EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
