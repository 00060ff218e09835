#include "signals/checks.h"

struct frame parse_frame(const char *log, int depth)
{
    const char *const label = text_of("] #%d ", depth);
    const char *const start = strstr(log, label);
    if (!start)
        return (struct frame){.name = ""};
    char *const module = split_lines(start + strlen(label)).at[0];
    char *const plus = strstr(module, "+0x");
    cr_assert(plus, "the frame \"%s\" has no offset", module);
    *plus = '\0';
    char *rest;
    const unsigned long address = strtoul(plus + 1, &rest, 16);
    cr_assert(!*rest || strncmp(rest, " in ", 4) == 0, "a frame ends in \"%s\"", rest);
    return (struct frame){module, address, *rest ? rest + 4 : ""};
}

static const char *output_of(const char *const argv[])
{
    require_program(argv[0]);
    const struct child tool = run_program(argv);
    assert_exited(tool, 0);
    return tool.out;
}

const char *resolve_frame(const char *log, int depth)
{
    const struct frame frame = parse_frame(log, depth);
    cr_assert(frame.module, "no frame %d in %s", depth, log);
    return output_of(ARGV("addr2line", "-fpie", frame.module, text_of("%#lx", frame.address)));
}

const char *build_id_of(const char *file)
{
    static const char label[] = "Build ID: ";
    const char *const line = strstr(output_of(ARGV("readelf", "-n", file)), label);
    return line ? split_lines(line + strlen(label)).at[0] : "";
}

void expect_build_id(const char *log, const char *module, const char *file)
{
    const char *const id = build_id_of(file);
    cr_assert(count_containing(split_lines(log), text_of(" of %s", module)) == (*id != '\0'), "%s",
              log);
    if (*id)
        assert_contains(log, text_of("] build id %s of %s\n", id, module));
}

/* Frames come in runs from one file, so the last list is kept. */
static struct lines symbols_of(const char *file)
{
    static const char *last_file = "";
    static struct lines symbols;
    if (strcmp(file, last_file) != 0)
        symbols = split_lines(text_of("%s%s", output_of(ARGV("nm", "-pS", file)),
                                      output_of(ARGV("nm", "-pSD", file))));
    last_file = file;
    return symbols;
}

void expect_name_from_nm(struct frame frame, const char *file)
{
    const struct lines symbols = symbols_of(file);
    const char *covering = "";
    for (size_t i = 0; i < symbols.count; i++) {
        /* ADDRESS SIZE TYPE NAME[@VERSION] */
        char *rest;
        const unsigned long start = strtoul(symbols.at[i], &rest, 16);
        const unsigned long size = strtoul(rest, &rest, 16);
        if (frame.address - start >= size || rest[0] != ' ' || !strchr("tTW", rest[1]))
            continue;
        covering = text_of("%.*s", (int)strcspn(rest + 3, "@"), rest + 3);
        if (strcmp(covering, frame.name) == 0 || strcmp(rest + 3, frame.name) == 0)
            return;
    }
    cr_assert(!*frame.name && !*covering, "%s+%#lx is in \"%s\", not \"%s\"", file, frame.address,
              covering, frame.name);
}
