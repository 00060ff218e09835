/* Hardened services forbid fchown(), so it is called only where it would change something. */
#include "os/fd.h"

#include <errno.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "os/sys.h"

static bool copy_group(int fd, struct xl_access access)
{
    struct stat status = {0};
    return XL_SYS(fstat(fd, &status)) == 0 &&
           (status.st_gid == access.group || XL_SYS(fchown(fd, (uid_t)-1, access.group)) == 0);
}

/* It comes last, since only the owner may change the rest. */
static void copy_user(int fd, struct xl_access access)
{
    struct stat status = {0};
    if (XL_SYS(fstat(fd, &status)) == 0 && status.st_uid != access.user)
        XL_SYS_SURE(!fchown(fd, access.user, (gid_t)-1));
}

void xl_copy_owner(int fd, struct xl_access access)
{
    copy_group(fd, access);
    copy_user(fd, access);
}

/* False if the file may be left with another one than the model has. */
static bool copy_acl(int fd, int model)
{
    static const char name[] = "system.posix_acl_access";
    enum { HEADER_SIZE = 4, ENTRY_SIZE = 8, MOST_ENTRIES = 32 };
    char acl[HEADER_SIZE + MOST_ENTRIES * ENTRY_SIZE];
    const ssize_t size = XL_SYS(fgetxattr(model, name, acl, sizeof acl));
    if (size >= 0)
        return XL_SYS(fsetxattr(fd, name, acl, (size_t)size, 0)) == 0;
    if (errno != ENODATA)
        return errno != ERANGE;
    /* The directory may have given it one. */
    return XL_SYS(fgetxattr(fd, name, NULL, 0)) < 0 || XL_SYS(fremovexattr(fd, name)) == 0;
}

void xl_copy_access(int fd, int model, struct xl_access access)
{
    /* The group's bits were meant for that group, or as an ACL's mask. */
    if (!copy_group(fd, access) || (model >= 0 && !copy_acl(fd, model)))
        access.mode &= ~(mode_t)S_IRWXG | access.mode << 3;
    XL_SYS_SURE(fchmod(fd, access.mode));
    copy_user(fd, access);
}
