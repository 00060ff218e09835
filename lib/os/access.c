#include "os/fd.h"

#include <errno.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "os/sys.h"

/* Hardened services forbid fchown(), so it is called only where it would change something. */
bool xl_copy_owner(int fd, struct xl_access access)
{
    struct stat status = {0};
    if (XL_SYS(fstat(fd, &status)) < 0)
        return false;
    if (status.st_uid != access.user && status.st_uid == 0 &&
        XL_SYS(fchown(fd, access.user, access.group)) == 0)
        return true;
    return status.st_gid == access.group || XL_SYS(fchown(fd, (uid_t)-1, access.group)) == 0;
}

/* False if the model has one, and the file does not get it. */
static bool copy_acl(int fd, int model)
{
    static const char name[] = "system.posix_acl_access";
    enum { HEADER_SIZE = 4, ENTRY_SIZE = 8, MOST_ENTRIES = 32 };
    char acl[HEADER_SIZE + MOST_ENTRIES * ENTRY_SIZE];
    const ssize_t size = XL_SYS(fgetxattr(model, name, acl, sizeof acl));
    if (size < 0)
        return errno != ERANGE;
    return XL_SYS(fsetxattr(fd, name, acl, (size_t)size, 0)) == 0;
}

void xl_copy_access(int fd, int model, struct xl_access access)
{
    /* The group's bits were meant for that group, or as an ACL's mask. */
    if (!xl_copy_owner(fd, access) || (model >= 0 && !copy_acl(fd, model)))
        access.mode &= ~(mode_t)S_IRWXG | access.mode << 3;
    XL_SYS_SURE(fchmod(fd, access.mode));
}
