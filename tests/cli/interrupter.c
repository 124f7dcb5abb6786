// Preloaded into `diffbound train --save-every 0`, to send it SIGNAL once step STEP is saved.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static int setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

// Training looks at this clock after each step, and so always finds that it is time to save.
double omp_get_wtime(void);
double omp_get_wtime(void) {
    static _Atomic int seconds;
    return ++seconds;
}

// A checkpoint takes its name when it is whole. The first is that of step 0.
int rename(const char *old, const char *new) {
    static int step;
    const int result = renameat(AT_FDCWD, old, AT_FDCWD, new);
    if (step++ == setting("STEP"))
        raise(setting("SIGNAL"));
    return result;
}
