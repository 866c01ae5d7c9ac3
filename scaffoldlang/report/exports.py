"""The tables of a run for a paper or a README: Markdown, and LaTeX with booktabs."""

import re
from collections.abc import Sequence

from scaffoldlang.report.table import Table, column_groups, is_words

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},  # or they would join the command or the sign before them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_MINUS = re.compile(r"(?<![^\s(])-(?=\d)")

Titled = tuple[str, Table]


def markdown(tables: Sequence[Titled]) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(cell))

    parts = []
    for title, table in tables:
        head, *rows = [list(map(text, row)) for row in table]
        rule = [":--" if words else "--:" for words in is_words(table)]
        parts += [f"### {text(title)}", "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))]
    return "\n\n".join(parts) + "\n"


def latex(tables: Sequence[Titled]) -> str:
    def text(cell: str) -> str:
        return _MINUS.sub("$-$", _one_line(cell).translate(str.maketrans(_LATEX)))

    lines = [r"% Needs \usepackage{booktabs}."]
    for title, table in tables:
        spans, titles = column_groups(table)
        head, *rows = [" & ".join(map(text, row)) + r" \\" for row in (titles, *table[1:])]
        if spans:
            above = " & ".join(rf"\multicolumn{{{count}}}{{c}}{{{text(group)}}}" for group, count in spans)
            head = f"{above} \\\\\n{head}"
        columns = "".join("l" if words else "r" for words in is_words(table))
        lines += ["", r"\begin{table}", r"\centering", rf"\caption{{{text(title)}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _one_line(cell: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in cell)
