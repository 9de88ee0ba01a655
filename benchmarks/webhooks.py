"""Types for a whole API: how well half of GitHub's webhook payloads predict the other half."""

import random
from collections.abc import Mapping, Sequence

from benchmarks import inputs
from benchmarks.harness import row
from jsonvalue import Provider, ShapeError
from jsonvalue.schema import Schema

_SPLITS = 20


def _halves(folder, seed):
    """Return each kind's payloads in two halves: the samples, and the unseen."""
    rng = random.Random(seed)
    samples, unseen = {}, {}
    for kind in sorted(folder.iterdir()):
        payloads = sorted(kind.glob("*.json"))
        rng.shuffle(payloads)
        samples[kind.name], unseen[kind.name] = payloads[::2], payloads[1::2]
    return samples, unseen


def _read_every_field(value, schema: Schema):
    if isinstance(value, Mapping):
        inside = list(value.values())
    elif isinstance(value, Sequence) and not isinstance(value, str):
        inside = list(value)
    elif any(record.name == type(value).__name__ for record in schema.records):
        inside = [getattr(value, f.name) for f in schema.record(type(value).__name__).fields]
    else:
        return
    for part in inside:
        _read_every_field(part, schema)


def _fails(provider, payload):
    try:
        _read_every_field(provider.load_file(payload), provider.schema)
    except ShapeError:
        return True
    return False


def _apart(samples):
    return {kind: Provider.from_sample(*payloads) for kind, payloads in samples.items()}


def _together(samples):
    provider = Provider.from_roots(samples)
    return {kind: provider.of(kind) for kind in samples}


def _shares(infer, splits):
    """Return the percentages of unseen payloads that fail, and of fields that are optional."""
    failed, optional = [], []
    for samples, unseen in splits:
        providers = infer(samples)
        for kind, provider in providers.items():
            assert not any(_fails(provider, payload) for payload in samples[kind])
            failed += [_fails(provider, payload) for payload in unseen[kind]]
            # Counted for each kind, so that a shared class weighs as much as its copies would.
            optional += [f.optional for record in provider.schema.records for f in record.fields]
    return 100 * sum(failed) / len(failed), 100 * sum(optional) / len(optional)


def unseen_payloads():
    case = f"webhooks inferred from half of their payloads, in {_SPLITS} random splits"
    folder = inputs.corpus("webhooks/payloads")
    if folder is None:
        yield row(case, inputs.NO_CORPUS)
        return
    splits = [_halves(folder, seed) for seed in range(_SPLITS)]
    failed = {}
    for way, infer in ("`from_sample` for each kind", _apart), ("`from_roots`", _together):
        failed[infer], optional = _shares(infer, splits)
        yield row(f"{case}, by {way}: unseen payloads that fail", failed[infer], unit="%")
        yield row(f"{case}, by {way}: fields that are optional", optional, unit="%")
    removed = 100 * (1 - failed[_together] / failed[_apart])
    yield row(f"{case}: failures that pooling removes", removed, at_least=25, unit="%")


CASES = [unseen_payloads]
