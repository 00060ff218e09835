/* One of three builds of a plugin. g++ shares the static variables of such a member among them. */
#include <crosslog.h>

#if BUILD == 1
#define MESSAGE "loaded %s", "one"
#elif BUILD == 2
#define MESSAGE "ready as %s", "two"
#else
#define MESSAGE "port %d", 8080
#endif

struct Plugin {
    static void start()
    {
        CROSSLOG_INFO(MESSAGE);
        CROSSLOG_LIMITED(CROSSLOG_ONCE, nullptr, INFO, "once in build %d", BUILD);
    }
};

extern "C" void start();

void start()
{
    Plugin::start();
    Plugin::start();
}
