/* Reads the backtrace in the text of a log, and checks it against binutils. */
#pragma once

struct frame {
    const char *module; /* NULL when there is no frame at that depth */
    unsigned long address;
    const char *name; /* "" when it has none */
};

struct frame parse_frame(const char *log, int depth);

/* What addr2line makes of a frame: function, file and line. */
const char *resolve_frame(const char *log, int depth);

/* What readelf gives, or "". */
const char *build_id_of(const char *file);

/* The log gives `file`'s build id for `module`, once; or none, if the file has none. */
void expect_build_id(const char *log, const char *module, const char *file);

/* The frame has the name of a function of `file` that covers it; or none, if there is none. */
void expect_name_from_nm(struct frame frame, const char *file);
