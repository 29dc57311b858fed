/* Makes a plain file act as a watchdog device, for a program that is run with LD_PRELOAD.
 *
 * The file becomes a record of what the device was told: `A` for each arming, a zero byte for each
 * meal, `V` for each disarming. It rounds every timeout up to 3 s, as real devices round theirs.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/watchdog.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    int *argument = va_arg(arguments, int *);
    va_end(arguments);
    switch (request) {
    case WDIOC_GETSUPPORT:
        *argument = WDIOF_SETTIMEOUT | (getenv("NO_MAGIC_CLOSE") ? 0 : WDIOF_MAGICCLOSE);
        *argument |= getenv("ALARM_ONLY") ? WDIOF_ALARMONLY : 0;
        if (getenv("DRIVER"))
            strncpy((char *)((struct watchdog_info *)argument)->identity, getenv("DRIVER"), 31);
        fcntl(fd, F_SETFL, O_APPEND);
        return write(fd, "A", 1) == 1 ? 0 : -1;
    case WDIOC_SETTIMEOUT:
        *argument = (*argument + 2) / 3 * 3;
        return 0;
    case WDIOC_SETOPTIONS:
        errno = EBUSY;
        return *argument == WDIOS_DISABLECARD && !getenv("NO_WAY_OUT") ? 0 : -1;
    default:
        return syscall(SYS_ioctl, fd, request, argument);
    }
}
