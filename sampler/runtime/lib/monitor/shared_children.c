// The runtime's wrappers of exec and its kin, with this library's own way to the next definition.
#include "base/interpose.h"
#include "loaded.h"

#undef NEXT_NAMED
#define NEXT_NAMED(symbol) next_definition(symbol)

#include "process/children.c"

int children_run_shell(const char *command) {
    return NEXT(system)(command);
}
