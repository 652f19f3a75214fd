// A probe that only counts never calls the runtime, so the sampling handler judges it. A thread's counts, at their
// price, must fit its allowance, or else the dearest site that may stop does so, for the whole process.
//
// Only modules on the sampled stack are touched, since those cannot be unloaded.
#include "trace/counting.h"

#include "job/settings.h"
#include "trace/trace_parts.h"

enum {
    NEGLIGIBLE_SHARE = 32, // a site never stops for less than 1/32 of the allowance
    MOST_MODULES = 8,      // of one stack
    FEWEST_HITS = 2,
    SITES_PER_SAMPLE = 1024, // with more, reviews are rarer
};

static bool is_patching;

struct review {
    struct thread *thread;
    struct probe_descriptor *modules[MOST_MODULES];
    unsigned module_count;
    unsigned site_count;
    uint64_t allowance;
};

static struct probe_switch *first_switch(const struct probe_descriptor *module) {
    return (struct probe_switch *)(module + 1);
}

static struct probe_switch *end_of_switches(const struct probe_descriptor *module) {
    return first_switch(module) + module->switch_count;
}

static const struct probe_patch *patches_of(const struct probe_descriptor *module, const struct probe_switch *site) {
    return (const struct probe_patch *)end_of_switches(module) + site->first_patch;
}

static struct xf_slots *slots_of(const struct review *review, const struct probe_descriptor *module) {
    return review->thread->trace.slots[module->index];
}

void counting_record(struct xf_slots *slots, const struct probe_descriptor *module) {
    struct xf_counting *counting = counting_in(slots, module);
    counting->price = cost_of_counting();
    for (const struct probe_switch *site = first_switch(module); site < end_of_switches(module); site++)
        if (site->state)
            counting->stops[site->site] = (uint8_t)site->state;
}

void counting_resume_in_child(void) {
    is_patching = false;
}

static void find_modules(struct review *review, const struct unwinder *sample) {
    unsigned last = 0;
    for (unsigned i = 0; i < sample->frame_count && review->module_count < MOST_MODULES; i++) {
        unsigned number = (unsigned)(sample->frames[i].code >> XF_MODULE_SHIFT);
        struct probe_descriptor *module = number != last ? descriptor_numbered(number) : NULL;
        last = number;
        for (unsigned k = 0; k < review->module_count; k++)
            module = review->modules[k] == module ? NULL : module;
        if (module && module->switch_count > 0 && slots_of(review, module)) {
            review->modules[review->module_count++] = module;
            review->site_count += module->switch_count;
        }
    }
}

static uint64_t weight_of(const struct review *review, const struct probe_descriptor *module,
                          const struct probe_switch *of) {
    const xf_count *count = site_among(slots_of(review, module), module, of->site).count;
    uint64_t weight = -(uint64_t)*count % XF_THROTTLED * of->entry_weight;
    if (of->trip_weight) {
        const struct xf_loop_slot *loop = (const struct xf_loop_slot *)count;
        weight += (loop->trips + loop->progress) / of->stride * of->trip_weight;
    }
    return weight / PROBE_WEIGHT_UNIT;
}

// A trial goes on in its module. A new one is of the module with the most counts.
static void measure(const struct review *review) {
    const struct probe_descriptor *chosen = NULL;
    uint64_t most = 0;
    unsigned under_trial = review->thread->trace.trial.module;
    for (unsigned i = 0; i < review->module_count; i++) {
        const struct probe_descriptor *module = review->modules[i];
        uint64_t weight = 0;
        for (const struct probe_switch *site = first_switch(module); site < end_of_switches(module); site++)
            weight += weight_of(review, module, site);
        if (under_trial ? module->index == under_trial : weight > most) {
            chosen = module;
            most = weight;
        }
    }
    ballast_step(review->thread, chosen, most);
}

// A hit that is open may show none of its trips until it ends, and is then taken to be halfway.
static uint64_t progress_of(struct site site) {
    uint64_t entries = -(uint64_t)*site.count % XF_THROTTLED;
    const struct xf_loop_slot *loop = (const struct xf_loop_slot *)site.count;
    if (!site.is_loop)
        return entries;
    if (!loop->frame || loop->progress)
        return loop->trips + loop->progress;
    return entries > FEWEST_HITS ? loop->trips + loop->trips / (entries - 1) / 2 : 0;
}

static void record_progress(const struct review *review, const struct probe_descriptor *module,
                            const struct probe_switch *loop) {
    struct tree *tree = &review->thread->samples;
    uint64_t key = site_among(slots_of(review, module), module, loop->site).key;
    for (const struct probe_switch *other = first_switch(module); other < end_of_switches(module); other++) {
        if (other == loop || other->function != loop->function || other->state)
            continue;
        struct site site = site_among(slots_of(review, module), module, other->site);
        struct xf_node *node = tree_child(tree, tree->root, (enum xf_kind)XF_COUNT_AT_STOP, key, site.key, 1);
        if (node)
            node->values[0] = (int64_t)progress_of(site);
    }
}

// The raw file says so first, in case the process ends here.
static void stop(const struct review *review, struct probe_descriptor *module, struct probe_switch *first) {
    uint8_t *stops = counting_in(slots_of(review, module), module)->stops;
    bool has_changed = false;
    for (struct probe_switch *site = first; site <= first + first->kin; site++) {
        uint32_t before = site->state;
        if (!before && site->function != site->site)
            record_progress(review, module, site);
        site->charge = site->charge ?: review->allowance / 2;
        site->state = stops[site->site] = XF_REMOVED;
        for (unsigned i = 0; i < site->patch_count; i++) {
            if (patch_apply(&patches_of(module, site)[i])) {
                has_changed = true;
            } else if (!has_changed) {
                site->state = stops[site->site] = (uint8_t)(before ?: XF_NOT_REMOVABLE);
                return;
            }
        }
    }
}

// What must be counted to the end takes nothing from the rest: its user has chosen to pay.
static bool stop_dearest(const struct review *review) {
    struct probe_descriptor *holder = NULL;
    struct probe_switch *dearest = NULL;
    uint64_t total = 0, most = review->allowance / NEGLIGIBLE_SHARE;
    for (unsigned i = 0; i < review->module_count; i++) {
        struct probe_descriptor *module = review->modules[i];
        uint64_t price = counting_in(slots_of(review, module), module)->price;
        for (struct probe_switch *site = first_switch(module); site < end_of_switches(module); site++) {
            uint64_t cost = site->patch_count > 0 ? weight_of(review, module, site) * price : 0;
            total += site->state && cost > site->charge ? site->charge : cost;
            if (!site->state && cost > most) {
                holder = module;
                dearest = site;
                most = cost;
            }
        }
    }
    if (!dearest || total <= review->allowance)
        return false;
    stop(review, holder, dearest);
    return true;
}

// The thread may have been inside a timed hit or call as its ways out lost their probes.
static void close_stopped_hit(struct thread *thread, struct site site) {
    const struct open_call *top = thread->trace.top;
    if ((site.is_loop || PROBE_EXITS_STOP) && top->node->kind == XF_SITE && top->node->key == site.key &&
        thread->trace.guard == thread->trace.always_in_c && trace_take_guard(thread, (uintptr_t)&site)) {
        close_loop(thread, site, top->stack);
        trace_drop_guard(thread);
    }
}

static void keep_stopped(const struct review *review, struct probe_descriptor *module) {
    for (struct probe_switch *site = first_switch(module); site < end_of_switches(module); site++) {
        if (site->state != XF_REMOVED)
            continue;
        close_stopped_hit(review->thread, site_among(slots_of(review, module), module, site->site));
        // A library that is loaded again gets its jumps again.
        if (site->patch_count > 0 && patch_is_undone(patches_of(module, site)))
            stop(review, module, site);
    }
}

void counting_review(struct thread *thread, const struct unwinder *sample) {
    if (!settings.tracing || !thread->trace.top)
        return;
    struct review review = {.thread = thread};
    if (sample)
        find_modules(&review, sample);
    if (thread->trace.unreviewed++ < review.site_count / SITES_PER_SAMPLE)
        return;
    thread->trace.unreviewed = 0;
    measure(&review);
    if (settings.overhead_limit == OVERHEAD_OFF || settings.logs_calls || review.module_count == 0 ||
        __atomic_exchange_n(&is_patching, true, __ATOMIC_ACQUIRE))
        return;
    review.allowance = cost_allowed_for_counting(thread);
    for (unsigned i = 0; i < review.module_count; i++)
        keep_stopped(&review, review.modules[i]);
    while (stop_dearest(&review))
        continue;
    __atomic_store_n(&is_patching, false, __ATOMIC_RELEASE);
}
