/* The threads that help a calling thread. */
#ifndef SPS_BASE_TEAM_H
#define SPS_BASE_TEAM_H

enum { SPS_MAX_THREADS = 256 };

typedef void sps_team_fn(void *context, int worker);

/* Runs `work` as worker 0, and as each other worker below `threads` that joins before that call ends. So worker 0 must
 * be able to do all of it. Returns when all that joined are done. The team grows to `size` at once, so that later calls
 * allocate nothing. */
void sps_team_run(int size, int threads, sps_team_fn *work, void *context);

#endif
