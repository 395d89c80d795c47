/* After threaded solves, a forked child solves with threads of its own, on old and new handles. */
#include "batch.h"
#include <sys/wait.h>

static lanesolve_device *by_default, *with_three;
static atomic_int is_finished;

static void solve_on_both(struct batch *batch) {
    EXPECT(solve(by_default, batch, 2) == 2);
    EXPECT(solve(with_three, batch, 3) == 3);
}

static void in_child(void (*body)(void)) {
    int status;
    if (fork() == 0) {
        alarm(ALARM_SECONDS);
        body();
        lanesolve_close(by_default), lanesolve_close(with_three);
        exit(0);
    }
    EXPECT(wait(&status) > 0 && status == 0);
}

static void do_nothing(void) {}

static void use_handles(void) {
    solve_on_both(batches);
    lanesolve_device *fresh = open_host(0);
    EXPECT(solve(fresh, batches, 2) == 2);
    lanesolve_close(fresh);
}

static void change_threads(void) {
    RUNS(lanesolve_set_threads(with_three, 4));
    EXPECT(solve(with_three, batches, 4) == 4);
}

static void fork_again(void) {
    use_handles();
    in_child(use_handles);
}

static void *keep_solving(void *unused) {
    while (!is_finished) solve_on_both(batches + 1);
    return unused;
}

int main(void) {
    set_up(2);
    setenv("LANESOLVE_THREADS", "2", 1);
    by_default = open_host(0), with_three = open_host(3);
    solve_on_both(batches);
    in_child(use_handles);
    in_child(do_nothing);
    in_child(change_threads);
    in_child(fork_again);
    solve_on_both(batches);

    /* The parent's threads may be anywhere in a call at the moment of the fork. */
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, keep_solving, NULL) == 0);
    for (int round = 0; round < 5; round++) in_child(use_handles);
    is_finished = 1;
    pthread_join(thread, NULL);
    puts("all calls behaved");
}
