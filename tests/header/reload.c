/* Loads the builds of plugin.cc in turn, from the directory PLUGINS. See reload.txt. */
#include <crosslog.h>

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifndef PLUGINS
#define PLUGINS "."
#endif

int main(void)
{
    if (crosslog_open("file=stdout mode=buffered pattern='{time} {message}'") != 0)
        return 1;
    for (int build = 1; build <= 3; build++) {
        char path[4096];
        snprintf(path, sizeof path, PLUGINS "/%d.so", build);
        void *const plugin = dlopen(path, RTLD_NOW);
        void *const symbol = plugin ? dlsym(plugin, "start") : NULL;
        if (!symbol)
            return 1;
        void (*start)(void);
        memcpy(&start, &symbol, sizeof start);
        start();
        dlclose(plugin);
        if (dlopen(path, RTLD_NOW | RTLD_NOLOAD))
            CROSSLOG_ERROR("build %d is still loaded", build);
    }
    return crosslog_close() != 0;
}
