"""The events of a run. The ledger prints their lines, and `State` is built by replaying them.

Tags and field names are the journal's format: add to them, with defaults, and never rename one.
"""

from sdd.domain.facts.attempts import *
from sdd.domain.facts.base import *
from sdd.domain.facts.commands import *
from sdd.domain.facts.evidence import *
from sdd.domain.facts.finish import *
from sdd.domain.facts.run import *
from sdd.domain.facts.user import *
from sdd.domain.facts.work import *
