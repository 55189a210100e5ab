#include "ops/backend.h"

#include "geometry/voxels.h"

#define ADDRESS(name) &sps_cpu_##name,
static const sps_implementation *const ON_CPU[] = {SPS_OPERATORS(ADDRESS)};

const sps_implementation *sps_cpu_implementation(const sps_operator *op) {
    int index = 0;
    while (ON_CPU[index]->op != op) /* both come from one list */
        index++;
    return ON_CPU[index];
}

size_t sps_item_size(sps_value_kind kind) {
    static const size_t SIZES[SPS_VALUE_QUERIES + 1] = {[SPS_VALUE_PILLARS] = sizeof(int),
                                                        [SPS_VALUE_CANDIDATES] = sizeof(sps_candidate),
                                                        [SPS_VALUE_BOXES] = sizeof(sps_scored_box),
                                                        [SPS_VALUE_MASK] = sizeof(bool),
                                                        [SPS_VALUE_SPARSE] = sizeof(sps_column)};
    return SIZES[kind];
}
