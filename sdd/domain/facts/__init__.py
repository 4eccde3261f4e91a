"""The events of a run. The ledger prints their lines, and `State` is built by replaying them.

Class and field names are the journal's format. To rename one, raise the format and add the old name
to `store/upgrade.py`.
"""

from sdd.domain.facts.attempts import *
from sdd.domain.facts.base import *
from sdd.domain.facts.commands import *
from sdd.domain.facts.evidence import *
from sdd.domain.facts.finish import *
from sdd.domain.facts.planning import *
from sdd.domain.facts.reading import *
from sdd.domain.facts.requirements import *
from sdd.domain.facts.run import *
from sdd.domain.facts.user import *
from sdd.domain.facts.work import *
