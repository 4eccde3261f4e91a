"""Tells from a heading what its section is about."""

import re
from enum import Enum
from functools import lru_cache

from sdd.plans.marks import STEP_WORDS, TASK_WORDS

_QUALIFIER = (
    r"(?:(?:final|overall|global|general|manual|automated|open|key|known|technical|design|dev"
    r"|developer|implementation|additional|important|potential|main|detailed|concrete|proposed"
    r"|recommended|suggested|required|planned|remaining|current|active|pending|task|phase|plan"
    r"|user story|story|execution|development) ){0,2}"
)


class Topic(Enum):
    """Each value is a regex of the headings. The first that matches counts."""

    PROCESS = (
        r"(?:(?:author|plan)'?s? )?self[- ]?(?:review|check)\b.*|(?:execution )?hand-?off(?: .*)?"
        r"|execution (?:options?|choice|context)|plan complete\b.*|spec coverage\b.*"
        r"|post[- ](?:completion|implementation)|dev agent record|qa results|change ?log"
        r"|revision (?:history|notes?)|outcomes(?: and retrospective)?|retrospective"
        r"|parallel (?:execution )?examples?|自我?[审检]查?|执行交接"
    )
    """About writing, handing over or reporting on the plan."""
    PROGRESS = r"progress(?: (?:log|tracking|tracker|checklist))?"
    DEPENDENCIES = (
        r"dependenc(?:y|ies)(?: (?:graph|map|order|chain|summary|matrix|between .*))?"
        r"|依赖关系图?|依存関係"
    )
    CRITERIA = (
        r"(?:\w+ ){0,2}(?:acceptance|success|exit|completion|done|quality)"
        r" (?:criteria|metrics|checklist)"
        r"|acceptance|definition of done|done when|(?:validation|verification) commands?"
        r"|验收标准.*|受け入れ基準"
    )
    ORDER = r"(?:implementation|execution|work|build) (?:order|sequence)|order of \w+"
    TASKS = (
        rf"(?:{TASK_WORDS}|{STEP_WORDS}|to-? ?do|(?:action|work) item)[sn]?(?: list| breakdown)?"
        r"|(?:urgent|critical|high|normal|medium|low|top)(?:er|est)?(?: priority)?(?: tasks)?"
        r"|checklist|backlog"
    )
    NEXT = r"(?:immediate )?next (?:steps?|actions?|up)|up next"
    WORK = (
        r"plan(?: of work)?|(?:work|action|fix|build|refactor(?:ing)?) plan"
        r"|(?:\w+ )?implementation(?: (?:details|approach|roadmap|phases))?"
        r"|(?!breaking)(?:\w+ )?changes(?: required)?|fixes|improvements|work"
        r"|workstreams|milestones|phases|roadmap|approach|solution|execution"
        r"|(?:user )?stories|实施(?:计划|方案)|开发计划|実装計画"
    )
    REMARKS = (
        r"overview|summary|introduction|background|context|purpose|goals?|non-goals|objectives?"
        r"|problems?(?: statement)?|motivation|scope|out[- ]of[- ]scope|state|status|requirements"
        r"|architecture|design|decisions?|decision log|alternatives?(?: considered)?|options"
        r"|risks?|questions|assumptions|constraints|guardrails|notes?|findings|research|analysis"
        r"|root causes?|considerations|references|appendix|conclusion|timeline|surprises"
        r"|pre-?requisites|future(?: \w+)?|follow-?ups?|deferred(?: \w+)?|edge cases|benefits"
        r"|constitution(?:al)? (?:re-?)?check|compliance(?: check(?:list)?)?|quality gates?"
        r"|(?:verification|validation|review|qa)(?: (?:plan|steps|checklist|gates|strategy))?"
        r"|test(?:ing)? (?:plan|strategy|checklist|scenarios)"
    )
    """Describes the work, or how to judge it."""
    OTHER = ".*"


WORK = (Topic.TASKS, Topic.WORK, Topic.NEXT, Topic.ORDER)
NOT_WORK = (Topic.PROCESS, Topic.DEPENDENCIES, Topic.CRITERIA, Topic.REMARKS)

_TOPICS = re.compile("|".join(f"(?P<{t.name}>{_QUALIFIER}(?:{t.value}))" for t in Topic))
_ASIDE = re.compile(r" ?(?:[(:：（,/]| [—–-] | (?:&|and) ).*")
_ORDER_TO_ACT = re.compile(
    r"\W*(?:add|adjust|allow|apply|build|bump|change|clean|configure|connect|convert|create|define"
    r"|delete|deploy|disable|document|drop|enable|enhance|ensure|expose|extend|extract|fix"
    r"|generate|handle|harden|implement|improve|install|integrate|introduce|make|merge|migrate"
    r"|modify|move|optimi[sz]e|port|refactor|register|remove|rename|replace|restyle|rewrite|run"
    r"|scaffold|set ?up|show|simplify|split|store|support|switch|test|update|upgrade|use|validate"
    r"|verify|wire|write) ",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def topic_of(heading: str) -> Topic:
    """Numbering, emphasis, emoji and an aside such as `(optional)` do not matter."""
    text = re.sub(r"^[\W\d_]+", "", heading[:200].casefold()).replace("_", " ")
    text = re.sub(r"\W+$", "", _ASIDE.sub("", text))
    match = _TOPICS.fullmatch(text)
    return Topic[str(match.lastgroup)] if match else Topic.OTHER


def is_an_order(title: str) -> bool:
    """True of "Add a theme", and not of "Theme"."""
    return _ORDER_TO_ACT.match(title[:200]) is not None
