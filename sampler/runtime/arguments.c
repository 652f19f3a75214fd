#include "arguments.h"

#include "facts.h"

enum { MAX_ARGUMENTS = 256 };

void arguments_record(int count, char **arguments) {
    for (int i = 0; i < count && i < MAX_ARGUMENTS; i++)
        facts_add_text(XF_TEXT_ARGUMENT, arguments[i]);
}
