import sys
from pathlib import Path

from sdd.app.errors import explaining_os_errors
from sdd.domain.errors import SddError
from sdd.git.repository import Repository
from sdd.integrations.action import runner, steps

STEPS = {"restore": steps.restore, "run": steps.run, "finish": steps.finish}


def main(step: str) -> int:
    try:
        with explaining_os_errors():
            plan = Path(runner.required_input("plan"))
            return STEPS[step](Repository.around(Path.cwd()), plan)
    except SddError as error:
        runner.annotate("error", str(error))
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
