/*
 * Function names and build ids, from ELF modules. All of it is signal-safe. It may fault or hang,
 * and be abandoned at any point, so each result is marked as present only once it is whole.
 */
#pragma once

#include "os/modules.h"

enum { XL_MAX_FRAMES = 64, XL_MAX_NAME = 512, XL_MAX_BUILD_ID = 64 };

/* A module as it is in memory. */
struct xl_image {
    struct xl_module module;
    size_t build_id_size; /* 0 when there is none */
    uint64_t build_id_at; /* in the file */
    uint8_t build_id[XL_MAX_BUILD_ID];
    bool is_intact; /* so its headers can tell which file it came from */
};

struct xl_stack_frame {
    uintptr_t address;
    const struct xl_image *image; /* NULL when it is in no module */
    size_t name_size;             /* 0 for none; above XL_MAX_NAME for one that is cut */
    char name[XL_MAX_NAME + 1];
};

/* An ELF symbol table with its strings, at offsets in a file or at addresses. */
enum { XL_IN_MEMORY = -1 };
struct xl_symbols {
    int fd;
    uint64_t table, count;
    uint64_t names, names_size;
};

/* image.c */

/* Fills in what follows `module`. */
void xl_image_inspect(struct xl_image *image);

/* The dynamic symbols, which even a stripped module has. */
bool xl_image_symbols(const struct xl_image *image, struct xl_symbols *symbols);

/* module_file.c */

/* What a search holds, so that it can be released even if the search is abandoned. */
struct xl_module_file {
    int fd;
    void *page;
    struct xl_mapping mapping;
};

#define XL_NO_MODULE_FILE                                                                          \
    {                                                                                              \
        .fd = -1, .mapping.fd = -1                                                                 \
    }

/* The full symbol table, if the file that the image was loaded from can be found and has one. */
bool xl_module_file_symbols(struct xl_module_file *file, const struct xl_image *image,
                            struct xl_symbols *symbols, int64_t deadline);
void xl_module_file_close(struct xl_module_file *file);

/* symbols.c: names up to XL_MAX_FRAMES frames of one module, in one pass over the table. */
void xl_name_frames(const struct xl_symbols *symbols, struct xl_stack_frame *const *frames,
                    size_t count, int64_t deadline);
