/* One frame's results as text, in each format. The caller sets the C locale and checks the stream. */
#ifndef SPS_IO_RESULTS_LINES_H
#define SPS_IO_RESULTS_LINES_H

#include "base/file.h"
#include "base/json.h"
#include "sparsight/results.h"

/* False when out of memory. */
typedef bool sps_result_printer(FILE *stream, const sps_result *result);

sps_result_printer sps_print_table, sps_print_jsonl, sps_print_csv, sps_print_kitti, sps_print_lidar;

sps_result_printer sps_print_prediction_table, sps_print_prediction_jsonl;

/* The parts that they share. */
json_t *sps_origin_json(const sps_result *result);
void sps_print_origin(FILE *stream, const sps_result *result);
void sps_print_use(FILE *stream, const sps_dropped *dropped, sps_intensity_range intensity, int64_t clamped);
void sps_print_text(FILE *stream, const char *text, int width);

extern const char SPS_CSV_HEADER[];

#endif
