/* Any text as a pattern: it is refused with a sentence, or it gives whole lines. */
#include "fuzz/line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct xl_settings settings;
    xl_settings_init(&settings);
    memcpy(settings.sink.pattern, data, XL_MIN(size, sizeof settings.sink.pattern - 1));
    struct xl_encoder *encoder;
    if (xl_encoder_open(&encoder, &settings.sink, &settings, (struct xl_destination){0}) < 0) {
        CHECK(strstr(crosslog_error(), "pattern"));
        return 0;
    }
    static const char null_field[3 + XL_READ_SLACK] = "\7\1k";
    for (uint64_t variant = 0; variant < 8; variant++) {
        const struct xl_source source = {
            .serial = variant + 1, .logger_serial = variant + 1, .logger = {"\n", variant % 2}};
        const struct xl_origin origin = {.serial = variant + 1,
                                         .context = {null_field, variant / 2 % 2 * 3}};
        const struct xl_line line = {.source = &source,
                                     .origin = &origin,
                                     .body = XL_SPAN("<body>"),
                                     .fields = {null_field, variant / 4 * 3}};
        char *const text = encode_and_check(encoder, &line);
        CHECK(strstr(text, "<body>"));
        free(text);
    }
    xl_encoder_close(encoder);
    return 0;
}
