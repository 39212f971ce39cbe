"""Draws docs/performance.svg from the table of contenders in docs/performance.md."""

import re
from pathlib import Path
from xml.sax.saxutils import escape

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
LEFT, LONGEST, LINE = 190, 480, 22


def workloads():
    """Each title, with its contenders' records per second."""
    found = {}
    for line in PAGE.read_text().splitlines():
        if title := re.match(r"\| \*\*(.+)\*\*", line):
            rates = found[title[1]] = {}
        elif row := re.match(r"\| (.+?) \| [\d.]+ \(.+?\) \| ([\d,]+) \|", line):
            rates[row[1]] = int(row[2].replace(",", ""))
    return {title: rates for title, rates in found.items() if rates}


def draw():
    y = LINE
    shapes = [f'<text x="10" y="{y}">Records per second: longer is better.</text>']
    for title, rates in workloads().items():
        y += LINE + 10
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>')
        for who, rate in sorted(rates.items(), key=lambda item: -item[1]):
            y += LINE
            width, colour = LONGEST * rate // max(rates.values()), "#1f6fb2" if who.startswith("kclone") else "#a8b0b8"
            shapes += (
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{escape(who)}</text>',
                f'<rect x="{LEFT}" y="{y - 13}" width="{width}" height="16" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6}" y="{y}">{rate:,}</text>',
            )
    size = f'width="{LEFT + LONGEST + 80}" height="{y + LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join((head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"))


if __name__ == "__main__":
    PAGE.with_suffix(".svg").write_text(draw())
