#include "cuda/detectors.h"

#include "cuda/layers.h"
#include "cuda/reach.h"
#include "ops/anchors.h"
#include "ops/pillar_encoder.h"
#include "ops/suppression.h"

static void need(size_t *room, int64_t count, size_t size) {
    *room = SPS_MAX(*room, (size_t)count * size);
}

sps_status sps_lower_points(sps_lowering *at, int makes_voxels) {
    const sps_pillar_grid *grid = at->node->params;
    need(&at->program->point_scratch, 1, SPS_GROUPING_BYTES);
    need(&at->program->scratch, makes_voxels ? grid->max_pillars + 1 : 0, sizeof(int));
    at->job.description.grid = *grid;
    SPS_TRY(SPS_LAUNCH(at, clear_cells, SPS_SPREAD));
    SPS_TRY(SPS_LAUNCH(at, enter_points, SPS_SPREAD));
    SPS_TRY(SPS_LAUNCH(at, find_surplus, SPS_SPREAD));
    SPS_TRY(SPS_LAUNCH(at, count_points, SPS_SPREAD));
    SPS_TRY(sps_lower_numbering(*at, grid->max_pillars));
    if (makes_voxels) {
        SPS_TRY(SPS_LAUNCH(at, fill_columns, SPS_SPREAD));
        SPS_TRY(SPS_LAUNCH(at, mark_voxels, SPS_SPREAD));
        SPS_TRY(SPS_LAUNCH(at, number_columns, SPS_SPREAD));
    }
    SPS_TRY(SPS_LAUNCH(at, place_cells, SPS_SPREAD));
    SPS_TRY(SPS_LAUNCH(at, list_points, SPS_SPREAD));
    SPS_TRY(SPS_LAUNCH(at, order_points, SPS_SPREAD));
    return makes_voxels ? SPS_LAUNCH(at, average_voxels, SPS_SPREAD) : SPS_OK;
}

sps_status sps_lower_encoder(sps_lowering *at, int mode) {
    const sps_encoder *params = at->node->params;
    const sps_slot_pooling *slots = &params->slots;
    sps_job *job = &at->job;
    job->limit = slots->step ? 2 * params->layers[0].out : 0;
    for (int i = 0; i < params->layer_count; i++)
        job->limit = SPS_MAX(job->limit, params->layers[i].in);
    job->limit = SPS_ROUND_UP(job->limit, 4);
    need(&at->program->point_scratch, job->limit, 4 * sizeof(float)); /* two halves, and no more pillars than points */
    job->description = params->description;
    job->layer.in = params->layers[0].in;
    SPS_TRY(SPS_LAUNCH(at, describe_pillars, SPS_SPREAD));
    for (job->mode = mode; job->mode < params->layer_count; job->mode++) {
        SPS_TRY(sps_upload_encoding(at, &params->layers[job->mode]));
        if (!slots->step && job->mode + 1 == params->layer_count)
            return sps_add_writer(at, sps_cuda_pool_points);
        SPS_TRY(SPS_LAUNCH(at, encode_points, SPS_SPREAD));
    }
    job->stencil.stride = slots->step;
    SPS_TRY(sps_upload_encoding(at, &slots->linear));
    SPS_TRY(sps_upload(at, slots->empty, (size_t)slots->linear.in * sizeof(float), &job->layer.empty_row));
    return sps_add_writer(at, sps_cuda_pool_slots);
}

sps_status sps_lower_stride(sps_lowering *at, int mode) {
    (void)mode;
    at->job.limit = at->node->type.depth;
    SPS_TRY(sps_upload_params(at));
    SPS_TRY(sps_lower_sites(*at));
    SPS_TRY(SPS_LAUNCH(at, fill_columns, SPS_SPREAD));
    return SPS_LAUNCH(at, number_columns, SPS_SPREAD);
}

sps_status sps_lower_flatten(sps_lowering *at, int mode) {
    (void)mode;
    at->job.limit = at->node->inputs[0]->type.depth;
    return SPS_LAUNCH(at, flatten_voxels, SPS_SPREAD);
}

sps_status sps_lower_mask(sps_lowering *at, int mode) {
    (void)mode;
    const sps_value_type pillars = at->node->inputs[0]->type;
    sps_masking copy = *(const sps_masking *)at->node->params;
    need(&at->program->scratch, (int64_t)pillars.height * pillars.width, sizeof(int));
    for (int axis = 0; axis < 2; axis++)
        SPS_TRY(sps_upload(at, copy.spans[axis],
                           (size_t)at->job.channels * (size_t)(axis ? at->job.height : at->job.width) *
                               sizeof(sps_cell_run),
                           &copy.spans[axis]));
    SPS_TRY(sps_upload(at, &copy, sizeof copy, &at->job.params));
    SPS_TRY(SPS_LAUNCH(at, sum_areas, SPS_SPREAD));
    return SPS_LAUNCH(at, mask_anchors, SPS_SPREAD);
}

sps_status sps_lower_selection(sps_lowering *at, int mode) {
    const sps_anchor_selection *params = at->node->params;
    const int64_t scores = (int64_t)at->job.height * at->job.width * at->job.channels * params->classes;
    if (scores > INT32_MAX)
        return sps_unsupported(at->err, "has more than %d scores, the limit on CUDA", INT32_MAX);
    need(&at->program->scratch, at->job.limit + scores, sizeof(uint64_t));
    SPS_TRY(sps_upload_params(at));
    for (at->job.mode = mode; at->job.mode < (params->pick == SPS_PICK_PER_CLASS ? params->classes : 1);
         at->job.mode++) {
        SPS_TRY(SPS_LAUNCH(at, offer_anchors, SPS_SPREAD));
        SPS_TRY(SPS_LAUNCH(at, choose_anchors, SPS_ALONE));
    }
    return SPS_LAUNCH(at, sort_anchors, SPS_SPREAD);
}

sps_status sps_lower_box_filter(sps_lowering *at, int mode) {
    at->job.mode = mode;
    SPS_TRY(sps_upload_params(at));
    return SPS_LAUNCH(at, filter_boxes, SPS_ALONE);
}

sps_status sps_lower_suppression(sps_lowering *at, int mode) {
    const int64_t boxes = at->node->inputs[0]->type.max_items;
    need(&at->program->scratch, boxes, sizeof(sps_rival) + (2 + SPS_WINDOW_BOXES / SPS_WARP) * sizeof(unsigned));
    SPS_TRY(sps_upload_params(at));
    SPS_TRY(SPS_LAUNCH(at, place_rivals, SPS_SPREAD));
    for (at->job.mode = mode; at->job.mode < boxes; at->job.mode += SPS_WINDOW_BOXES) {
        SPS_TRY(SPS_LAUNCH(at, compare_rivals, SPS_SPREAD));
        SPS_TRY(SPS_LAUNCH(at, settle_rivals, SPS_ALONE));
    }
    return SPS_OK;
}

sps_status sps_lower_join(sps_lowering *at, int mode) {
    (void)mode;
    return SPS_LAUNCH(at, join_boxes, SPS_ALONE);
}
