#!/usr/bin/env python3
"""Usage: tests/cxx/formats.py SEED COUNT

Prints random formats for differential.cc. They keep to what libfmt 9 and std::format agree on;
output.cc has the rest.
"""

import random
import sys

INTEGERS = ["signed char", "short", "int", "long", "long long"]
UNSIGNED = ["unsigned char", "unsigned short", "unsigned", "unsigned long"]
STRINGS = ["const char *", "std::string", "std::string_view"]
TYPES = INTEGERS + UNSIGNED + STRINGS + ["float", "double"] * 4 + ["bool", "char", "const void *"]


def specification(chance: random.Random, of: str) -> str:
    def maybe(*options: str) -> str:
        return chance.choice(options) if chance.random() < 0.5 else ""

    is_real = of in ("float", "double")
    is_number = is_real or of in INTEGERS + UNSIGNED
    align = maybe(*(fill + side for fill in ["", "", "*", "0", "%", "<", "é", "😀"] for side in "<>^"))
    sign = maybe("+", "-", " ") if is_real or of in INTEGERS else ""
    zeros = maybe("0") if is_number and not align else ""
    width = maybe("{1}", "1", "7", "12", "31", "70")
    precision = maybe(".{2}", ".0", ".1", ".3", ".17", ".40") if is_real or of in STRINGS else ""
    if is_real:
        presentation = chance.choice("eEfFgG")
    elif is_number:
        presentation = maybe(*"bBdoxX") or maybe("x")
    else:
        presentation = maybe({"char": "c", "const void *": "p"}.get(of, "s"))
    alternate = maybe("#") if is_number and presentation not in ("g", "G") else ""
    return align + sign + alternate + zeros + width + precision + presentation


def main(seed: str, count: str) -> None:
    chance = random.Random(int(seed))
    for of in sorted(set(TYPES) - {"float", "double"}):
        print(f'CASE({of}, "{{0}}")')
    for _ in range(int(count)):
        of = chance.choice(TYPES)
        print(f'CASE({of}, "{{{{%s {{0:{specification(chance, of)}}}}}}}")')


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
