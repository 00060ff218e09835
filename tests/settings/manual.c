/* docs/settings.md against the parser. A key's row is: | `key` | values | default | meaning | */
#include "parsing.h"
#include "settings/parser.h"

static struct lines manual(void)
{
    return read_lines(SOURCE_ROOT "/docs/settings.md");
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *row_of(struct lines page, const struct xl_key *key)
{
    const char *const start = text_of("| `%s` |", key->name);
    for (size_t i = 0; i < page.count; i++)
        if (starts_with(page.at[i], start))
            return page.at[i];
    return NULL;
}

Test(settings_manual, the_page_and_the_parser_have_the_same_keys_and_words)
{
    const struct lines page = manual();
    for (const struct xl_key *key = xl_keys; key < xl_keys + XL_KEYS; key++) {
        const char *const row = row_of(page, key);
        cr_assert(row, "the page lacks %s", key->name);
        for (const struct xl_word *word = key->words; word && word->spellings[0]; word++)
            assert_contains(row, text_of("`%s`", word->spellings[0]));
    }

    size_t rows = 0;
    bool in_table = false;
    for (size_t i = 0; i < page.count; i++) {
        in_table = starts_with(page.at[i], "| key |") || (in_table && page.at[i][0] == '|');
        rows += in_table && starts_with(page.at[i], "| `");
    }
    cr_assert(rows == XL_KEYS, "the page has %zu keys", rows);
}

Test(settings_manual, the_stated_defaults_are_the_real_ones)
{
    const struct lines page = manual();
    const char *const untouched = (const char *)defaults();
    int checked = 0;
    for (const struct xl_key *key = xl_keys; key < xl_keys + XL_KEYS; key++) {
        const char *cell = row_of(page, key);
        for (int bar = 0; bar < 2; bar++)
            cell = strchr(cell + 1, '|');
        /* These two stay unset until the log opens. */
        if (!starts_with(cell, "| `") || key == &xl_keys[XL_KEY_FILE] ||
            key == &xl_keys[XL_KEY_LEVEL] || key->prefix)
            continue;
        struct xl_settings *const settings = defaults();
        const char *const value = text_of("%.*s", (int)strcspn(cell + 3, "`"), cell + 3);
        assert_ok(xl_settings_set(settings, key->name, value));
        cr_assert(memcmp((const char *)settings, untouched, sizeof *settings) == 0, "%s",
                  key->name);
        checked++;
    }
    cr_assert(checked > XL_KEYS / 2);
}
