/* Preloaded, it answers ethtool's ioctl for counters from the files of the ticking host. */
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The file's size is returned. Its bytes are copied only if there is a place for them. */
static long fetch(const char *nic, const char *what, void *place) {
    char path[100];
    snprintf(path, sizeof path, "/sys/class/net/%.15s/counter-%s", nic, what);
    const char *off = getenv("NO_STATISTICS");
    int file = off && *off ? -1 : open(path, O_RDONLY);
    if (file < 0) return 0;
    long size = lseek(file, 0, SEEK_END);
    if (place) size = pread(file, place, size, 0);
    close(file);
    return size;
}

int ioctl(int descriptor, unsigned long call, struct ifreq *request) {
    if (call != SIOCETHTOOL) return syscall(SYS_ioctl, descriptor, call, request);
    __u32 *words = (__u32 *)request->ifr_data;
    const char *nic = request->ifr_name;
    if (words[0] == ETHTOOL_GSSET_INFO) words[4] = fetch(nic, "values", NULL) / 8;
    else if (words[0] == ETHTOOL_GSTRINGS) words[2] = fetch(nic, "names", words + 3) / ETH_GSTRING_LEN;
    else if (words[0] == ETHTOOL_GSTATS) words[1] = fetch(nic, "values", words + 2) / 8;
    else return syscall(SYS_ioctl, descriptor, call, request);
    return 0;
}
