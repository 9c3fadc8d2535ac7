"""The manual's pages, as Markdown sees them."""

import html
import re
import shlex
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Page:
    def __init__(self, path):
        markdown, text = MarkdownIt().enable("table"), path.read_text(encoding="utf-8")
        self.tokens, self._html = markdown.parse(text), markdown.render(text)
        self.inline = [child for token in self.tokens for child in token.children or ()]

    def blocks(self):
        """Each block of code, as (language, text)."""
        return [(token.info, token.content) for token in self.tokens if token.type in ("fence", "code_block")]

    def spans(self):
        """The code within lines."""
        return [token.content for token in self.inline if token.type == "code_inline"]

    def links(self):
        return re.findall(r'(?:href|src)="([^"]*)"', self._html)

    def anchors(self):
        """As GitHub makes them from headings."""
        titles = [self.tokens[i + 1] for i, token in enumerate(self.tokens) if token.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-") for title in titles}

    def rows(self):
        """Each row of each table, as the cells' text by their headings in lower case."""
        rows = []
        for table in re.findall(r"(?s)<table>.*?</table>", self._html):
            headings, *body = (
                re.findall(r"<t[hd][^>]*>(.*)</t[hd]>", row) for row in table.split("</tr>")[:-1]
            )
            for cells in body:
                texts = (html.unescape(re.sub(r"<[^>]*>", "", cell)) for cell in cells)
                rows.append(dict(zip(map(str.lower, headings), texts, strict=True)))
        return rows


def commands_in(script):
    """The words of each line of a shell script."""
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]
