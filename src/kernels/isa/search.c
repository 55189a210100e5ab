/* No operation is fused, so that every instruction set finds the same distances, and a box's never passes a point's. */
#include <string.h>

#include "kernels/isa/vec.h"

INLINE vec magnitude(vec a) {
    return (vec)((vec_bits)a & INT32_MAX);
}

INLINE vec distance_of(const vec *step, int metric) {
    if (metric == SPS_SQUARED)
        return step[0] * step[0] + step[1] * step[1] + step[2] * step[2];
    const vec x = magnitude(step[0]), y = magnitude(step[1]), z = magnitude(step[2]);
    return metric == SPS_SUM_OF_AXES ? vec_add(x + y, z) : vec_max(vec_max(x, y), z);
}

INLINE vec to_points(const sps_leaf *leaf, int lane, const float *query, int metric) {
    vec step[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        step[axis] = vec_load(leaf->xyz[axis] + lane) - vec_splat(query[axis]);
    return distance_of(step, metric);
}

INLINE vec to_boxes(const sps_fan *fan, int lane, const float *query, int metric) {
    vec step[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const vec at = vec_splat(query[axis]);
        step[axis] =
            vec_max(vec_max(vec_load(fan->low[axis] + lane) - at, at - vec_load(fan->high[axis] + lane)), vec_splat(0));
    }
    return distance_of(step, metric);
}

INLINE vec_int load_ints(const void *from) {
    return (vec_int)vec_load(from);
}

/* Bits of floats that are not negative sort as the floats do. */
INLINE int32_t bits_of(float value) {
    int32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Sorts by counting, for each, those that come before it. That takes no branch, and few are ever gathered. */
static void keep_first(sps_search *search) {
    const sps_search old = *search;
    const int count = (int)old.count;
    for (int first = 0; first < count; first += LANES) {
        const vec_int distances = load_ints(old.distances + first), indices = load_ints(old.indices + first);
        vec_int ranks = {0};
        for (int other = 0; other < count; other++)
            ranks -= bits_of(old.distances[other]) + (old.indices[other] < indices) < distances;
        int32_t places[LANES];
        vec_store((float *)places, (vec)ranks);
        for (int lane = 0; lane < SPS_MIN(count - first, LANES); lane++) {
            old.spare_distances[places[lane]] = old.distances[first + lane];
            old.spare_indices[places[lane]] = old.indices[first + lane];
        }
    }
    search->distances = old.spare_distances;
    search->indices = old.spare_indices;
    search->spare_distances = old.distances;
    search->spare_indices = old.indices;
    search->count = SPS_MIN(count, old.keep);
    if (count >= old.keep) {
        search->last = search->indices[old.keep - 1];
        search->bound = old.by_index ? old.bound : search->distances[old.keep - 1];
    }
}

INLINE int append(float *distances, int32_t *indices, vec found, const int32_t *own, unsigned bits) {
#ifdef vec_compress
    vec_store(distances, vec_compress(found, bits));
    vec_store((float *)indices, vec_compress(vec_load((const float *)own), bits));
    return __builtin_popcount(bits);
#else
    int count = 0;
    for (; bits; bits &= bits - 1, count++) {
        distances[count] = found[__builtin_ctz(bits)];
        indices[count] = own[__builtin_ctz(bits)];
    }
    return count;
#endif
}

INLINE void scan_leaf(const sps_point_tree *tree, int number, sps_search *search) {
    const sps_leaf *leaf = &tree->leaves[number];
    const uint64_t used = (UINT64_C(1) << SPS_MIN(tree->count - number * SPS_LEAF, SPS_LEAF)) - 1;
    int64_t count = search->count;
    if (count > search->room - SPS_LEAF)
        return;
    UNROLL
    for (int lane = 0; lane < SPS_LEAF; lane += LANES) {
        vec distances = to_points(leaf, lane, search->query, search->metric);
        unsigned bits = vec_at_least(vec_splat(search->bound), distances) & (unsigned)(used >> lane);
        if (search->by_index) {
            bits &= vec_nonzero((vec)(load_ints(leaf->index + lane) <= search->last));
            distances = vec_splat(0);
        }
        count += append(search->distances + count, search->indices + count, distances, leaf->index + lane, bits);
    }
    search->count = count;
    if (search->keep && count > 2 * search->keep + SPS_LEAF / 2)
        keep_first(search);
}

static int most_promising(const sps_fan *fan, const float *gaps, unsigned near, bool by_index) {
    int64_t best = INT64_MAX;
    int chosen = 0;
    for (; near; near &= near - 1) {
        const int child = __builtin_ctz(near);
        const int64_t rank = (by_index ? 0 : (int64_t)bits_of(gaps[child]) << 32) | fan->lowest[child];
        chosen = rank < best ? child : chosen;
        best = SPS_MIN(rank, best);
    }
    return chosen;
}

static void visit(const sps_point_tree *tree, int level, int node, sps_search *search) {
    const sps_fan *fan = &tree->levels[level][node];
    float gaps[SPS_FAN];
    unsigned near = 0;
    UNROLL
    for (int lane = 0; lane < SPS_FAN; lane += LANES) {
        const vec distances = to_boxes(fan, lane, search->query, search->metric);
        vec_store(gaps + lane, distances);
        near |= vec_at_least(vec_splat(search->bound), distances) << lane;
    }
    /* Many children within the bound mean that it is loose, and the right one will tighten it. */
    const bool is_loose = search->keep && sps_popcount(near) > (level ? 3 : 7);
    for (int child = is_loose ? most_promising(fan, gaps, near, search->by_index) : __builtin_ctz(near | 1U << SPS_FAN);
         near; near &= ~(1U << child), child = __builtin_ctz(near | 1U << SPS_FAN)) {
        if (gaps[child] > search->bound ||
            ((search->by_index | (gaps[child] == search->bound)) & (fan->lowest[child] > search->last)))
            continue;
        if (level > 0)
            visit(tree, level - 1, node * SPS_FAN + child, search);
        else
            scan_leaf(tree, node * SPS_FAN + child, search);
    }
}

void KERNEL(search)(const sps_point_tree *tree, sps_search *search) {
    search->last = INT32_MAX - 1;
    if (tree->count > 0)
        visit(tree, tree->height - 1, 0, search);
    if (search->keep)
        keep_first(search);
}

static int64_t cover_leaf(const sps_point_tree *tree, int number, float *gaps, const float *sample) {
    const sps_leaf *leaf = &tree->leaves[number];
    UNROLL
    for (int lane = 0; lane < SPS_LEAF; lane += LANES)
        vec_store(gaps + lane, -vec_max(-vec_load(gaps + lane), -to_points(leaf, lane, sample, SPS_SQUARED)));
    int64_t farthest = -1;
    for (int lane = 0; lane < SPS_MIN(tree->count - number * SPS_LEAF, SPS_LEAF); lane++) {
        const int64_t rank = (int64_t)bits_of(gaps[lane]) << 32 | (INT32_MAX - leaf->index[lane]);
        farthest = SPS_MAX(rank, farthest);
    }
    return farthest;
}

/* Only a child that is nearer to the sample than its farthest point is to the others can change. */
static int64_t cover_node(const sps_point_tree *tree, const sps_coverage *coverage, int level, int node,
                          const float *sample) {
    int64_t *children = coverage->farthest[level] + (ptrdiff_t)node * SPS_FAN, farthest = -1;
    float gaps[SPS_FAN];
    UNROLL
    for (int lane = 0; lane < SPS_FAN; lane += LANES)
        vec_store(gaps + lane, to_boxes(&tree->levels[level][node], lane, sample, SPS_SQUARED));
    for (int child = 0, number = node * SPS_FAN; child < SPS_FAN; child++, number++) {
        if (bits_of(gaps[child]) < children[child] >> 32)
            children[child] = level > 0
                                  ? cover_node(tree, coverage, level - 1, number, sample)
                                  : cover_leaf(tree, number, coverage->gaps + (ptrdiff_t)number * SPS_LEAF, sample);
        farthest = SPS_MAX(children[child], farthest);
    }
    return farthest;
}

int32_t KERNEL(cover)(const sps_point_tree *tree, const sps_coverage *coverage, const float *sample) {
    return INT32_MAX - (int32_t)(cover_node(tree, coverage, tree->height - 1, 0, sample) & INT32_MAX);
}
