#include "progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static atomic_int noted_signal;

static void note_signal(int number) {
    noted_signal = number;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

progress progress_start(void) {
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    const int numbers[] = {SIGINT, SIGTERM};
    for (int i = 0; i < 2; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
    return (progress){.is_terminal = isatty(STDERR_FILENO), .start = now()};
}

void progress_advance(progress *line, double done) {
    const double pause = 0.1, time = now(), spent = time - line->start;
    line->frames++;
    if (!line->is_terminal || done <= 0 || done >= 1 || (line->is_shown && time - line->last_shown < pause))
        return;
    const long left = (long)(spent * (1 - done) / done + 0.5);
    fprintf(stderr, "\r\033[K%3.0f%%  %ld frames  %.1f frames/s  %ld:%02ld:%02ld left", 100 * done, line->frames,
            (double)line->frames / spent, left / 3600, left / 60 % 60, left % 60);
    line->is_shown = true;
    line->last_shown = time;
}

void progress_clear(progress *line) {
    if (line->is_shown)
        fputs("\r\033[K", stderr);
    line->is_shown = false;
}

bool was_interrupted(void) {
    return noted_signal != 0;
}

void honour_interrupt(void) {
    if (noted_signal)
        raise(noted_signal);
}

void tell_losses(progress *line, const char *path, const sps_losses *losses, sps_losses *told) {
    if (!losses->text[0] || strcmp(losses->text, told->text) == 0)
        return;
    progress_clear(line);
    fprintf(stderr, "sparsight: %s: %s\n", path, losses->text);
    *told = *losses;
}
