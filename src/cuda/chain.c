/* A program's launches as CUDA graphs, each a chain. */
#include "cuda/session.h"

#if CUDART_VERSION >= 12030
#if CUDART_VERSION < 13000
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif

static sps_status follow(cudaGraph_t graph, cudaGraphNode_t before, cudaGraphNode_t node, bool overlaps,
                         sps_error *err) {
    const cudaGraphEdgeData early = {.from_port = cudaGraphKernelNodePortProgrammatic,
                                     .type = cudaGraphDependencyTypeProgrammatic};
    return SPS_CUDA(err, cudaGraphAddDependencies, graph, &before, &node, overlaps ? &early : NULL, 1);
}
#else
static sps_status follow(cudaGraph_t graph, cudaGraphNode_t before, cudaGraphNode_t node, bool overlaps,
                         sps_error *err) {
    (void)overlaps;
    return SPS_CUDA(err, cudaGraphAddDependencies, graph, &before, &node, 1);
}
#endif

static sps_status chain_launches(const sps_session *session, int first, int end, cudaGraph_t graph, sps_error *err) {
    const sps_program *program = session->program;
    cudaGraphNode_t node = NULL;
    for (size_t i = program->nodes[first].first_launch; i < program->nodes[end].first_launch; i++) {
        sps_launch launch = program->launches[i];
        launch.job.run = (sps_device_run *)(session->parcel.device.data + session->parcel.run_at);
        launch.job.values = (sps_device_value *)(session->parcel.device.data + session->parcel.values_at);
        launch.job.scratch = session->scratch;
        const struct cudaKernelNodeParams params = {.func = (void *)launch.kernel,
                                                    .gridDim = {(unsigned)launch.blocks, 1, 1},
                                                    .blockDim = {(unsigned)launch.threads, 1, 1},
                                                    .sharedMemBytes = (unsigned)launch.shared_bytes,
                                                    .kernelParams = (void *[]){&launch.job}};
        cudaGraphNode_t before = node;
        SPS_TRY(SPS_CUDA(err, cudaGraphAddKernelNode, &node, graph, NULL, 0, &params));
        SPS_TRY(before ? follow(graph, before, node, program->overlaps_kernels, err) : SPS_OK);
    }
    return SPS_OK;
}

sps_status sps_build_graph(sps_session *session, int first, int end, sps_error *err) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    SPS_TRY(SPS_CUDA(err, cudaGraphCreate, &graph, 0));
    sps_status status = chain_launches(session, first, end, graph, err);
    if (status == SPS_OK)
        status = SPS_CUDA(err, cudaGraphInstantiateWithFlags, &ready, graph, 0);
    session->graphs[first] = status == SPS_OK ? ready : NULL;
    SPS_TRY(SPS_CUDA(err, cudaGraphDestroy, graph));
    return status;
}

sps_status sps_drop_graphs(sps_session *session, sps_error *err) {
    sps_status status = SPS_OK;
    for (int i = 0; session->graphs && i < session->program->schedule.count; i++) {
        const sps_status own = session->graphs[i] ? SPS_CUDA(err, cudaGraphExecDestroy, session->graphs[i]) : SPS_OK;
        status = own == SPS_OK ? status : own;
        session->graphs[i] = NULL;
    }
    return status;
}
