#include "entry/outdated.h"

#include "base/notes.h"
#include "store/message.h"
#include "unwind/dynamic.h"

// Marks a file whose _DYNAMIC is not filled in.
enum { DT_PAT_OLD_DYNAMIC = 0x60506174 };

static bool is_outdated;

static void look_at(struct module *module) {
    bool is_copy = module->record->number != 1 && note_find(&module->info, "Pat", NOTE_MANIFEST, NULL).content &&
                   !note_find(&module->info, "Pat", NOTE_ATTACHMENT, NULL).content;
    is_outdated |= is_copy || dynamic_value(module, DT_PAT_OLD_DYNAMIC);
}

void outdated_warn(void) {
    if (store->pe == 0 && process_is_first() && note_of_program(NOTE_MANIFEST, NULL).content)
        modules_each(look_at);
    if (is_outdated)
        warn("an earlier Pat made this program, with copies of its libraries or a moved dynamic section, which may "
             "change what it does; repeat its pat-build command with -f");
}
