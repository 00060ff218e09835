/* Any bytes as names, message and fields: text stays one clean line, and JSON stays JSON. */
#include "fuzz/line.h"

#include "buffer/fields.h"
#include "encode/cut.h"
#include "text/escape.h"

static const char *skip_string(const char *at)
{
    CHECK(*at == '"');
    for (at++; *at != '"'; at++) {
        CHECK((uint8_t)*at >= ' ');
        if (*at != '\\')
            continue;
        at++;
        CHECK(*at == 'u' ? strspn(at + 1, "0123456789abcdef") >= 4 : *at && strchr("\"\\nrt", *at));
    }
    return at + 1;
}

static const char *skip_value(const char *at)
{
    static const char *const words[] = {"true", "false", "null"};
    if (*at == '"')
        return skip_string(at);
    for (size_t i = 0; i < XL_LENGTH(words); i++) {
        if (strncmp(at, words[i], strlen(words[i])) == 0)
            return at + strlen(words[i]);
    }
    char *end;
    (void)strtod(at, &end);
    CHECK(end > at && end == at + strspn(at, "0123456789-.e") && end[-1] != '.');
    return end;
}

static void check_json(const char *at)
{
    static struct xl_span keys[4096];
    CHECK(*at == '{');
    for (size_t count = 0; count == 0 || *at == ','; count++) {
        const char *const colon = skip_string(++at);
        const struct xl_span key = keys[count] = (struct xl_span){at, (size_t)(colon - at)};
        for (size_t i = 0; i < count; i++)
            CHECK(keys[i].size != key.size || memcmp(keys[i].data, key.data, key.size) != 0);
        CHECK(*colon == ':');
        at = skip_value(colon + 1);
    }
    CHECK(strcmp(at, "}") == 0);
}

static void check_cut(struct xl_encoder *encoder, const struct xl_line *line, bool is_json,
                      size_t limit)
{
    char *const text = malloc(xl_encoder_room(encoder));
    const size_t size = (size_t)(xl_encode_within(encoder, line, text, limit) - 1 - text);
    CHECK(size <= limit && text[size] == '\n');
    CHECK(xl_escape_span((struct xl_span){text, size}, XL_ESCAPE_TEXT) == size);
    text[size] = '\0';
    if (is_json)
        check_json(text);
    free(text);
}

/* A byte for the size, then that many. */
static struct xl_span take(struct xl_span *input, size_t most)
{
    if (input->size == 0)
        return *input;
    const size_t size = XL_MIN((uint8_t)input->data[0] % (most + 1), input->size - 1);
    const struct xl_span taken = {input->data + 1, size};
    *input = (struct xl_span){taken.data + size, input->size - 1 - size};
    return taken;
}

/* The longest well-formed start of the bytes. */
static struct xl_span as_fields(struct xl_span bytes)
{
    bytes.size = XL_MIN(bytes.size, 1024);
    while (!xl_fields_check(bytes))
        bytes.size--;
    return bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const bytes = copy_of(data, size, XL_READ_SLACK);
    struct xl_span input = {bytes, size};
    struct xl_source source = {.serial = 1, .logger_serial = 1, .level = size % CROSSLOG_LEVEL_OFF};
    struct xl_origin origin = {.serial = 1};
    struct xl_line line = {.source = &source, .origin = &origin, .cut = size % 7 == 0};
    memcpy(&line.wall, bytes, sizeof line.wall);
    origin.name = take(&input, XL_THREAD_NAME_MAX);
    source.logger = source.file = source.function = take(&input, UINT8_MAX);
    line.body = take(&input, UINT8_MAX);
    origin.context = as_fields(take(&input, UINT8_MAX));
    line.fields = as_fields(input);

    for (enum xl_format format = XL_FORMAT_TEXT; format <= XL_FORMAT_RAW; format++) {
        static struct xl_settings settings;
        xl_settings_init(&settings);
        settings.max_line = 64;
        settings.sink.format = format;
        settings.sink.source = size % 2;
        struct xl_encoder *encoder;
        CHECK(!xl_encoder_open(&encoder, &settings.sink, &settings, (struct xl_destination){0}));
        char *const text = encode_and_check(encoder, &line);
        if (format == XL_FORMAT_JSON)
            check_json(text);
        free(text);
        check_cut(encoder, &line, format == XL_FORMAT_JSON, XL_LEAST_CUT + 3 + size % 256);
        xl_encoder_close(encoder);
    }
    /* A backlog file may hold anything. */
    char cut[XL_LEAST_CUT];
    CHECK(xl_cut_line(cut, (struct xl_span){bytes, size}, sizeof cut) <= cut + sizeof cut);
    free(bytes);
    return 0;
}
