import hashlib
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import connection
from tqdm import tqdm

from plans.actions.refusals import invalid_on_fault
from plans.config import providers
from plans.engine.workers import process
from plans.errors import Conflict, Invalid
from plans.evaluation import reports
from plans.evaluation.reports import Report, Result, Setup
from plans.evaluation.runner import NotGraded, Runner, Stopped
from plans.evaluation.suites import SHIPPED, Task, find_suite
from plans.language.wording import count
from plans.management.maintenance import MaintenanceCommand
from plans.management.startup import migrate
from plans.models import Run, User, scope

_ROLES = ("planner", "executor")


class Command(MaintenanceCommand):
    help = "Run a suite of goals with known answers, and count right, wrong and no answer."
    runner = Runner

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("suite", nargs="?", help=f"a JSON Lines file, or {', '.join(SHIPPED)}")
        parser.add_argument("--strategy", choices=Run.Strategy.values, default="plan")
        for role in _ROLES:
            parser.add_argument(f"--{role}", metavar="[PROVIDER=]MODEL", help="default: as set up")
        parser.add_argument("--report", type=Path, help="default: SUITE-STRATEGY.json")
        parser.add_argument("--jobs", type=int, default=1, help="tasks at once; default: 1")
        parser.add_argument("--user", help="who owns the runs; default: the first admin")
        parser.add_argument(
            "--compare", nargs=2, type=Path, metavar="REPORT", help="and run nothing"
        )

    def handle(self, *args: Any, suite: str | None, strategy: str, **options: Any) -> None:
        if bool(suite) == bool(options["compare"]):
            raise CommandError("Give either a suite, or --compare and two reports.")
        if not suite:
            self.stdout.write(reports.compared(*map(Report.load, options["compare"])))
            return
        if options["jobs"] < 1:
            raise CommandError("--jobs must be at least 1.")
        name, tasks = find_suite(suite)
        migrate()
        setup = Setup(strategy=strategy, **{role: _model(role, options[role]) for role in _ROLES})
        path = options["report"] or Path(f"{name}-{strategy}.json")
        report = _resumed(path, Report(suite=name, setup=setup), tasks)
        label = hashlib.sha256(bytes(path.resolve())).hexdigest()
        with scope.working_on(label):
            runner = self.runner(_owner(options["user"]), label, strategy)
            self._run(runner, tasks, report, path, options["jobs"])
        if report.results:
            self.stdout.write(reports.as_text(report))
            self.stdout.write(f"\nThe report, with links to traces: {path}")
        if left := len(tasks) - len(report.results):
            raise CommandError(
                f"The model server failed in {count(left, 'task')}, which the totals leave out."
                " The same command tries again."
            )

    def _run(
        self, runner: Runner, tasks: list[Task], report: Report, path: Path, jobs: int
    ) -> None:
        done = {result.id for result in report.results}
        left = [task for task in tasks if task.id not in done]
        runner.prepare(left)
        report.save(path)
        place = {task.id: n for n, task in enumerate(tasks)}
        process.start()
        pool = ThreadPoolExecutor(jobs)
        try:
            started = {pool.submit(_run_task, runner, task): task for task in left}
            bar = tqdm(as_completed(started), total=len(tasks), initial=len(done), unit="task")
            for future in bar:
                try:
                    report.results.append(future.result())
                except NotGraded as cause:
                    why = reports.one_line(str(cause), 300)
                    bar.write(f"{started[future].id} is not graded: {why}")
                except Stopped:
                    continue  # The task that stopped the suite will say why.
                report.results.sort(key=lambda result: place[result.id])
                report.save(path)
        except (KeyboardInterrupt, Conflict) as cause:
            why = str(cause) or "Interrupted."
            raise CommandError(f"{why} The same command carries on from {path}.") from None
        finally:
            runner.stopping.set()
            pool.shutdown(cancel_futures=True)
            process.stop()


def _run_task(runner: Runner, task: Task) -> Result:
    if runner.stopping.is_set():
        raise Stopped
    try:
        return runner.run(task)
    except Conflict:
        # Here, so that this thread does not begin another task first.
        runner.stopping.set()
        raise
    finally:
        connection.close()


def _model(role: str, given: str | None) -> str:
    with invalid_on_fault():
        if given:
            provider, _, model = given.rpartition("=")
            providers.use_in_this_process(role, provider, model)
        endpoint = providers.require_endpoint(role)
    return f"{endpoint.provider}={endpoint.model}"


def _resumed(path: Path, fresh: Report, tasks: list[Task]) -> Report:
    if not path.exists():
        return fresh
    earlier = Report.load(path)
    if (earlier.suite, earlier.setup) != (fresh.suite, fresh.setup):
        raise Invalid(f"{path} is of {earlier.suite} with {earlier.setup}. Name another --report.")
    digests = {task.id: task.digest() for task in tasks}
    fresh.results = [each for each in earlier.results if digests.get(each.id) == each.digest]
    return fresh


def _owner(username: str | None) -> User:
    people = User.objects.filter(is_active=True, is_auditor=False).order_by("-is_superuser", "pk")
    if user := (people.filter(username=username) if username else people).first():
        return user
    if username:
        raise Invalid(f"There is no member or admin named {username}.")
    raise Invalid("Nobody could own the runs. Make an account first, or run `create_token NAME`.")
