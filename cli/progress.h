/* A status line on standard error, if that is a terminal, and stopping cleanly on an interrupt. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "sparsight/io.h"

typedef struct {
    bool is_terminal, is_shown;
    double start, last_shown;
    long frames;
} progress;

/* From here on, SIGINT and SIGTERM are only noted. A second one ends the program at once. */
progress progress_start(void);
/* Counts a frame. `done` runs from 0 to 1. */
void progress_advance(progress *line, double done);
/* Call before anything else goes to the terminal. */
void progress_clear(progress *line);

/* Prints what a written file lacks, unless that is nothing, or what was `told` last. */
void tell_losses(progress *line, const char *path, const sps_losses *losses, sps_losses *told);

bool was_interrupted(void);
/* Ends the program by the signal that was noted, if there is one. */
void honour_interrupt(void);

#endif
