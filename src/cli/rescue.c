#include "cli/rescue.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/kernel.h"
#include "cli/input.h"

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGSEGV, SIGBUS, SIGABRT};

static struct bytes recording;
static char path[PATH_MAX];
static char spool[PATH_MAX];

void rescue_now(void)
{
    if (recording.size == 0)
        return;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_saved = fd >= 0 && kernel_write_all(fd, recording) == 0 && close(fd) == 0;
    if (fd >= 0 && !is_saved)
        unlink(path);
    const char *const words[] = {
        is_saved ? "framewright: the raw profile is kept for 'framewright report' in "
                 : "framewright: the samples are lost; they could not be kept in ",
        path, "\n"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        kernel_write_all(STDERR_FILENO, bytes_of_string(words[i]));
    rescue_disarm();
}

static void rescue_and_die(int number)
{
    rescue_now();
    unlink(spool);
    raise(number);
}

void rescue_arm(struct bytes raw, const char *spool_path)
{
    snprintf(spool, sizeof spool, "%s", spool_path);
    snprintf(path, sizeof path, "%s/framewright-%jd-%d.fwp", temporary_folder(P_tmpdir),
             (intmax_t)time(NULL), getpid());
    recording = raw;
    struct sigaction action = {.sa_handler = rescue_and_die, .sa_flags = (int)SA_RESETHAND};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction before;
        if (sigaction(fatal_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

void rescue_disarm(void)
{
    recording.size = 0;
}
