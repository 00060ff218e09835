/* A report's names when a library's file is replaced, damaged, huge, or out of reach. */
#include "signals/checks.h"

#include "os/hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <link.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define RELAY BUILD_ROOT "/tests/signals/relay-gnu.so"

/* A copy of the library, to be changed and then saved. */
struct elf {
    char *bytes;
    size_t size;
    ElfW(Ehdr) * header;
    ElfW(Shdr) * table, *names;
    ElfW(Sym) * inner;
    ElfW(Nhdr) * build_id;
};

static struct elf load(const char *path)
{
    struct elf elf = {0};
    const char *const bytes = read_file(path, &elf.size);
    elf.header = memcpy(lasting(elf.size), bytes, elf.size);
    elf.bytes = (char *)elf.header;
    ElfW(Shdr) *const sections = (void *)(elf.bytes + elf.header->e_shoff);
    const char *const titles = elf.bytes + sections[elf.header->e_shstrndx].sh_offset;
    for (size_t i = 0; i < elf.header->e_shnum; i++) {
        if (sections[i].sh_type == SHT_SYMTAB)
            elf.table = &sections[i];
        if (strcmp(titles + sections[i].sh_name, ".note.gnu.build-id") == 0)
            elf.build_id = (void *)(elf.bytes + sections[i].sh_offset);
    }
    MUST(elf.table && elf.build_id);
    elf.names = &sections[elf.table->sh_link];
    elf.inner = (void *)(elf.bytes + elf.table->sh_offset);
    while (strcmp(elf.bytes + elf.names->sh_offset + elf.inner->st_name, "relay_inner") != 0)
        elf.inner++;
    return elf;
}

static const char *save(struct elf elf, const char *name)
{
    FILE *const file = fopen(temp_path(name), "wb");
    MUST(file && fwrite(elf.bytes, elf.size, 1, file) == 1 && fclose(file) == 0);
    return temp_path(name);
}

static struct elf without_build_id(struct elf elf)
{
    elf.build_id->n_type = 0;
    return elf;
}

/* The same code at the same addresses, so that to trust it would give a wrong name. */
static struct elf next_version(void)
{
    const struct elf elf = load(RELAY);
    elf.bytes[elf.names->sh_offset + elf.inner->st_name] = 'X';
    ((char *)(elf.build_id + 1))[sizeof "GNU" + elf.build_id->n_descsz - 1] ^= 1;
    return elf;
}

static struct {
    const char *library;
    void (*after_loading)(void);
    const char *settings;
} plan = {.settings = ""};

/* Does its harm with the library's frames on the stack. */
__attribute__((noinline)) static void harm_and_fault(void)
{
    if (plan.after_loading)
        plan.after_loading();
    *(volatile char *volatile){BAD_ADDRESS} = 1;
}

static void call_through_library(struct fixture *fixture, void (*function)(void))
{
    open_catching(fixture, plan.settings);
    MUST(chdir(temp_dir()) == 0);
    const union {
        void *address;
        void (*call)(void (*)(void));
    } outer = {dlsym(dlopen(plan.library, RTLD_NOW), "relay_outer")};
    MUST(outer.address);
    outer.call(function);
}

static int crash_through_library(void *fixture)
{
    call_through_library(fixture, harm_and_fault);
    return 0;
}

static const char *crash(const char *library, void (*after_loading)(void))
{
    plan.library = library;
    plan.after_loading = after_loading;
    struct fixture *const fixture = make_fixture(BUFFERED);
    expect_death(crash_through_library, fixture, SIGSEGV);
    return read_file(fixture->path, NULL);
}

/* Whatever the names, the addresses are right. */
static void expect_names(const char *log, const char *inner, const char *outer)
{
    const struct frame frame = parse_frame(log, 1);
    const ElfW(Sym) *const symbol = load(RELAY).inner;
    cr_assert(frame.module && strcmp(frame.module, plan.library) == 0, "%s", log);
    cr_assert(frame.address - symbol->st_value < symbol->st_size, "%s", log);
    cr_assert_str_eq(frame.name, inner, "%s", log);
    cr_assert_str_eq(parse_frame(log, 2).name, outer, "%s", log);
}

static void expect_all_names(const char *log)
{
    expect_names(log, "relay_inner", "relay_outer");
}

static void expect_what_is_in_memory(const char *log)
{
    expect_names(log, "", "relay_outer");
    expect_build_id(log, plan.library, RELAY);
}

Test(module_files, a_loaded_library_has_its_names_with_or_without_a_build_id)
{
    const char *log = crash(RELAY, NULL);
    expect_all_names(log);
    expect_build_id(log, RELAY, RELAY);
    log = crash(save(without_build_id(load(RELAY)), "with space.so"), NULL);
    expect_all_names(log);
    expect_build_id(log, plan.library, plan.library);
}

static void delete (void)
{
    MUST(unlink(plan.library) == 0);
}

static void put_a_fifo_there(void)
{
    delete ();
    MUST(mkfifo(plan.library, 0600) == 0);
}

static void upgrade(void)
{
    MUST(rename(temp_path("next.so"), plan.library) == 0);
}

Test(module_files, a_deleted_or_replaced_library_keeps_its_exported_names_and_build_id)
{
    expect_what_is_in_memory(crash(save(load(RELAY), "a.so"), delete));
    expect_what_is_in_memory(crash(save(load(RELAY), "b.so"), put_a_fifo_there));
    save(next_version(), "next.so");
    expect_what_is_in_memory(crash(save(load(RELAY), "c.so"), upgrade));
}

Test(module_files, a_replaced_library_with_no_build_id_gives_no_wrong_name)
{
    save(without_build_id(next_version()), "next.so");
    expect_names(crash(save(without_build_id(load(RELAY)), "a.so"), upgrade), "", "relay_outer");
}

Test(module_files, a_library_that_is_installed_again_keeps_its_names)
{
    save(load(RELAY), "next.so");
    expect_all_names(crash(save(load(RELAY), "a.so"), upgrade));
}

static void copy_over(void)
{
    save(next_version(), "a.so");
}

Test(module_files, a_library_that_is_copied_over_gives_no_wrong_name_or_build_id)
{
    const char *const log = crash(save(load(RELAY), "a.so"), copy_over);
    expect_names(log, "", "");
    cr_assert(!strstr(log, text_of(" of %s", plan.library)), "%s", log);
}

/* Returns into the library, where any access now raises SIGBUS. */
static void empty(void)
{
    MUST(truncate(plan.library, 0) == 0);
}

static int return_to_emptied_library(void *fixture)
{
    call_through_library(fixture, empty);
    return 0;
}

Test(module_files, a_library_that_is_emptied_keeps_its_address)
{
    plan.library = save(load(RELAY), "a.so");
    struct fixture *const fixture = make_fixture(BUFFERED);
    expect_death(return_to_emptied_library, fixture, SIGBUS);
    const struct frame frame = parse_frame(read_file(fixture->path, NULL), 0);
    cr_assert_str_eq(frame.module, plan.library);
    cr_assert_str_empty(frame.name);
    expect_name_from_nm((struct frame){.address = frame.address, .name = "relay_inner"}, RELAY);
}

Test(module_files, exported_names_are_found_with_the_older_hash_table)
{
    const char *const library = save(load(BUILD_ROOT "/tests/signals/relay-sysv.so"), "a.so");
    cr_assert_str_eq(parse_frame(crash(library, delete), 2).name, "relay_outer");
}

static void leave_directory(void)
{
    MUST(chdir("/") == 0);
}

Test(module_files, a_relative_path_is_found_after_a_change_of_directory)
{
    save(load(RELAY), "a.so");
    expect_all_names(crash("./a.so", leave_directory));
}

static void use_up_descriptors(void)
{
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
}

Test(module_files, no_free_descriptor_costs_only_the_static_names)
{
    expect_what_is_in_memory(crash(RELAY, use_up_descriptors));
}

static int try_chroot(void *unused)
{
    (void)unused;
    _exit(chroot(temp_dir()) < 0);
}

static void change_root(void)
{
    MUST(chroot(temp_dir()) == 0);
}

Test(module_files, a_chroot_costs_only_the_static_names)
{
    temp_dir();
    if (run_child(try_chroot, NULL).code != 0)
        cr_skip_test("needs the right to call chroot()");
    expect_what_is_in_memory(crash(RELAY, change_root));
}

Test(module_files, an_address_just_past_a_function_does_not_get_its_name)
{
    const unsigned long address = parse_frame(crash(RELAY, NULL), 1).address;
    const struct elf elf = load(RELAY);
    elf.inner->st_size = address - elf.inner->st_value + 1;
    expect_all_names(crash(save(elf, "a.so"), NULL));
    elf.inner->st_size--;
    expect_what_is_in_memory(crash(save(elf, "a.so"), NULL));
    elf.inner->st_size = 0;
    expect_what_is_in_memory(crash(save(elf, "a.so"), NULL));
}

/* False when there is no damage of that number. The loader reads none of these parts. */
static bool damage(struct elf *elf, int number)
{
    /* clang-format off */
    switch (number) {
    case 0: elf->size = elf->table->sh_offset + 100; break;
    case 1: elf->size -= 1; break;
    case 2: elf->header->e_shoff = (ElfW(Off))-8; break;
    case 3: elf->header->e_shentsize = 1; break;
    case 4: elf->header->e_shnum = UINT16_MAX; break;
    case 5: elf->table->sh_size = INT32_MAX; break;
    case 6: elf->table->sh_offset = (ElfW(Off))-8; break;
    case 7: elf->table->sh_entsize = 0; break;
    case 8: elf->table->sh_link = UINT32_MAX; break;
    case 9: elf->names->sh_type = SHT_PROGBITS; break;
    case 10: elf->names->sh_size = elf->inner->st_name + 3; break;
    case 11: elf->inner->st_name = UINT32_MAX; break;
    case 12: elf->inner->st_info = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT); break;
    default: return false;
    }
    /* clang-format on */
    return true;
}

Test(module_files, a_damaged_file_costs_only_the_static_names)
{
    struct elf elf = load(RELAY);
    for (int number = 0; damage(&elf, number); number++, elf = load(RELAY))
        expect_what_is_in_memory(crash(save(elf, text_of("damage-%d.so", number)), NULL));
}

/* Moves a section to the end of the file, after `room` bytes of zeroes that are now its start. */
static struct elf enlarge(struct elf elf, ElfW(Shdr) * section, size_t room)
{
    const size_t from = section->sh_offset, size = section->sh_size, to = (elf.size + 7) / 8 * 8;
    section->sh_offset = to;
    section->sh_size += room;
    char *const bytes = memcpy(lasting(to + room + size), elf.bytes, elf.size);
    memcpy(bytes + to + room, elf.bytes + from, size);
    return (struct elf){.bytes = bytes, .size = to + room + size};
}

Test(module_files, a_name_is_found_after_a_million_others)
{
    enum { MILLION = 1000000 };
    const struct elf small = load(RELAY);
    const struct elf large = enlarge(small, small.table, MILLION * sizeof(ElfW(Sym)));
    ElfW(Sym) *const symbols = (void *)(large.bytes + small.table->sh_offset);
    for (size_t i = 0; i < MILLION; i++) {
        symbols[i] = *small.inner;
        symbols[i].st_value = (i + 1) << 20;
    }
    expect_all_names(crash(save(large, "a.so"), NULL));
}

static const char *rename_inner(const char *name)
{
    const struct elf elf = load(RELAY);
    elf.inner->st_name = 1;
    const struct elf renamed = enlarge(elf, elf.names, strlen(name) + 2);
    memcpy(renamed.bytes + elf.names->sh_offset + 1, name, strlen(name) + 1);
    return save(renamed, "a.so");
}

Test(module_files, a_long_name_is_cut_after_512_bytes)
{
    expect_names(crash(rename_inner(padding(512)), NULL), padding(512), "relay_outer");
    expect_names(crash(rename_inner(padding(5000)), NULL), text_of("%.512s...[cut]", padding(5000)),
                 "relay_outer");
}

Test(module_files, a_name_cannot_forge_a_line)
{
    const char *const library = rename_inner("a\n\x1b[2J%n\"\xff");
    expect_names(crash(library, NULL), "a\\n\\x1b[2J%n\"\\xff", "relay_outer");
    plan.settings = "format=json";
    const struct lines lines = split_lines(crash(library, NULL));
    cr_assert_eq(count_containing(lines, " in a\\n"), 1);
    for (size_t i = 0; i < lines.count; i++) {
        json_t *const line = json_loads(lines.at[i], 0, NULL);
        cr_assert(line, "%s", lines.at[i]);
        json_decref(line);
    }
}

static const char *troubled_step;

static void fault_at_step(const char *step)
{
    if (strcmp(step, troubled_step) == 0)
        fault();
}

static void set_step_hook(void)
{
    xl_hooks.step = fault_at_step;
}

static const char *crash_again_at(const char *step)
{
    troubled_step = step;
    return crash(RELAY, set_step_hook);
}

Test(module_files, a_fault_in_a_lookup_keeps_what_was_found_before)
{
    expect_what_is_in_memory(crash_again_at("report: reading a file"));
    expect_names(crash_again_at("report: reading an image"), "", "");
    assert_contains(crash_again_at("report: finding modules"), "] #2 0x");
}

static int calls_left;

static int fail_one_call(const char *call)
{
    const bool is_lookup = strstr(call, "O_RDONLY") || strstr(call, "read(reader") ||
                           strstr(call, "file->fd") || strcmp(call, "mmap") == 0;
    if (!is_lookup || calls_left-- != 0)
        return 0;
    crosslog_emergency(CROSSLOG_LEVEL_INFO, "failing a call");
    return EIO;
}

static void upgrade_and_set_fault_hook(void)
{
    upgrade();
    xl_hooks.fault = fail_one_call;
}

Test(module_files, no_failed_system_call_makes_a_replaced_file_trusted)
{
    const char *log = "failing a call";
    int call = 0;
    for (; strstr(log, "failing a call"); call++) {
        calls_left = call;
        save(without_build_id(next_version()), "next.so");
        log = crash(save(without_build_id(load(RELAY)), "a.so"), upgrade_and_set_fault_hook);
        expect_names(log, "", "relay_outer");
    }
    cr_assert(call > 10);
}
