"""Generated modules: their names over time, and whole APIs against datamodel-code-generator."""

import ast
import json
import os
import py_compile
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

import jsonvalue
from benchmarks import inputs
from benchmarks.harness import JSONVALUE, compare, row, run
from jsonvalue.schema import Ref
from jsonvalue.schema.queries import refs_in

PEER = Path(sys.executable).with_name("datamodel-codegen")


def names_over_time() -> Iterator[str]:
    case = "add the webhooks one at a time, regenerating each time"
    folder = inputs.corpus("webhooks/payloads")
    if folder is None:
        yield row(case, inputs.NO_CORPUS)
        return
    samples = sorted(folder.glob("*/*.json"))
    random.Random(1).shuffle(samples)
    lost = moved = 0
    with tempfile.TemporaryDirectory() as scratch:
        output, roots, before = Path(scratch, "hooks.py"), [], None
        for sample in samples:
            roots.append(f"--root={sample.parent.name}={sample}")
            run([*JSONVALUE, "codegen", *roots, "-o", output])
            after = _imported(output)
            if before:
                lost += len(_lost_names(before, after))
                moved += len(_moved_names(before, after))
            before = after
    case = f"{case} ({len(samples)} samples)"
    yield row(f"{case}: classes, aliases and attributes lost", lost, at_most=0, unit="")
    yield row(f"{case}: names that came to mean another key or class", moved, at_most=0, unit="")


def _imported(path: Path) -> ModuleType:
    module = ModuleType(path.stem)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    module.names = [
        statement.name if isinstance(statement, ast.ClassDef) else statement.target.id
        for statement in ast.parse(path.read_bytes()).body
        if isinstance(statement, ast.ClassDef | ast.AnnAssign)
    ]
    return module


def _records(module: ModuleType) -> dict:
    """Return the record behind each name of a class."""
    records = {record.name: record for record in module.provider.schema.records}
    classes = {name: getattr(module, name) for name in module.names}
    return {name: records[one.__name__] for name, one in classes.items() if isinstance(one, type)}


def _lost_names(before: ModuleType, after: ModuleType) -> list[str]:
    old, new = _records(before), _records(after)
    return [name for name in before.names if not hasattr(after, name)] + [
        f"{name}.{field.name}"
        for name in old.keys() & new.keys()
        for field in old[name].fields
        if field.name not in {now.name for now in new[name].fields}
    ]


def _moved_names(before: ModuleType, after: ModuleType) -> list[str]:
    """Walk both modules' types from their roots. Each place must have the class that it had."""
    old, new = _records(before), _records(after)
    roots = dict(after.provider.schema.roots)
    pending = [(name, type_, roots[name]) for name, type_ in before.provider.schema.roots]
    moved, seen = [], set()
    while pending:
        place, was, is_now = pending.pop()
        classes = set(refs_in(is_now))
        for name in refs_in(was):
            now = new.get(name)
            if now is None or now.name not in classes:
                moved.append(f"{place}: {name} is now {classes}")
            elif name not in seen:
                seen.add(name)
                fields, cases = {field.name: field for field in now.fields}, dict(now.cases)
                for tag, case in old[name].cases:
                    pending.append((f"{name}[{tag}]", Ref(case), Ref(cases.get(tag, now.name))))
                for field in (field for field in old[name].fields if field.name in fields):
                    if field.key != fields[field.name].key:
                        moved.append(f"{name}.{field.name}")
                    pending.append((f"{name}.{field.name}", field.type, fields[field.name].type))
    return moved


def _folded(name: str) -> str:
    """The root for the schema `issuing.card_shipping` is `IssuingCardShipping`."""
    return re.sub(r"[\W_]", "", name).lower()


def _whole_api(api: str, file: str) -> Iterator[str]:
    path = inputs.corpus(file)
    if path is None:
        yield row(f"{api} as one module", inputs.NO_CORPUS)
        return
    schemas = json.loads(path.read_bytes())["components"]["schemas"]
    case = f"{api}'s {len(schemas)} schemas as one module"
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.py"), Path(folder, "theirs.py")
        our_time = _seconds([*JSONVALUE, "codegen", "--schema", path, "-o", ours])
        roots = [name for name, _ in _imported(ours).provider.schema.roots]
        assert list(map(_folded, roots)) == list(map(_folded, schemas))
        # Once each: the peer takes too long for rounds.
        their_time = _seconds(_peer_command(path, schemas, theirs))
        speed = their_time / our_time
        yield row(f"{case}: speed over datamodel-code-generator, one run", speed, at_least=10)
        imports = {module.stem: partial(run, _import_command(module)) for module in (ours, theirs)}
        speed = compare(imports, rounds=2).ratio("theirs", "ours")
        yield row(f"{case}: import, whole process, speed over the peer's", speed, at_least=1)
        for checker in ("mypy --strict", "pyright"):
            yield row(
                f"{case}: errors from `{checker}`", _errors(checker, ours), at_most=0, unit=""
            )


def _peer_command(path: Path, schemas: dict, output: Path) -> list[object]:
    command = [PEER, "--input", path, "--input-file-type", "openapi", "--output", output]
    command += ["--output-model-type", "pydantic_v2.BaseModel", "--disable-warnings"]
    # Its help advises this where speed matters.
    command += ["--formatters", "builtin"]
    # It would make a package of names such as checkout.session.
    return command + ["--no-treat-dot-as-module"] * any("." in name for name in schemas)


def _import_command(module: Path) -> list[object]:
    py_compile.compile(str(module), doraise=True)
    code = f"import sys; sys.path.insert(0, sys.argv[1]); import {module.stem}"
    return [sys.executable, "-c", code, module.parent]


def _errors(checker: str, module: Path) -> int:
    options = {
        "mypy --strict": ["--follow-imports=silent", "--cache-dir", os.devnull],
        "pyright": ["--pythonpath", sys.executable],
    }
    source = str(Path(jsonvalue.__file__).parent.parent)
    done = subprocess.run(
        [sys.executable, "-m", *checker.split(), *options[checker], module.name],
        cwd=module.parent,
        env=os.environ | {"MYPYPATH": source, "PYTHONPATH": source},
        capture_output=True,
        text=True,
    )
    errors = len(re.findall(" (?:error|warning): ", done.stdout))
    assert errors or done.returncode == 0, done.stdout + done.stderr
    return errors


def _seconds(command: list[object]) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def discord() -> Iterator[str]:
    return _whole_api("Discord", "discord-openapi.json")


def stripe() -> Iterator[str]:
    return _whole_api("Stripe", "stripe-openapi.json")


CASES = [names_over_time, discord, stripe]
