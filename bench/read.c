/* Prints a file's number of points, and the milliseconds that the C interface takes to read them. */
#include <stdio.h>
#include <time.h>

#include "sparsight/io.h"

int main(int argc, char **argv) {
    struct timespec start, end;
    sps_reader *reader = NULL;
    sps_frame *frame = NULL;
    sps_error err = {"usage: bench_read FILE"};
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (argc != 2 || sps_reader_open(argv[1], NULL, &reader, &err) || sps_reader_next(reader, &frame, &err) || !frame) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%lld %f\n", (long long)frame->cloud.count,
           1e3 * (double)(end.tv_sec - start.tv_sec) + 1e-6 * (double)(end.tv_nsec - start.tv_nsec));
    sps_frame_free(frame);
    sps_reader_close(reader);
    return 0;
}
