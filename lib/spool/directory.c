#include "spool/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/memory.h"
#include "os/sys.h"
#include "text/format.h"

struct xl_spool_name xl_spool_name_for(const char *service, uint64_t time, uint32_t pid)
{
    struct xl_spool_name name = {{0}};
    xl_format(name.text, sizeof name.text - 1, "%s.%016llu.%u" XL_SPOOL_SUFFIX, service,
              (unsigned long long)time, pid);
    return name;
}

int xl_spool_directory_open(const char *path)
{
    const int fd = XL_SYS(open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return fd < 0 ? -errno : fd;
}

/* Exactly two numbers, so that the service `web` takes nothing of `web.1`. */
static bool is_wanted(const char *name, const char *service, const char *suffix)
{
    if (!service)
        return strlen(name) > strlen(suffix) &&
               strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
    if (strncmp(name, service, strlen(service)) != 0)
        return false;
    name += strlen(service);
    for (int numbers = 0; numbers < 2; numbers++) {
        const size_t digits = *name == '.' ? strspn(name + 1, "0123456789") : 0;
        if (digits == 0)
            return false;
        name += 1 + digits;
    }
    return strcmp(name, suffix) == 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int xl_spool_list(struct xl_spool_list *list, const char *path, const char *service,
                  const char *suffix)
{
    struct dirent **entries = NULL;
    const int count = XL_SYS(scandir(path, &entries, NULL, by_name));
    const int error = count < 0 ? -errno : -ENOMEM;
    *list = (struct xl_spool_list){
        count < 0 ? NULL : XL_ALLOC(calloc((size_t)count + 1, sizeof *list->names)), 0};
    for (int i = 0; i < count; i++) {
        const char *const name = entries[i]->d_name;
        if (list->names && is_wanted(name, service, suffix))
            memcpy(list->names[list->count++].text, name, strlen(name));
        free(entries[i]);
    }
    free(entries);
    return list->names ? 0 : error;
}

int xl_spool_compare(int fd, const struct stat *other)
{
    struct stat status = {0};
    if (XL_SYS(fstat(fd, &status)) < 0)
        return -errno;
    return status.st_dev == other->st_dev && status.st_ino == other->st_ino ? 0 : -ENOENT;
}

int xl_spool_lock(int directory, const char *name, int fd, int operation)
{
    if (XL_SYS(flock(fd, operation | LOCK_NB)) < 0)
        return errno == EWOULDBLOCK ? -EBUSY : -errno;
    /* Whoever had it before may have finished with it after we opened it. */
    struct stat named = {0};
    if (XL_SYS(fstatat(directory, name, &named, AT_SYMLINK_NOFOLLOW)) < 0)
        return -errno;
    return xl_spool_compare(fd, &named);
}

static int check_claim(const struct stat *status, bool to_change)
{
    if (!S_ISREG(status->st_mode))
        return -ELOOP;
    return to_change && status->st_uid != geteuid() ? -EPERM : 0;
}

/* On overlayfs, a live process that has closed all its descriptors has lost its lock. */
static bool is_anchored(const char *name)
{
    const char *const slash = strrchr(name, '/');
    name = slash ? slash + 1 : name;
    const char *const suffix = strrchr(name, '.');
    const char *const dot = suffix ? memrchr(name, '.', (size_t)(suffix - name)) : NULL;
    return dot && xl_anchor_exists(strtoul(dot + 1, NULL, 10), name);
}

int xl_spool_claim(int directory, const char *name, bool to_change)
{
    /* Before the open, which a device would act on; and after, as the name may have moved. */
    struct stat status = {0};
    if (XL_SYS(fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW)) < 0)
        return -errno;
    int error = check_claim(&status, to_change);
    if (error)
        return error;
    const int flags = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    const int fd = XL_SYS(openat(directory, name, flags | (to_change ? O_RDWR : O_RDONLY)));
    if (fd < 0)
        return -errno;
    error = XL_SYS(fstat(fd, &status)) < 0 ? -errno : check_claim(&status, to_change);
    if (!error)
        error = xl_spool_lock(directory, name, fd, to_change ? LOCK_EX : LOCK_SH);
    /* A mere reader must not make a recovery take the file for a live one. */
    if (!error && !to_change)
        XL_SYS_SURE(flock(fd, LOCK_UN));
    if (!error && is_anchored(name))
        error = -EBUSY;
    if (error)
        XL_SYS_SURE(close(fd));
    return error ? error : fd;
}

bool xl_spool_size_is_allowed(uint64_t size)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    XL_SYS_SURE(getrlimit(RLIMIT_FSIZE, &limit));
    return limit.rlim_cur == RLIM_INFINITY || size <= limit.rlim_cur;
}
