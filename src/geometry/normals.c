/* Normals from the spread of each point's neighbours. */
#include <string.h>

#include "geometry/queries.h"
#include "geometry/vector.h"

typedef struct {
    const sps_point_index *index;
    float *normals, *reaches;
} normal_job;

/* Scaled to a trace of 1, or all zero. */
static void covariance(const sps_point_index *index, const float *origin, const int32_t *found, int count,
                       double matrix[3][3]) {
    double sums[3] = {0}, products[3][3] = {{0}};
    for (int n = 0; n < count; n++) {
        const float *point = index->points[found[n]];
        const double step[3] = {(double)point[0] - origin[0], (double)point[1] - origin[1],
                                (double)point[2] - origin[2]};
        for (int i = 0; i < 3; i++) {
            sums[i] += step[i];
            for (int j = 0; j <= i; j++)
                products[i][j] += step[i] * step[j];
        }
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j <= i; j++)
            matrix[i][j] = matrix[j][i] = products[i][j] - sums[i] * sums[j] / count;
    const double trace = matrix[0][0] + matrix[1][1] + matrix[2][2], inverse = trace > 0 ? 1 / trace : 0;
    for (int i = 0; i < 9; i++)
        matrix[i / 3][i % 3] *= inverse;
}

/* The smallest root of the characteristic cubic, by its trigonometric form. */
static double smallest_eigenvalue(double m[3][3]) {
    const double mean = 1.0 / 3, a = m[0][0] - mean, b = m[1][1] - mean, c = m[2][2] - mean;
    const double xy = m[0][1], xz = m[0][2], yz = m[1][2];
    const double spread = sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6);
    const double determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz);
    const double cosine = spread > 1e-12 ? determinant / (2 * spread * spread * spread) : 0;
    return mean + 2 * spread * cos(acos(SPS_MIN(SPS_MAX(cosine, -1), 1)) / 3 + 2 * M_PI / 3);
}

/* The rows of (matrix - eigenvalue) span the plane, or only a line if the points do. */
static void least_spread(double matrix[3][3], float *normal) {
    const double eigenvalue = smallest_eigenvalue(matrix);
    float rows[3][3], best = 1e-7F;
    int longest = 0;
    for (int i = 0; i < 9; i++)
        rows[i / 3][i % 3] = (float)(matrix[i / 3][i % 3] - (i % 4 ? 0 : eigenvalue));
    for (int i = 0; i < 3; i++)
        longest = sps_dot(rows[i], rows[i]) > sps_dot(rows[longest], rows[longest]) ? i : longest;
    float line[3] = {rows[longest][0], rows[longest][1], rows[longest][2]}, candidate[3];
    line[0] += (float)(sps_normalize(line) == 0);
    sps_tangents(line, normal, candidate);
    for (int i = 0; i < 3; i++) {
        sps_cross(rows[i], rows[(i + 1) % 3], candidate);
        const float length = sps_normalize(candidate);
        if (length > best)
            memcpy(normal, candidate, sizeof candidate);
        best = SPS_MAX(length, best);
    }
}

static void estimate_one(void *context, sps_seeker *seeker, ptrdiff_t row) {
    const normal_job *job = context;
    const sps_search *found = &seeker->search;
    double matrix[3][3];
    sps_find_nearest(seeker);
    covariance(job->index, found->query, found->indices, (int)found->count, matrix);
    least_spread(matrix, job->normals + 3 * row);
    job->reaches[row] = sqrtf(found->distances[found->count - 1]);
}

static sps_status estimate(sps_call *call, const sps_point_index *index, int k) {
    normal_job job = {index};
    sps_queries queries;
    SPS_TRY(sps_check_nearest(k, 3, call->err));
    SPS_TRY(sps_take_queries(call, index, NULL, &queries));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(index->count, 3), &job.normals));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(index->count), &job.reaches));
    return sps_for_each_query(call, &queries, (sps_search){.keep = k}, estimate_one, &job);
}

sps_status sps_estimate_normals(const sps_point_index *index, int k, int threads, sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, estimate(call, index, k));
}
