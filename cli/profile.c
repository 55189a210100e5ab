#include "profile.h"

#include <inttypes.h>
#include <stdlib.h>

bool profile_add(profile *totals, const sps_runner *runner) {
    sps_stage stage;
    if (!totals->sums) {
        while (sps_runner_stage(runner, totals->stages, &stage))
            totals->stages++;
        totals->sums = calloc((size_t)totals->stages + 1, sizeof stage);
        if (!totals->sums)
            return false;
    }
    for (int i = 0; sps_runner_stage(runner, i, &stage); i++) {
        stage.ms += totals->sums[i].ms;
        stage.computed += totals->sums[i].computed;
        totals->sums[i] = stage;
    }
    totals->scans++;
    return true;
}

void profile_finish(profile *totals, const sps_plan *plan) {
    if (totals->scans > 0) {
        double total = 0;
        fprintf(stderr, "%9s %9s %9s  %-6s %-18s %s\n", "ms", "computed", "of", "format", "operator", "stage");
        for (int i = 0; i < totals->stages; i++) {
            const sps_stage *sum = &totals->sums[i];
            fprintf(stderr, "%9.3f %9" PRId64 " %9" PRId64 "  %-6s %-18s %s\n", sum->ms / totals->scans,
                    sum->computed / totals->scans, sum->capacity, sum->format, sum->op, sum->name);
            total += sum->ms;
        }
        fprintf(stderr, "%9.3f in all; the mean of %d scan%s, with %s kernels\n", total / totals->scans, totals->scans,
                totals->scans == 1 ? "" : "s", sps_plan_isa(plan));
    }
    free(totals->sums);
}
