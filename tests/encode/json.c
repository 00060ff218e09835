/* The JSON format, read back by jansson. */
#include "support/support.h"

#include <errno.h>
#include <math.h>

#include "encode/rig.h"
#include "text/reference.h"
#include "text/sample.h"

#define HEAD "{\"time\":\"" RIG_TIME "\",\"level\":\"info\",\"thread\":\"worker-3\","

Test(json, the_usual_object)
{
    struct rig *const rig = open_rig("format=json");
    rig->line.fields = STORED(crosslog_int("port", 443));
    cr_assert_str_eq(encode(rig), HEAD "\"logger\":\"net\",\"msg\":\"hello\",\"port\":443}");
}

Test(json, values_that_need_a_decision)
{
    struct rig *const rig = open_rig("format=json");
    rig->source.logger.size = 0;
    rig->line.body = XL_SPAN("\0\x7f\xc2\x85\xe2\x80\xa8\xff");
    rig->line.cut = true;
    rig->line.fields =
        STORED(crosslog_double("a", (double)NAN), crosslog_double("b", HUGE_VAL),
               crosslog_double("c", -HUGE_VAL), crosslog_double("d", 2),
               crosslog_uint("e", UINT64_MAX), crosslog_str("f", NULL), crosslog_errno("g", EPIPE));
    cr_assert_str_eq(encode(rig),
                     HEAD "\"msg\":\"\\u0000\\u007f\\u0085\\u2028\xef\xbf\xbd...[cut]\","
                          "\"a\":\"NaN\",\"b\":\"Infinity\",\"c\":\"-Infinity\",\"d\":2.0,"
                          "\"e\":18446744073709551615,\"f\":null,\"g\":\"Broken pipe\"}");
}

Test(json, a_key_that_is_taken_gets_a_number)
{
    struct rig *const rig = open_rig("format=json pid=on field.id=fixed");
    rig->source.logger.size = 0;
    rig->origin.context = STORED(crosslog_int("id", 1));
    rig->line.fields =
        STORED(crosslog_int("id", 2), crosslog_int("id_2", 3), crosslog_int("time", 4),
               crosslog_int("level", 5), crosslog_int("logger", 6), crosslog_int("pid", 7),
               crosslog_int("file", 8), crosslog_int("i", 9));
    cr_assert_str_eq(encode(rig), HEAD "\"msg\":\"hello\",\"pid\":1234,\"id\":\"fixed\",\"id_2\":1,"
                                       "\"id_3\":2,\"id_2_2\":3,\"time_2\":4,\"level_2\":5,"
                                       "\"logger_2\":6,\"pid_2\":7,\"file\":8,\"i\":9}");
}

Test(json, the_most_twins_that_fit_stay_apart)
{
    enum { TWINS = 2048 };
    struct crosslog_field *const list = lasting((TWINS + 1) * sizeof *list);
    for (size_t i = 0; i < TWINS; i++)
        list[i] = crosslog_str("", NULL);
    struct rig *const rig = open_rig("format=json max_line=64");
    rig->line.fields = stored(list);
    json_t *const object = parse_json(encode(rig));
    cr_assert_eq(json_object_size(object), 5 + TWINS);
    json_decref(object);
}

static bool reads_as(const json_t *value, struct xl_span expected)
{
    return json_is_string(value) && json_string_length(value) == expected.size &&
           memcmp(json_string_value(value), expected.data, expected.size) == 0;
}

static bool holds(const json_t *value, struct xl_span text)
{
    char expected[1024];
    return reads_as(value, reference_escape(expected, text, AS_PARSED));
}

static struct crosslog_field random_field(char *memory, uint64_t *state)
{
    static const char *const keys[] = {"time", "msg",  "logger",      "line",        "id",
                                       "id_2", "\xfe", "a_long_name", "\xef\xbf\xbd"};
    const char *key = keys[random_below(state, COUNT_OF(keys))];
    if (random_below(state, 3)) {
        memory[random_bytes(memory, 24, state).size] = '\0';
        key = memory;
    }
    const struct xl_span text = random_bytes(memory + 32, 64, state);
    const double real = random_double(state);
    switch (random_below(state, 4)) {
    case 0:
        return crosslog_int(key, (int64_t)random_integer(state));
    case 1:
        return crosslog_double(key, isfinite(real) ? real : 0);
    case 2:
        return crosslog_bool(key, real > 1);
    default:
        return crosslog_strn(key, text.data, text.size);
    }
}

static bool is_field(void *member, const struct crosslog_field *field)
{
    char head[XL_FIELD_HEAD_SIZE];
    char key[256];
    const size_t key_size = reference_escape(key, xl_key_of(field, head), AS_PARSED).size;
    const char *const name = json_object_iter_key(member);
    if (strncmp(name, key, key_size) != 0 || (name[key_size] && name[key_size] != '_'))
        return false;
    const json_t *const value = json_object_iter_value(member);
    switch (xl_type_of(field)) {
    case CROSSLOG_TYPE_INT_:
        return json_is_integer(value) && json_integer_value(value) == field->value_.signed_;
    case CROSSLOG_TYPE_DOUBLE_:
        return json_is_real(value) && json_real_value(value) == field->value_.real_;
    case CROSSLOG_TYPE_BOOL_:
        return field->value_.signed_ ? json_is_true(value) : json_is_false(value);
    default:
        return holds(value, (struct xl_span){field->value_.text_, field->length_});
    }
}

Test(json, any_bytes_anywhere_read_back)
{
    enum { MOST = 8, MAX_LINE = 64 };
    struct rig *const rig = open_rig("format=json source=on max_line=64");
    uint64_t state = 5;
    for (int round = 0; round < 10000; round++) {
        char memory[MOST + 3][128];
        struct crosslog_field list[MOST + 1] = {0};
        const size_t count = random_below(&state, MOST + 1);
        for (size_t i = 0; i < count; i++)
            list[i] = random_field(memory[i], &state);
        char fields[MOST * 128];
        bool incomplete = false;
        rig->line.fields = (struct xl_span){
            fields, xl_fields_store(fields, sizeof fields - XL_READ_SLACK, list, &incomplete)};
        rig->line.body = random_bytes(memory[MOST], 80, &state);
        rig->origin.name = random_bytes(memory[MOST + 1], XL_THREAD_NAME_MAX, &state);
        rig->source.file = rig->source.logger = random_bytes(memory[MOST + 2], 40, &state);

        json_t *const object = parse_json(encode(rig));
        char message[1024];
        MUST(reads_as(json_object_get(object, "msg"),
                      reference_message(message, rig->line.body, MAX_LINE, AS_PARSED)));
        MUST(holds(json_object_get(object, "thread"), rig->origin.name));
        MUST(rig->source.file.size == 0 ||
             (holds(json_object_get(object, "logger"), rig->source.logger) &&
              holds(json_object_get(object, "file"), rig->source.file)));
        void *member = json_object_iter_at(object, "function");
        for (size_t i = 0; i < count; i++) {
            member = json_object_iter_next(object, member);
            if (!member || !is_field(member, &list[i]))
                cr_assert_fail("field %zu in %s", i, rig->out);
        }
        MUST(!json_object_iter_next(object, member));
        json_decref(object);
    }
}
