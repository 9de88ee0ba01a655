"""Inference on real APIs: how many classes it makes, how fast, and how well they read new data."""

import random
from collections import Counter

import genson
import orjson

from benchmarks import inputs
from benchmarks.harness import row, time_over
from jsonvalue import Provider

_SPLITS = 10


def _genson(files):
    builder = genson.SchemaBuilder()
    for file in files:
        builder.add_object(orjson.loads(file.read_bytes()))
    return builder.to_schema()


def whole_folders():
    for name, most_classes, most_time in (
        ("terraform/schemas", 299, 0.5),
        ("fhir/examples", None, None),
    ):
        if (folder := inputs.corpus(name)) is None:
            yield row(name, inputs.NO_CORPUS)
            continue
        files = sorted(folder.iterdir())
        classes = len(Provider.from_sample(*files).schema.records)
        yield row(f"{name}, with no hints: classes", classes, at_most=most_classes, unit="")
        ratio = time_over(lambda f=files: Provider.from_sample(*f), lambda f=files: _genson(f), 4)
        yield row(f"{name}: time to infer, over genson's", ratio, at_most=most_time)


def _causes(provider, file):
    """Return why reading every field of a file would fail, if it would."""
    return {
        "a required key is absent" if found.kind == "missing" else f"a {found.kind} mismatch"
        for found in provider.validate(file)
        if found.kind != "drift"
    }


def unseen_halves():
    for name in ("fhir/examples", "terraform/plans"):
        case = f"{name} inferred from half of its files, in {_SPLITS} random splits"
        if (folder := inputs.corpus(name)) is None:
            yield row(case, inputs.NO_CORPUS)
            continue
        failures, optional = [], []
        for seed in range(_SPLITS):
            files = sorted(folder.iterdir())
            random.Random(seed).shuffle(files)
            provider = Provider.from_sample(*files[::2])
            failures += [_causes(provider, file) for file in files[1::2]]
            optional += [f.optional for record in provider.schema.records for f in record.fields]
        shares = Counter({"unseen files that fail": sum(map(bool, failures))})
        shares.update(f"files where {cause}" for causes in failures for cause in causes)
        for what, count in shares.most_common():
            yield row(f"{case}: {what}", 100 * count / len(failures), unit="%")
        yield row(
            f"{case}: fields that are optional", 100 * sum(optional) / len(optional), unit="%"
        )


CASES = [whole_folders, unseen_halves]
