#!/usr/bin/env python3
"""Makes the manual from its sources: the /** */ comments of the header, and the tools' --help.

    manual.py markdown HEADER          print docs/api.md
    manual.py man3 HEADER DIRECTORY    write a man page for each section, and links to them
    manual.py names HEADER             print the names of those files
    manual.py man1 HEADER HELP_FILE    print a tool's man page

In the header, `/** # Title */` opens a section. Any other such comment describes the declarations
that follow it, up to a blank line. In a comment, an indented paragraph is an example, and one that
starts with "Thread-safe" says where the call may be made.

A tool's help has a usage, then a paragraph that starts with a summary, then prose and lists. A list
is a heading that ends in a colon, and indented rows of a term, two spaces and a description.
"""

import re
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

NAME = r"(?:crosslog|CROSSLOG)_\w*[^\W_]\b"


@dataclass
class Entry:
    paragraphs: list
    declarations: list

    @property
    def names(self):
        declared = rf"{NAME}(?=\(| {{)|(?<=#define ){NAME}"
        return [re.search(declared, text)[0] for text in self.declarations]

    @property
    def synopsis(self):
        return "\n".join(self.declarations)


@dataclass
class Section:
    title: str
    entries: list = field(default_factory=list)

    @property
    def names(self):
        return [name for entry in self.entries for name in entry.names]

    @property
    def page(self):
        """The man page takes the name of the first function or, failing that, the first macro."""
        text = "\n".join(entry.synopsis for entry in self.entries)
        return (re.search(r"crosslog_\w+(?=\()", text) or re.search(NAME, text))[0]


def paragraphs_of(comment):
    text = re.sub(r"^ \* ?", "", comment, flags=re.M).strip()
    parts = text.split("\n\n")
    return [part if part.startswith("    ") else " ".join(part.split()) for part in parts]


def macro_synopsis(line):
    """A macro's body is hidden, unless it is a plain value."""
    head, body = re.match(r"(#define \w+(?:\(.*?\))?) *(.*)", line).groups()
    return head if "(" in head or "(" in body else f"{head} {body}"


def function_synopsis(text):
    text = re.sub(r"CROSSLOG_API_|CROSSLOG_INLINE_|CROSSLOG_PRINTF_\(.*?\)", "", text)
    text = " ".join(text.split()).replace(" ;", ";")
    # Lines break only between parameters.
    first, *rest = text.replace(", ", ",\n").split("\n")
    lines = [first]
    for parameter in rest:
        if len(lines[-1]) + len(parameter) < 76:
            lines[-1] += " " + parameter
        else:
            lines.append("    " + parameter)
    return "\n".join(lines)


def declarations_of(code):
    code = re.sub(r"^(#ifndef|#endif|/\*).*\n", "", code.replace("\\\n", ""), flags=re.M)
    declarations = []
    kinds = r"(#define.*)|^(.*\{\n(?s:.*?)\};)|(\w[^;]*;)"
    for macro, braces, function in re.findall(kinds, code, re.M):
        if macro:
            declarations.append(macro_synopsis(macro))
        elif braces:
            declarations.append(re.sub(r".*\w_;", "    /* private members */", braces))
        else:
            declarations.append(function_synopsis(function))
    return declarations


class Header:
    def __init__(self, path):
        text = Path(path).read_text(encoding="utf-8")
        self.version = re.search(r'#define CROSSLOG_VERSION "(.*)"', text)[1]
        # The opening comment starts with a summary, and goes on to what holds for every call.
        opening, self.conventions = paragraphs_of(text[2 : text.index("*/")])[:2]
        self.summary = re.match(r"crosslog: (.*?)\.", opening)[1]
        self.sections = []
        for comment, code in re.findall(r"^/\*\*((?s:.*?))\*/\n((?:.+\n)*)", text, re.M):
            if comment.startswith(" # "):
                self.sections.append(Section(comment[3:].strip()))
            else:
                entry = Entry(paragraphs_of(comment), declarations_of(code))
                self.sections[-1].entries.append(entry)


def markdown_paragraph(text):
    if text.startswith("    "):
        return f"```c\n{textwrap.dedent(text)}\n```"
    if text.startswith("Thread-safe"):
        text = f"*{text}*"
    as_code = rf"(`.*?`)|(\b\w+\(\)|{NAME}|\b_v2|-E[A-Z]+|\bNULL\b)"
    text = re.sub(as_code, lambda match: match[1] or f"`{match[2]}`", text)
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def anchor(title):
    return "#" + re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def markdown(path):
    header = Header(path)
    index = ["| Topic | Names |", "|---|---|"]
    body = []
    for section in header.sections:
        names = ", ".join(f"`{name}`" for name in section.names)
        index.append(f"| [{section.title}]({anchor(section.title)}) | {names} |")
        body.append(f"## {section.title}")
        for entry in section.entries:
            body += [f"### {', '.join(entry.names)}", f"```h\n{entry.synopsis}\n```"]
            body += map(markdown_paragraph, entry.paragraphs)
    opening = [
        "<!-- Made from include/crosslog.h by `tests/manual/run --renew`. Edit the header. -->",
        "# API reference",
        "Everything is declared in `<crosslog.h>`. `man crosslog` has the same text.",
        markdown_paragraph(header.conventions),
        "\n".join(index),
    ]
    print("\n\n".join(opening + body))


def roff(text):
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", text, flags=re.M)


def roff_code(text):
    return f".EX\n{roff(text)}\n.EE"


def roff_paragraph(text):
    if text.startswith("    "):
        return roff_code(text)
    if text.startswith("Thread-safe"):
        return rf"\fI{roff(text)}\fP"
    return re.sub(rf"`(.*?)`|({NAME})", lambda match: rf"\fB{match[1] or match[2]}\fP", roff(text))


def roff_page(name, number, version, sections):
    heading = f'.TH {name.upper()} {number} "" "crosslog {version}" "crosslog manual"'
    lines = [".nr HY 0", heading, ".nh", ".ad l"]  # no hyphenation, which would split names
    for title, text in sections.items():
        lines += [f".SH {title}", text]
    return "\n".join(lines) + "\n"


def section_page(header, section):
    synopsis = "\n".join(entry.synopsis for entry in section.entries)
    description = []
    for entry in section.entries:
        description.append(f".SS {', '.join(entry.names)}")
        description.append("\n.PP\n".join(map(roff_paragraph, entry.paragraphs)))
    return roff_page(section.page, 3, header.version, {
        "NAME": rf"{', '.join(section.names)} \- {section.title.lower()}",
        "SYNOPSIS": roff_code(f"#include <crosslog.h>\n\n{synopsis}"),
        "DESCRIPTION": "\n".join(description),
        "NOTES": roff_paragraph(header.conventions),
        "SEE ALSO": ".BR crosslog (3)",
    })


def overview_page(header):
    topics = [
        f".TP\n.BR {section.page} (3)\n{section.title}: {', '.join(section.names)}"
        for section in header.sections
    ]
    synopsis = "#include <crosslog.h>\n\ncc app.c $(pkg-config --cflags --libs crosslog)"
    return roff_page("crosslog", 3, header.version, {
        "NAME": rf"crosslog \- {header.summary}",
        "SYNOPSIS": roff_code(synopsis),
        "DESCRIPTION": "\n".join([roff_paragraph(header.conventions), *topics]),
        "SEE ALSO": f".BR {roff('crosslog-bench')} (1),\n.BR {roff('crosslog-recover')} (1)",
    })


def man3_files(path):
    header = Header(path)
    files = {"crosslog.3": overview_page(header)}
    for section in header.sections:
        files.update({f"{name}.3": f".so man3/{section.page}.3\n" for name in section.names})
        files[f"{section.page}.3"] = section_page(header, section)
    return files


def man3(path, directory):
    for name, text in man3_files(path).items():
        Path(directory, name).write_text(text, encoding="utf-8")


def names(path):
    print(*man3_files(path))


def roff_list(rows):
    items = []
    # A deeper line continues the row before it.
    for row in re.sub(r"\n {6,}", "  ", rows).splitlines():
        term, _, description = row.strip().partition("  ")
        items.append(f".TP\n\\fB{roff(term)}\\fP\n{roff(' '.join(description.split()))}")
    return "\n".join(items)


def man1(path, help_file):
    usage, *parts = Path(help_file).read_text(encoding="utf-8").strip().split("\n\n")
    tool = usage.split()[1]
    summary = " ".join(re.split(r"[.:]\s", parts[0] + " ")[0].split())
    sections = {
        "NAME": rf"{roff(tool)} \- {roff(summary[0].lower() + summary[1:])}",
        "SYNOPSIS": roff_code(textwrap.dedent(usage.replace("Usage:", "      "))),
    }
    prose = []
    for part in parts:
        heading, _, rows = part.partition("\n")
        if heading.endswith(":") and rows.startswith("  "):
            sections[heading[:-1].upper()] = roff_list(rows)
        else:
            prose.append(roff(" ".join(part.split())))
            sections["DESCRIPTION"] = "\n.PP\n".join(prose)
    sections["SEE ALSO"] = ".BR crosslog (3)"
    print(roff_page(tool, 1, Header(path).version, sections), end="")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (markdown, man3, names, man1)}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
