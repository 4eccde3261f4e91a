"""Markdown text to a Plan."""

import hashlib
import re

from markdown_it import MarkdownIt

from sdd.plan.model import Plan, Problem, Task


def parse_plan(text: str) -> Plan:
    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    heads = [
        (token.map[0], int(token.tag[1]), tokens[at + 1].content)
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    tasks = []
    for at, (start, level, words) in enumerate(heads):
        if match := re.match(r"Task (\d+):?\s*(.*)", words):
            end = next((row for row, other, _ in heads[at + 1 :] if other <= level), len(lines))
            body = "\n".join(lines[start:end]).rstrip()
            digest = hashlib.sha256(body.encode()).hexdigest()
            last = start + 1 + body.count("\n")
            tasks.append(Task(match[1], match[1], match[2], start + 1, last, body, digest))
    problems = () if tasks else (Problem("error", None, "no tasks found"),)
    return Plan("", "headings", tuple(tasks), problems=problems)
