/* For --wrap=gettimeofday. A program that prints how long it took then runs the same instructions
 * each time. */
#include <sys/time.h>

int __wrap_gettimeofday(struct timeval *time, void *zone)
{
    (void)zone;
    *time = (struct timeval){0};
    return 0;
}
