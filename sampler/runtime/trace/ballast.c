// What a probe costs depends on the code around it. Beside a chain of multiplications it is free. Among loads that miss
// the cache it costs ten times what it does alone, since fewer misses then overlap, and its samples fall on the loads.
//
// So the price is measured where the probes run. They cannot be switched off for that, or counts would be lost. Instead
// they do their work twice, for the stretch between two samples, and the counts themselves show how much that slows the
// thread, against the stretches before and after. The result replaces the price of a bare probe once it is beyond
// chance.
#include "trace/trace_parts.h"

enum stretch { BEFORE, DURING, AFTER };

enum {
    ALL = 4096,        // the whole of the time, in the units of a share
    LEAST_SHARE = 8,   // below this, counting is cheap at any price
    UNSTEADY = 6,      // a trial is void if the pace changes by 1/6 without ballast
    FEWEST_TRIALS = 3, // they come one after another
    LONGEST_REST = 30, // and later ones ever more seldom, to this limit
    SLOWEST_PACE = 1 << 30,
};

static void ask_for_ballast(unsigned module, bool is_wanted) {
    intptr_t slots = (intptr_t)probe_local.slots[module];
    if (slots && (slots < 0) != is_wanted)
        probe_local.slots[module] = (void *)~slots;
}

static uint64_t pace_of(uint64_t ns, uint64_t weight) {
    uint64_t pace = ns / MICROSECOND * ticks_per_microsecond() * XF_COST_SCALE / (weight ?: 1);
    return pace < SLOWEST_PACE ? pace + 1 : SLOWEST_PACE;
}

static int64_t expected_share(uint64_t pace) {
    return (int64_t)(cost_of_counting() * ALL / pace);
}

// The measured share, where Student's test at about 1 in 100 sets it apart from the expected one. Otherwise it lies
// between the two, nearer to the measured one the smaller its error is beside the expected one.
static int64_t likeliest_share(const struct xf_counting *c, int64_t expected) {
    int64_t mean = c->measured / c->trials, excess = mean - expected, freedom = c->trials - 1;
    int64_t squared_error = (c->squares - mean * c->measured) / freedom / c->trials;
    if (excess * excess > squared_error * (8 + 200 / freedom / freedom))
        return mean;
    return expected + excess * expected * expected / (expected * expected + (squared_error > 0 ? squared_error : 0));
}

static void conclude(const uint64_t *paces, struct xf_counting *counting) {
    int64_t plain = (int64_t)(paces[BEFORE] + paces[AFTER]) / 2, change = (int64_t)(paces[AFTER] - paces[BEFORE]);
    if ((change < 0 ? -change : change) > plain / UNSTEADY)
        return;
    int64_t share = ((int64_t)paces[DURING] - plain) * ALL / plain;
    share = share < ALL ? share : ALL;
    counting->trials++;
    counting->measured += share;
    counting->squares += share * share;
    counting->expected += expected_share((uint64_t)plain);
    int64_t expected = counting->trials >= FEWEST_TRIALS ? counting->expected / counting->trials : 0;
    if (expected > 0) {
        share = likeliest_share(counting, expected);
        counting->price = share > 0 ? cost_of_counting() * (uint64_t)share / (uint64_t)expected : 0;
    }
}

void ballast_step(struct thread *thread, const struct probe_descriptor *module, uint64_t weight) {
    struct trial *trial = &thread->trace.trial;
    ask_for_ballast(trial->module, false);
    if (!module || trial->rest > 0) {
        trial->rest -= trial->rest > 0;
        trial->module = 0;
        return;
    }
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct trial last = *trial;
    trial->weight = weight;
    trial->cpu_ns = cpu_ns;
    if (!last.module || cpu_ns < last.cpu_ns || weight < last.weight) {
        trial->module = module->index;
        trial->stretch = BEFORE;
        return;
    }
    struct xf_counting *counting = counting_in(thread->trace.slots[module->index], module);
    uint64_t pace = trial->paces[trial->stretch] = pace_of(cpu_ns - last.cpu_ns, weight - last.weight);
    if (trial->stretch == DURING) {
        counting->ballasted += weight - last.weight;
        trial->stretch = AFTER;
        return;
    }
    if (trial->stretch == AFTER) {
        conclude(trial->paces, counting);
        if (++trial->count >= FEWEST_TRIALS)
            trial->rest = trial->count - FEWEST_TRIALS < LONGEST_REST ? trial->count - FEWEST_TRIALS : LONGEST_REST;
    }
    trial->paces[BEFORE] = pace;
    trial->stretch = trial->rest == 0 && expected_share(pace) >= LEAST_SHARE ? DURING : BEFORE;
    trial->module = expected_share(pace) >= LEAST_SHARE ? trial->module : 0;
    ask_for_ballast(module->index, trial->stretch == DURING);
}
