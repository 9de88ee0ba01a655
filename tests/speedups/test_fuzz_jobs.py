"""A short, seeded run of the fuzzer's jobs, with the accelerator and without."""

import random

import pytest

from fuzz import jobs, run
from jsonvalue import ACCELERATED

pytestmark = pytest.mark.skipif(not ACCELERATED, reason="there is nothing to compare with")


@pytest.fixture(scope="module")
def plain():
    with jobs.PlainProcess() as process:
        yield process


@pytest.mark.parametrize("job", jobs.JOBS)
def test_a_job_gives_the_same_result_without_the_accelerator(plain, job):
    chance = random.Random(job)
    for size in range(100):
        data = chance.choice(run.CSV_SEEDS) if job == "csv_reading" else chance.randbytes(size // 2)
        plain.check(job, chance.getrandbits(8) & chance.getrandbits(8), data)
