/* One frame's boxes as text, in each format. The caller sets the C locale and checks the stream. */
#ifndef SPS_IO_RESULTS_LINES_H
#define SPS_IO_RESULTS_LINES_H

#include "base/file.h"
#include "sparsight/results.h"

/* False when out of memory. */
typedef bool sps_result_printer(FILE *stream, const sps_result *result);

sps_result_printer sps_print_table, sps_print_jsonl, sps_print_csv, sps_print_kitti, sps_print_lidar;

extern const char SPS_CSV_HEADER[];

#endif
