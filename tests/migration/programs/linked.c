/* Links the replacement, calls syslog(3) early, and then opens the log itself with argv[1]. */
#include <crosslog.h>
#include <syslog.h>

int main(int argc, char **argv)
{
    syslog(LOG_DEBUG, "early");
    if (argc != 2 || crosslog_set("field.set", "yes") != 0 || crosslog_open(argv[1]) != 0)
        return 1;
    syslog(LOG_DEBUG, "below the program's level");
    CROSSLOG_INFO("by a macro");
    openlog("library", 0, LOG_USER);
    syslog(LOG_WARNING, "by syslog");
    return 0;
}
