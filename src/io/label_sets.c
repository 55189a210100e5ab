#include "io/label_sets.h"

#include <stddef.h>
#include <strings.h>

#include "base/arith.h"

static const sps_label KITTI_CLASSES[] = {
    {0, "unlabeled"},      {40, "road"},         {48, "sidewalk"}, {44, "parking"}, {49, "other-ground"},
    {50, "building"},      {10, "car"},          {18, "truck"},    {11, "bicycle"}, {15, "motorcycle"},
    {20, "other-vehicle"}, {70, "vegetation"},   {71, "trunk"},    {72, "terrain"}, {30, "person"},
    {31, "bicyclist"},     {32, "motorcyclist"}, {51, "fence"},    {80, "pole"},    {81, "traffic-sign"},
};

/* As the benchmark folds them: outliers and the like, buses and trams, lane markings, and things that move. */
static const sps_label_alias KITTI_ALIASES[] = {{1, 0},    {52, 0},   {99, 0},   {13, 20},  {16, 20},
                                                {60, 40},  {252, 10}, {253, 31}, {254, 30}, {255, 32},
                                                {256, 20}, {257, 20}, {258, 18}, {259, 20}};

static const sps_label SCANNET_CLASSES[] = {
    {0, "unlabeled"},
    {1, "wall"},
    {2, "floor"},
    {3, "cabinet"},
    {4, "bed"},
    {5, "chair"},
    {6, "sofa"},
    {7, "table"},
    {8, "door"},
    {9, "window"},
    {10, "bookshelf"},
    {11, "picture"},
    {12, "counter"},
    {14, "desk"},
    {16, "curtain"},
    {24, "refrigerator"},
    {28, "shower curtain"},
    {33, "toilet"},
    {34, "sink"},
    {36, "bathtub"},
    {39, "otherfurniture"},
};

const sps_label_set *sps_label_set_named(const char *name) {
    static const sps_label_set SETS[] = {
        {"semantickitti", KITTI_CLASSES, SPS_COUNT(KITTI_CLASSES), KITTI_ALIASES, SPS_COUNT(KITTI_ALIASES), true},
        {"scannet", SCANNET_CLASSES, SPS_COUNT(SCANNET_CLASSES)},
    };
    for (int i = 0; i < SPS_COUNT(SETS); i++)
        if (strcasecmp(SETS[i].name, name) == 0)
            return &SETS[i];
    return NULL;
}

int sps_scored_id(const sps_label_set *set, int id) {
    for (int i = 0; i < set->class_count; i++)
        if (set->classes[i].id == id)
            return id;
    for (int i = 0; i < set->alias_count; i++)
        if (set->aliases[i].id == id)
            return set->aliases[i].counts_as;
    return set->is_closed ? -1 : 0;
}
