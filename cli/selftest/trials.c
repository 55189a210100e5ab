#include "selftest/trials.h"

#define LINEAR(weight, bias) "'weight': '" weight "', 'bias': '" bias "'"
#define NORM(size) \
    "'norm_scale': '+" size "', 'norm_shift': '" size "', 'norm_mean': '" size "', 'norm_variance': '+" size "'"
#define ANCHORS                                                                                                      \
    "'grid': [21, 35], 'anchors': [[-13.6, -8, -1, 0.8, 0.8, 3, 1.6, 1.5, 0], [-13.6, -8, -1, 0.8, 0.8, 1, 2, 1.5, " \
    "1]]"
#define AREA "'range': [-14, -8.4, -3, 14, 8.4, 1], 'clip_to_range': false, 'features': 4, "
#define PLACED(shape) "{'shape': [" shape "], 'axes': [1, 2]}"

static const trial_node PILLARS[] = {
    {"pillars", "pillarize", "", AREA "'size': [0.4, 0.4, 4], 'max_points': 7, 'max_pillars': 301"},
    {"encoder", "pillar_encoder", NULL,
     "'describe': ['z', 'extra', 'from_mean', 'from_center'], 'layers': [{'channels': 9, 'weights': {" LINEAR(
         "9x8", "9") "}}, "
                     "{'channels': 21, 'weights': {" LINEAR("21x18", "21") "}}]"},
    {"mask", "anchor_mask", "pillars", ANCHORS ", 'threshold': 1"},
    {"down", "conv2d", "encoder", "'channels': 35, 'kernel': 2, 'stride': 2, 'pad': 0", LINEAR("35x21x2x2", "35")},
    {"fine", "relu"},
    {"coarse", "conv2d", NULL, "'channels': 10, 'kernel': 7, 'stride': 7, 'pad': 0, 'groups': 5",
     LINEAR("10x7x7x7", "10")},
    {"up", "upconv2d", NULL, "'channels': 6, 'stride': 7", LINEAR("10x6x7x7", "6")},
    {"neck", "concat", "fine up"},
    {"scores", "conv2d", NULL, "'channels': 6, 'kernel': 1, 'stride': 1, 'pad': 0", LINEAR("6x41x1x1", "6")},
    {"shapes", "conv2d", "neck", "'channels': 14, 'kernel': 1, 'stride': 1, 'pad': 0", LINEAR("14x41x1x1", "14")},
    {"best", "select_anchors", "scores mask",
     "'anchors': 2, 'classes': 3, 'keep': 201, 'min_score': 0.1, 'pick': 'per_class'"},
    {"decoded", "decode_anchors", "best shapes", ANCHORS ", 'layers': 1"},
    {"boxes", "suppress", NULL, "'max_iou': 0.2, 'keep': 50, 'per_class': true"},
    {0}};

static const trial_node VOXELS[] = {
    {"voxels", "voxelize", "", AREA "'size': [0.4, 0.4, 0.1], 'max_points': 3, 'max_voxels': 333"},
    {"same", "sparse_conv", NULL, "'channels': 17, 'kernel': [3, 3], 'layout': 'zyx_in_out'",
     LINEAR("3x3x3x4x17", "17")},
    {"stride", "stride_voxels", NULL, "'kernel': [7, 2], 'stride': [7, 2], 'pad': [1, 0]"},
    {"down", "sparse_conv", "same stride", "'channels': 5, 'layout': 'out_zyx_in'", LINEAR("5x7x2x2x17", "5")},
    {"back", "sparse_conv", NULL, "'channels': 17, 'inverse': true, 'layout': 'zyx_out_in'",
     LINEAR("7x2x2x17x5", "17")},
    {"both", "add", "back same"},
    {"again", "sparse_conv", "both stride", "'channels': 5, 'layout': 'out_zyx_in'", LINEAR("5x7x2x2x17", "5")},
    {"flat", "flatten_voxels"},
    {"one", "conv2d", "flat", "'channels': 1, 'kernel': 3, 'stride': 1, 'pad': 1", LINEAR("1x30x3x3", "1")},
    {"two", "conv2d", "flat", "'channels': 2, 'kernel': 3, 'stride': 1, 'pad': 1", LINEAR("2x30x3x3", "2")},
    {"three", "concat", "one two"},
    {"best", "select_anchors", "two",
     "'anchors': 1, 'classes': 2, 'keep': 41, 'min_score': 0.1, 'pick': 'each', 'labels': [2, 0]"},
    {"decoded", "decode_centers", "best two one three two",
     "'grid': [21, 35], 'origin': [-14, -8], 'step': [0.8, 0.8]"},
    {"left", "limit_boxes", NULL, "'range': [-99, 0, -99, 99, 99, 99]"},
    {"right", "limit_boxes", "decoded", "'range': [-99, -99, -99, 99, 0, 99]"},
    {"apart", "suppress", NULL, "'min_distance': 1, 'keep': 99, 'greedy': false"},
    {"boxes", "join_boxes", "left apart"},
    {0}};

static const trial_node IMAGES[] = {
    {"image", "grid_input", "", "'index': 0, 'shape': [5, 19, 23], 'axes': [1, 2]"},
    {"wide", "conv2d", NULL, "'channels': 70, 'kernel': 3, 'stride': 2, 'pad': 1", LINEAR("70x5x3x3", "70")},
    {"deep", "conv2d", NULL, "'channels': 70, 'kernel': 1, 'stride': 1, 'pad': 0", LINEAR("70x70x1x1", "70")},
    {"each", "depthwise2d", NULL, "'kernel': 3, 'stride': 1, 'pad': 1", LINEAR("70x1x3x3", "70")},
    {"thin", "conv2d", NULL, "'channels': 3, 'kernel': 1, 'stride': 1, 'pad': 0", LINEAR("3x70x1x1", "3")},
    {"shuffled", "pick_channels", "thin each", "'channels': [[1, 69], [0, 2], [1, 0], [0, 0]]"},
    {"norm", "batch_norm", NULL, "'epsilon': 0.001", NORM("4")},
    {"largest", "pool2d", NULL, "'mode': 'max', 'kernel': 3, 'stride': 1, 'pad': 1"},
    {"mean", "pool2d", "norm", "'mode': 'mean', 'kernel': 3, 'stride': 1, 'pad': 1"},
    {"within", "pool2d", "norm", "'mode': 'mean_within', 'kernel': 3, 'stride': 1, 'pad': 1"},
    {"sigmoid", "sigmoid"},
    {"tanh", "tanh", "mean"},
    {"gelu", "gelu", "largest"},
    {"softmax", "softmax", "norm"},
    {"less", "subtract", "gelu tanh"},
    {"ratio", "divide", "less sigmoid"},
    {"product", "multiply", "ratio softmax"},
    {"maximum", "maximum", "product tanh"},
    {"large", "resize2d", NULL, "'factor': 2"},
    {"lines", "reduce_lines", "product", "'mode': 'sum'"},
    {"repeated", "repeat_lines", NULL, "'width': 3"},
    {"doubled", "upconv2d", "deep", "'channels': 101, 'stride': 2", LINEAR("70x101x2x2", "101")},
    {"positive", "relu"},
    {"projected", "conv2d", NULL, "'channels': 37, 'kernel': 1, 'stride': 1, 'pad': 0", LINEAR("37x101x1x1", "37")},
    {"outputs", "grid_outputs", "large repeated projected",
     "'outputs': [" PLACED("4, 20, 24") ", " PLACED("4, 10, 3") ", " PLACED("37, 20, 24") "]"},
    {0}};

static const trial_node OCTREES[] = {
    {"input", "octree_features", "",
     "'features': 'LF', 'convention': 'ocnn-pytorch', 'depth': 4, 'occupied': true, 'channels': 4"},
    {"same", "octree_conv", NULL, "'channels': 18, 'kernel': [3, 3, 3]", LINEAR("27x4x18", "18")},
    {"all", "octree_pad", NULL, "'value': 0.5"},
    {"down", "octree_conv", NULL, "'channels': 18, 'kernel': [3, 3, 3], 'stride': 2", LINEAR("27x18x18", "18")},
    {"each", "octree_depthwise", NULL, "'kernel': [3, 1, 2]", LINEAR("6x1x18", "18")},
    {"norm", "octree_group_norm", NULL, "'groups': 3, 'epsilon': 0.001", LINEAR("18", "18")},
    {"up", "octree_deconv", NULL, "'channels': 7, 'kernel': [3, 3, 3], 'stride': 2", LINEAR("27x7x18", "7")},
    {"pooled", "octree_max_pool", "all"},
    {"unpooled", "octree_unpool", "pooled all"},
    {"mean", "octree_avg_pool", NULL, "'kernel': [2, 2, 2], 'stride': 2"},
    {"global", "octree_global_pool"},
    {"occupied", "octree_depad", "norm"},
    {"parents", "octree_deconv", NULL, "'channels': 7, 'kernel': [2, 2, 2], 'stride': 2", LINEAR("8x7x18", "7")},
    {"linear", "octree_upsample", "occupied", "'method': 'linear'"},
    {"nearest", "octree_upsample", "norm", "'method': 'nearest'"},
    {"queried", "octree_interpolate", "up", "'method': 'linear'"},
    {"coarse", "octree_max_pool", "pooled"},
    {"volume", "octree_voxels"},
    {"dense", "dense", NULL, "'channels': 11", LINEAR("11x1152", "11")},
    {"outputs", "octree_outputs", "global parents linear nearest queried dense unpooled"},
    {0}};

/* Its logits come from no layer in bf16, so that every precision grows the same tree. */
static const trial_node DECODER[] = {
    {"input", "octree_features", "",
     "'features': 'LF', 'convention': 'ocnn-pytorch', 'depth': 4, 'occupied': false, 'channels': 4"},
    {"fine", "octree_max_pool"},
    {"coarse", "octree_max_pool"},
    {"begun", "octree_align"},
    {"mixed", "octree_depthwise", NULL, "'kernel': [3, 3, 3]", LINEAR("27x1x4", "4")},
    {"logits", "pick_channels", NULL, "'channels': [[0, 0], [0, 1]]"},
    {"wide", "octree_conv", "begun", "'channels': 33, 'kernel': [3, 3, 3]", LINEAR("27x4x33", "33")},
    {"split", "octree_split", "wide logits", "'grow': true"},
    {"up", "octree_deconv", NULL, "'channels': 4, 'kernel': [2, 2, 2], 'stride': 2", LINEAR("8x4x33", "4")},
    {"skip", "octree_align", "fine up"},
    {"both", "add", "up skip"},
    {"last", "octree_conv", NULL, "'channels': 70, 'kernel': [3, 3, 3]", LINEAR("27x4x70", "70")},
    {"outputs", "octree_outputs", "last wide"},
    {0}};

const trial TRIALS[] = {{"pillars and anchors", ON_SCANS, PILLARS}, {"voxels and centres", ON_SCANS, VOXELS},
                        {"layers on grids", ON_IMAGES, IMAGES},     {"layers on octrees", ON_OCTREES, OCTREES},
                        {"a growing octree", ON_OCTREES, DECODER},  {0}};
