#!/usr/bin/env python3
"""Usage: tests/manual/pages.py PAGE...

Compiles each C and C++ block of the Markdown pages, and follows each relative link. A block with an
#include is a whole file. Any other block goes inside a function, after prelude.h.
"""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

HERE = Path(__file__).resolve().parent
BLOCK = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.M | re.S)
COMPILE = [
    "-fsyntax-only", "-Werror", "-Wall", "-Wextra", "-Wno-unused", "-Wno-unused-parameter",
    "-I", HERE, "-I", HERE.parents[1] / "include", "-",
]
COMPILERS = {
    "c": ["cc", "-std=gnu11", "-D_GNU_SOURCE=", "-x", "c"],
    "cpp": ["g++", "-std=c++20", "-x", "c++"],
}


def line_of(match):
    return match.string.count("\n", 0, match.start()) + 1


def prose_of(page):
    """The page with its code blocks blanked, line for line."""
    return BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text(encoding="utf-8"))


def anchors_of(page):
    titles = re.findall(r"^#+ +(.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def check_blocks(page):
    """Yields for each block what is wrong with it, or None."""
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block[1] not in COMPILERS:
            continue
        source = f'#line {line_of(block) + 1} "{page}"\n{block[2]}'
        if "#include" not in source:
            source = f'#include "prelude.h"\nint main(int argc, char **argv) {{\n{source}}}\n'
        command = COMPILERS[block[1]] + COMPILE
        result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        yield result.stderr if result.returncode else None


def check_links(page):
    """Yields for each relative link what is wrong with it, or None."""
    for link in re.finditer(r'`[^`\n]*`|(?:\]\(|src=")([^)"\s]+)', prose_of(page)):
        if not link[1] or re.match(r"\w+:", link[1]):
            continue
        path, _, anchor = unquote(link[1]).partition("#")
        target = page.parent / path if path else page
        found = target.exists()
        if found and anchor and target.suffix == ".md":
            found = anchor in anchors_of(target)
        yield None if found else f"{page}:{line_of(link)}: the link to {link[1]} leads nowhere"


def main(pages):
    blocks = [result for page in pages for result in check_blocks(page)]
    links = [result for page in pages for result in check_links(page)]
    faults = list(filter(None, blocks + links))
    if faults:
        sys.exit("\n".join(faults))
    print(f"In {len(pages)} pages, {len(blocks)} blocks compile and {len(links)} links resolve.")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sys.exit(__doc__))
