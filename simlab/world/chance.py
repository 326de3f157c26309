"""Random draws addressed by key, purpose and counter, so that no draw depends on another.

The hash is SplitMix64's finaliser on 63 bits. Masking every product keeps compiled code, which
wraps, and interpreted code, which doesn't, on the same bits.
"""

import math
from typing import Final

from mypy_extensions import i64

from simlab.plan.quantity import Quantity

_MASK: Final = 0x7FFF_FFFF_FFFF_FFFF
_STRIDE: Final = 0x4F1B_BCDC_BFA5_3E0B  # 2**63 over the golden ratio
_PURPOSE_BITS: Final = 6

# Purposes. Renumbering one changes every result, and breaks saved replays.
TASK: Final = 0
TRIAL: Final = 1
ATTEMPT: Final = 2
NAMED: Final = 3
TASK_CLASS: Final = 4
DIFFICULTY: Final = 5
TOOL_CALLS: Final = 6
PROMPT_TOKENS: Final = 7
ROUNDING: Final = 8
TOOL_CHOICE: Final = 9
REASONING_TOKENS: Final = 10
OUTPUT_TOKENS: Final = 11
FIRST_TOKEN: Final = 12
TOKEN_SPEED: Final = 13
GUESS: Final = 14
CLUSTERING: Final = 15
TOOL_LATENCY: Final = 16
RESULT_TOKENS: Final = 17
TOOL_COST: Final = 18
CHECK_ERROR: Final = 19
CHECK_LATENCY: Final = 20
CHECK_COST: Final = 21
PARTIAL_CREDIT: Final = 22
PERSON_DELAY: Final = 23
PERSON_COST: Final = 24
APPROVAL: Final = 25
FAULT: Final = 26
BURST_PHASE: Final = 27
OWN_FAULT: Final = 28
IDENTITY: Final = 29
REDO: Final = 30


def _mix(bits: i64) -> i64:
    bits = ((bits ^ (bits >> 30)) * 0x3F58_476D_1CE4_E5B9) & _MASK
    bits = ((bits ^ (bits >> 27)) * 0x14D0_49BB_1331_11EB) & _MASK
    return bits ^ (bits >> 31)


def derive(key: i64, purpose: i64, counter: i64) -> i64:
    """A key of its own for one purpose and counter below 2**56."""
    position = (counter << _PURPOSE_BITS) + purpose + 1
    return _mix((key + ((position * _STRIDE) & _MASK)) & _MASK)


def _unit_interval(bits: i64) -> float:
    return (float(bits >> 11) + 0.5) / 4503599627370496.0


def uniform(key: i64, purpose: i64, counter: i64) -> float:
    """Strictly between 0 and 1."""
    return _unit_interval(derive(key, purpose, counter))


def normal(key: i64, purpose: i64, counter: i64) -> float:
    """Marsaglia's polar method: two 31-bit coordinates from each hash, until one point fits."""
    bits = derive(key, purpose, counter)
    while True:
        x = (float(bits >> 32) + 0.5) / 1073741824.0 - 1.0
        y = (float(bits & 0x7FFF_FFFF) + 0.5) / 1073741824.0 - 1.0
        square = x * x + y * y
        if square < 1.0:
            return x * math.sqrt(-2.0 * math.log(square) / square)
        bits = derive(bits, purpose, 0)


def draw(quantity: Quantity, key: i64, purpose: i64, counter: i64) -> float:
    if quantity.sigma > 0.0:
        return quantity.median * math.exp(quantity.sigma * normal(key, purpose, counter))
    samples = quantity.samples
    if samples is None:
        return quantity.median
    return samples[int(uniform(key, purpose, counter) * len(samples))]


def round_fairly(amount: float, key: i64, purpose: i64) -> int:
    """Round up or down at random, so that the mean stays what it was."""
    whole = int(amount)
    return whole + 1 if uniform(key, purpose, 0) < amount - whole else whole
