"""How well types that are inferred from half of some real files read the other half."""

import random
from collections import Counter

from benchmarks.inputs import corpus, json_files
from jsonvalue import Provider


def _apart(samples):
    return {kind: Provider.from_sample(*files) for kind, files in samples.items()}


def _together(samples):
    provider = Provider.from_roots(samples)
    return {kind: provider.of(kind) for kind in samples}


def measure(folder, infer, splits):
    """The files of each subfolder are of one kind. Nothing here is timed."""
    kinds = [path.name for path in sorted(corpus(folder).iterdir()) if path.is_dir()] or [""]
    files = {kind: json_files(f"{folder}/{kind}") for kind in kinds}
    failures, optional = [], []
    for seed in range(splits):
        rng, halves = random.Random(seed), {kind: list(each) for kind, each in files.items()}
        for each in halves.values():
            rng.shuffle(each)
        for kind, provider in infer({kind: each[::2] for kind, each in halves.items()}).items():
            for file in halves[kind][1::2]:
                failures.append({found.kind for found in provider.validate(file)} - {"drift"})
            # Counted for each kind, so that a shared class weighs as much as its copies would.
            optional += [f.optional for record in provider.schema.records for f in record.fields]
    causes = Counter(cause for each in failures for cause in each).most_common()
    return {
        "classes": len({r for p in infer(files).values() for r in map(repr, p.schema.records)}),
        "fail": sum(map(bool, failures)) / len(failures),
        "causes": {cause: number / len(failures) for cause, number in causes},
        "optional": sum(optional) / len(optional),
    }


CASES = {
    "webhooks, `from_sample` for each kind": ("webhooks/payloads", _apart, 20),
    "webhooks, `from_roots`": ("webhooks/payloads", _together, 20),
    "FHIR examples": ("fhir/examples", _apart, 5),
    "Terraform plans": ("terraform/plans", _apart, 10),
    "Terraform schemas": ("terraform/schemas", _apart, 4),
}
