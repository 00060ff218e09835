/* Finds the functions that contain some addresses, in a symbol table of any size and no order. */
#include "crash/symbols.h"

#include "os/fd.h"
#include "os/time.h"

enum { SYMBOLS_PER_READ = 1024 };

static bool fetch(const struct xl_symbols *symbols, void *out, size_t size, uint64_t from)
{
    if (symbols->fd != XL_IN_MEMORY)
        return xl_read_at(symbols->fd, out, size, from) == 0;
    memcpy(out, (const void *)(uintptr_t)from, size);
    return true;
}

static bool is_function(const ElfW(Sym) * symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_name != 0;
}

static int rank(const ElfW(Sym) * symbol)
{
    const int binding = ELF64_ST_BIND(symbol->st_info);
    return binding == STB_GLOBAL ? 2 : binding == STB_WEAK;
}

/* The innermost, and of its aliases the most public. */
static bool is_better(const ElfW(Sym) * symbol, const ElfW(Sym) * best)
{
    if (symbol->st_size != best->st_size)
        return best->st_size == 0 || symbol->st_size < best->st_size;
    return rank(symbol) > rank(best);
}

static void read_name(const struct xl_symbols *symbols, uint64_t offset,
                      struct xl_stack_frame *frame)
{
    if (offset >= symbols->names_size)
        return;
    const size_t room = (size_t)XL_MIN(symbols->names_size - offset, sizeof frame->name);
    if (!fetch(symbols, frame->name, room, symbols->names + offset))
        return;
    const size_t size = strnlen(frame->name, room);
    atomic_signal_fence(memory_order_release);
    /* A name that runs off the end of its table is damaged. */
    if (size < room || size > XL_MAX_NAME)
        frame->name_size = size;
}

void xl_name_frames(const struct xl_symbols *symbols, struct xl_stack_frame *const *frames,
                    size_t count, int64_t deadline)
{
    uintptr_t addresses[XL_MAX_FRAMES];
    for (size_t i = 0; i < count; i++)
        addresses[i] = frames[i]->address - frames[i]->image->module.bias;

    ElfW(Sym) best[XL_MAX_FRAMES] = {0};
    ElfW(Sym) batch[SYMBOLS_PER_READ];
    for (uint64_t at = 0; at < symbols->count && xl_monotonic() < deadline;
         at += SYMBOLS_PER_READ) {
        const size_t size = (size_t)XL_MIN(symbols->count - at, (uint64_t)SYMBOLS_PER_READ);
        if (!fetch(symbols, batch, size * sizeof *batch, symbols->table + at * sizeof *batch))
            break;
        for (size_t i = 0; i < size; i++) {
            const ElfW(Sym) symbol = batch[i];
            if (!is_function(&symbol))
                continue;
            for (size_t frame = 0; frame < count; frame++)
                if (addresses[frame] - symbol.st_value < symbol.st_size &&
                    addresses[frame] >= symbol.st_value && is_better(&symbol, &best[frame]))
                    best[frame] = symbol;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (best[i].st_size)
            read_name(symbols, best[i].st_name, frames[i]);
}
