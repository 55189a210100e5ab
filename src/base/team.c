/* Nobody waits for a helper that has not begun. OpenMP does, at the end of each region, so that a core which is busy
 * with another program costs it a time slice for every layer. It also ends the process if it cannot get a thread. */
#include "base/team.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"

enum { OPEN = 1 << 16, PAUSES = 32 };

/* Waking takes tens of microseconds. A helper stays up over the serial parts of a run, and gives way to any other
 * thread meanwhile. The caller keeps its core, but not for long: the helper that it waits for may need it. */
static const double HELPER_SPINS_MS = 2, CALLER_SPINS_MS = 0.2;

/* For one thread to wait on. */
typedef struct {
    _Alignas(64) atomic_bool has_rung;
    atomic_bool is_asleep;
    sem_t alarm;
} bell;

typedef struct team team;

typedef struct {
    bell called;
    pthread_t thread;
    team *team;
} helper;

struct team {
    _Alignas(64) atomic_int inside; /* helpers at work, plus OPEN while more may join */
    sps_team_fn *work;              /* NULL dismisses them */
    void *context;
    int threads, size;
    bell finished;
    helper helpers[SPS_MAX_THREADS]; /* from 1 on */
};

static pthread_key_t own_team;
static bool has_key;
static _Thread_local bool is_working;

static void ring(bell *own) {
    atomic_store(&own->has_rung, true);
    if (atomic_load(&own->is_asleep) && atomic_exchange(&own->is_asleep, false))
        sem_post(&own->alarm);
}

static bool has_rung_soon(bell *own) {
    for (int i = 0; i < PAUSES && !atomic_load_explicit(&own->has_rung, memory_order_relaxed); i++) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    return atomic_load(&own->has_rung);
}

static void await_ring(bell *own, double spin_ms, bool gives_way) {
    for (const double end = sps_now_ms() + spin_ms; !has_rung_soon(own) && sps_now_ms() < end;)
        if (gives_way)
            sched_yield();
    while (!atomic_exchange(&own->has_rung, false)) {
        atomic_store(&own->is_asleep, true);
        /* Whoever clears the flag in its stead also posts. */
        if (!atomic_load(&own->has_rung) || !atomic_exchange(&own->is_asleep, false))
            while (sem_wait(&own->alarm) != 0)
                ;
    }
}

static bool join(team *all) {
    for (int inside = atomic_load(&all->inside); inside & OPEN;)
        if (atomic_compare_exchange_weak(&all->inside, &inside, inside + 1))
            return true;
    return false;
}

static void *help(void *argument) {
    helper *own = argument;
    team *all = own->team;
    const int worker = (int)(own - all->helpers);
    for (is_working = true;;) {
        await_ring(&own->called, HELPER_SPINS_MS, true);
        if (!join(all))
            continue;
        if (!all->work)
            return NULL;
        if (worker < all->threads)
            all->work(all->context, worker);
        if (atomic_fetch_sub(&all->inside, 1) == 1)
            ring(&all->finished);
    }
}

static void open_work(team *all, int threads, sps_team_fn *work, void *context) {
    all->work = work;
    all->context = context;
    all->threads = threads;
    atomic_store(&all->inside, OPEN);
    for (int worker = 1; worker < threads && worker < all->size; worker++)
        ring(&all->helpers[worker].called);
}

static void dismiss(void *argument) {
    team *all = argument;
    open_work(all, all->size, NULL, NULL);
    for (int worker = 1; worker < all->size; worker++)
        pthread_join(all->helpers[worker].thread, NULL);
    free(all);
}

/* A child would have none of the helpers, so they end first, and both sides hire anew. */
static void dismiss_before_fork(void) {
    team *all = is_working ? NULL : pthread_getspecific(own_team);
    if (all && pthread_setspecific(own_team, NULL) == 0)
        dismiss(all);
}

__attribute__((constructor)) static void prepare_teams(void) {
    has_key = pthread_key_create(&own_team, dismiss) == 0 && pthread_atfork(dismiss_before_fork, NULL, NULL) == 0;
}

static team *find_team(void) {
    team *all = pthread_getspecific(own_team);
    if (all || !(all = sps_allocate(1, sizeof *all)))
        return all;
    memset(all, 0, sizeof *all);
    all->size = 1;
    sem_init(&all->finished.alarm, 0, 0);
    if (pthread_setspecific(own_team, all) == 0)
        return all;
    free(all);
    return NULL;
}

/* As many as the system gives. Signals are left to the program's own threads. */
static void hire(team *all, int threads) {
    sigset_t every, before;
    sigfillset(&every);
    sigdelset(&every, SIGSEGV); /* but a fault must reach the program's handler */
    sigdelset(&every, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    for (; all->size < threads; all->size++) {
        helper *next = &all->helpers[all->size];
        next->team = all;
        sem_init(&next->called.alarm, 0, 0);
        if (pthread_create(&next->thread, NULL, help, next) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void sps_team_run(int size, int threads, sps_team_fn *work, void *context) {
    team *all = has_key && !is_working ? find_team() : NULL;
    if (!all)
        return work(context, 0);
    if (all->size < size)
        hire(all, size);
    is_working = true;
    open_work(all, threads, work, context);
    work(context, 0);
    if (atomic_fetch_sub(&all->inside, OPEN) != OPEN) {
        int before = 0; /* helpers are still using this thread's stack */
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
        await_ring(&all->finished, CALLER_SPINS_MS, false);
        pthread_setcancelstate(before, &before);
    }
    is_working = false;
}
