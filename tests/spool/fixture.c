#include "spool/fixture.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *directory_once(const char **path, const char *name)
{
    if (!*path) {
        *path = temp_path(name);
        mkdir(*path, 0700);
    }
    return *path;
}

const char *spool_dir(void)
{
    static const char *path;
    return directory_once(&path, "spool");
}

const char *logs_dir(void)
{
    static const char *path;
    return directory_once(&path, "logs");
}

const char *main_log(void)
{
    return text_of("%s/main", logs_dir());
}

void reset_fixture(void)
{
    const char *const directories[] = {spool_dir(), logs_dir()};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        remove_tree(directories[i]);
        MUST(mkdir(directories[i], 0700) == 0);
    }
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct lines files_in(const char *directory)
{
    struct dirent **entries = NULL;
    const int count = scandir(directory, &entries, is_visible, alphasort);
    MUST(count >= 0);
    const struct lines files = {lasting(((size_t)count + 1) * sizeof *files.at), (size_t)count};
    for (size_t i = 0; i < files.count; i++) {
        files.at[i] = text_of("%s/%s", directory, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return files;
}

void open_spooled(const char *settings)
{
    open_log("file='%s' spool='%s' name=test %s", main_log(), spool_dir(), settings);
}

uint64_t recover_here(const char *settings)
{
    /* With no flusher to wait for, close has no deadline to miss. */
    open_spooled(text_of("mode=buffered %s", settings));
    const uint64_t lines = log_stats().recovered;
    MUST(crosslog_close() == 0);
    return lines;
}

int recover(void *settings)
{
    recover_here(settings);
    return 0;
}

void kill_self(void)
{
    kill(getpid(), SIGKILL);
    for (;;)
        pause();
}

/* The current file's name is a prefix of its archives', so it sorts first, and belongs last. */
static struct lines logs_named(const char *name)
{
    const char *const current = text_of("%s/%s", logs_dir(), name);
    const struct lines all = files_in(logs_dir());
    struct lines logs = {all.at, 0};
    for (size_t i = 0; i < all.count; i++)
        if (strncmp(all.at[i], current, strlen(current)) == 0 && all.at[i][strlen(current)])
            logs.at[logs.count++] = all.at[i];
    logs.at[logs.count++] = text_of("%s", current);
    return logs;
}

void tally_add_logs(struct tally_builder *builder, const char *name)
{
    const struct lines logs = logs_named(name);
    for (size_t i = 0; i < logs.count; i++)
        tally_add_file(builder, logs.at[i]);
}

long count_in_logs(const char *name, const char *part)
{
    const struct lines logs = logs_named(name);
    long count = 0;
    char *line = NULL;
    size_t room = 0;
    for (size_t i = 0; i < logs.count; i++) {
        FILE *const file = fopen(logs.at[i], "re");
        while (file && getline(&line, &room, file) > 0)
            count += strstr(line, part) != NULL;
        if (file)
            fclose(file);
    }
    free(line);
    return count;
}
