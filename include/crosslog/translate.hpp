/*
 * Part of <crosslog.hpp>. At compile time, it turns a `{}` format into a printf format, where each
 * field is a conversion of the library's own:
 *
 *     % \1 fill align [flags] [width] [.precision] type presentation
 *
 * With that comes the list of values to pass, since the library takes them in order.
 */
#ifndef CROSSLOG_TRANSLATE_HPP
#define CROSSLOG_TRANSLATE_HPP

#include <string_view>

namespace crosslog::detail
{

/* Those that the library knows are its letters for them. */
enum class kind : char {
    int32 = 'd',
    int64 = 'D',
    uint32 = 'u',
    uint64 = 'U',
    real32 = 'f',
    real64 = 'F',
    c_string = 's',
    view = 'v',
    boolean = 'b',
    character = 'c',
    pointer = 'p',
    amount = '*', /* a width or a precision */
    unknown = '?',
};

enum class fault {
    none,
    unmatched_brace,
    too_few_values,
    too_many_values,
    mixed_numbering,
    unsuitable,
    unsupported,
};

/* One argument of the library's: which value, and as what. */
struct argument {
    size_t index;
    kind as;
};

/* For a format of `length` bytes. */
template <size_t length> class translation
{
  public:
    fault error = fault::none;
    char text[4 * length + 1] = {};
    size_t size = 0;
    argument arguments[length / 2 + 1] = {};
    size_t count = 0;

    constexpr translation(const char *format, const kind *kinds, size_t kind_count)
    {
        reader in = {{format, length}, kinds, kind_count};
        if (in.rest.find('\0') != std::string_view::npos)
            fail(fault::unsupported);
        while (!in.rest.empty() && error == fault::none) {
            const char next = in.take_any();
            if (next == '{' && !in.take('{'))
                add_field(in);
            else if (next == '}' && !in.take('}'))
                fail(fault::unmatched_brace);
            else
                put(next);
            if (next == '%')
                put(next);
        }
        /* std::format would let this pass, but it is how a printf format gets here unnoticed. */
        if (!in.is_numbered && in.next_index < kind_count)
            fail(fault::too_many_values);
    }

  private:
    struct reader {
        std::string_view rest;
        const kind *kinds;
        size_t kind_count;
        size_t next_index = 0;
        bool is_numbered = false;

        constexpr char take_any()
        {
            const char first = rest.empty() ? '\0' : rest[0];
            rest = rest.substr(rest.empty() ? 0 : 1);
            return first;
        }

        constexpr char take_one_of(std::string_view these)
        {
            return !rest.empty() && is_one_of(rest[0], these) ? take_any() : '\0';
        }

        constexpr bool take(char wanted)
        {
            return take_one_of({&wanted, 1}) != '\0';
        }

        constexpr std::string_view take_bytes(size_t bytes)
        {
            const std::string_view taken = rest.substr(0, bytes);
            rest = rest.substr(taken.size());
            return taken;
        }

        constexpr std::string_view take_digits()
        {
            return take_bytes(rest.find_first_not_of("0123456789"));
        }
    };

    /* [[fill]align][sign][#][0][width][.precision][presentation] */
    struct specification {
        std::string_view fill = " ";
        char align = '\0';
        char sign = '\0';
        bool alternate = false;
        bool zeros = false;
        std::string_view width = {};
        std::string_view precision = {};
        char presentation = '\0';
    };

    static constexpr bool is_one_of(char letter, std::string_view these)
    {
        for (const char each : these)
            if (each == letter)
                return true;
        return false;
    }

    constexpr void fail(fault found)
    {
        if (error == fault::none)
            error = found;
    }

    constexpr void put(char letter)
    {
        if (letter != '\0')
            text[size++] = letter;
    }

    constexpr void put(std::string_view letters)
    {
        for (const char letter : letters)
            put(letter);
    }

    constexpr argument take_value(reader &in)
    {
        const std::string_view digits = in.take_digits();
        size_t index = 0;
        for (const char digit : digits.substr(0, 9))
            index = index * 10 + static_cast<size_t>(digit - '0');
        if (digits.empty() ? in.is_numbered : in.next_index > 0)
            fail(fault::mixed_numbering);
        if (digits.empty())
            index = in.next_index++;
        else
            in.is_numbered = true;
        if (index >= in.kind_count)
            fail(in.rest.empty() ? fault::unmatched_brace : fault::too_few_values);
        return {index, index < in.kind_count ? in.kinds[index] : kind::unknown};
    }

    constexpr std::string_view take_amount(reader &in)
    {
        if (!in.take('{')) {
            const std::string_view digits = in.take_digits();
            if (digits.size() > 9)
                fail(fault::unsupported);
            return digits;
        }
        const argument value = take_value(in);
        if (!in.take('}') || !is_one_of(static_cast<char>(value.as), "dDuU"))
            fail(fault::unsuitable);
        arguments[count++] = {value.index, kind::amount};
        return "*";
    }

    constexpr specification take_specification(reader &in)
    {
        specification spec;
        const unsigned lead = in.rest.empty() ? 0 : static_cast<unsigned char>(in.rest[0]);
        const size_t fill_size = 1U + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
        if (fill_size < in.rest.size() && is_one_of(in.rest[fill_size], "<>^") &&
            !is_one_of(in.rest[0], "{}"))
            spec.fill = in.take_bytes(fill_size);
        if (!is_character(spec.fill))
            fail(fault::unsupported);
        spec.align = in.take_one_of("<>^");
        spec.sign = in.take_one_of("+- ");
        spec.alternate = in.take('#');
        spec.zeros = in.take('0');
        spec.width = take_amount(in);
        if (spec.width.starts_with('0') ||
            (in.take('.') && (spec.precision = take_amount(in)).empty()))
            fail(fault::unsuitable);
        if (in.take_one_of("LaA?") != '\0')
            fail(fault::unsupported);
        spec.presentation = in.take_one_of("bBcdoxXeEfFgGsp");
        return spec;
    }

    /* A format in another encoding than UTF-8 would have its fill misread. */
    static constexpr bool is_character(std::string_view bytes)
    {
        for (const char byte : bytes.substr(1))
            if ((byte & 0xc0) != 0x80)
                return false;
        return bytes.size() > 1 || (bytes[0] & 0x80) == 0;
    }

    /* Checks the presentation against the type, and gives the kind that the library is to get. */
    constexpr kind settle(kind type, specification &spec)
    {
        const char given = spec.presentation;
        const bool as_integer = is_one_of(given, "bBdoxX");
        const bool is_real = type == kind::real32 || type == kind::real64;
        const bool is_string = type == kind::c_string || type == kind::view;
        std::string_view allowed = "dbBoxXc"; /* the first is the default */
        kind result = given == 'c' ? kind::int32 : type;
        if (is_real) {
            allowed = "_eEfFgG";
        } else if (is_string) {
            allowed = "s";
        } else if (type == kind::boolean) {
            allowed = "sbBdoxX";
            result = as_integer ? kind::uint32 : kind::c_string;
        } else if (type == kind::character) {
            allowed = "cbBdoxX";
            result = kind::uint32;
        } else if (type == kind::pointer) {
            allowed = "p";
            result = kind::uint64;
        }
        spec.presentation = given != '\0' ? given : allowed[0];

        const bool as_text = is_one_of(spec.presentation, "sc");
        const bool has_number_flags = spec.sign != '\0' || spec.alternate;
        if (!is_one_of(spec.presentation, allowed) || (as_text && spec.zeros) ||
            ((as_text || type == kind::pointer) && has_number_flags) ||
            (!spec.precision.empty() && !is_real && !is_string))
            fail(fault::unsuitable);
        spec.zeros = spec.zeros && spec.align == '\0';
        if (spec.align == '\0')
            spec.align = as_text && allowed[0] != 'd' ? '<' : '>';
        if (type == kind::pointer) {
            spec.alternate = true;
            spec.presentation = 'x';
        }
        return result;
    }

    constexpr void add_field(reader &in)
    {
        const argument value = take_value(in);
        specification spec = in.take(':') ? take_specification(in) : specification();
        if (!in.take('}'))
            fail(in.rest.find('}') == std::string_view::npos ? fault::unmatched_brace
                                                             : fault::unsuitable);
        const kind as = settle(value.as, spec);
        if (error != fault::none)
            return;
        arguments[count++] = {value.index, as};
        put("%\1");
        put(spec.fill);
        put(spec.align);
        put(spec.sign == '-' ? '\0' : spec.sign);
        put(spec.alternate ? "#" : "");
        put(spec.zeros ? "0" : "");
        put(spec.width);
        put(spec.precision.empty() ? "" : ".");
        put(spec.precision);
        put(static_cast<char>(as));
        put(spec.presentation);
    }
};

} // namespace crosslog::detail

#endif
