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
BRANCH: Final = 31
CHILD: Final = 32
NOTICE: Final = 33
DELIBERATION: Final = 34
DICE: Final = 35
ROUTER: Final = 36
ROUTER_COST: Final = 37
ROUTER_LATENCY: Final = 38
ESCAPE_COST: Final = 39
ARRIVAL: Final = 40
SIZE: Final = 41


def _mix(bits: i64) -> i64:
    bits = ((bits ^ (bits >> 30)) * 0x3F58_476D_1CE4_E5B9) & _MASK
    bits = ((bits ^ (bits >> 27)) * 0x14D0_49BB_1331_11EB) & _MASK
    return bits ^ (bits >> 31)


def derive(key: i64, purpose: i64, counter: i64) -> i64:
    """A key of its own for one purpose and counter below 2**56."""
    position = (counter << _PURPOSE_BITS) + purpose + 1
    return _mix((key + ((position * _STRIDE) & _MASK)) & _MASK)


def uniform(key: i64, purpose: i64, counter: i64) -> float:
    """Strictly between 0 and 1."""
    return (float(derive(key, purpose, counter) >> 11) + 0.5) / 4503599627370496.0


def normal(key: i64, purpose: i64, counter: i64) -> float:
    return normal_quantile(uniform(key, purpose, counter))


def normal_quantile(share: float) -> float:
    """Acklam's rational approximation, good to nine digits. `NormalDist` is ten times slower."""
    if 0.02425 < share < 0.97575:
        q = share - 0.5
        r = q * q
        top = (-39.69683028665376 * r + 220.9460984245205) * r - 275.9285104469687
        top = ((top * r + 138.3577518672690) * r - 30.66479806614716) * r + 2.506628277459239
        bottom = (-54.47609879822406 * r + 161.5858368580409) * r - 155.6989798598866
        bottom = ((bottom * r + 66.80131188771972) * r - 13.28068155288572) * r + 1.0
        return top * q / bottom
    q = math.sqrt(-2.0 * math.log(min(share, 1.0 - share)))
    top = (-0.007784894002430293 * q - 0.3223964580411365) * q - 2.400758277161838
    top = ((top * q - 2.549732539343734) * q + 4.374664141464968) * q + 2.938163982698783
    bottom = (0.007784695709041462 * q + 0.3224671290700398) * q + 2.445134137142996
    bottom = (bottom * q + 3.754408661907416) * q + 1.0
    return top / bottom if share < 0.5 else -top / bottom


def draw(quantity: Quantity, key: i64, purpose: i64, counter: i64) -> float:
    """Small enough to be inlined, since most quantities are constants."""
    return quantity.median if quantity.is_constant else _vary(quantity, key, purpose, counter)


def _vary(quantity: Quantity, key: i64, purpose: i64, counter: i64) -> float:
    if quantity.sigma > 0.0:
        return quantity.median * math.exp(quantity.sigma * normal(key, purpose, counter))
    samples = quantity.samples
    if samples is None:
        return -quantity.median * math.log(uniform(key, purpose, counter))
    return samples[int(uniform(key, purpose, counter) * float(len(samples)))]


def pick(cumulative_shares: list[float], position: float) -> int:
    index = 0
    while index < len(cumulative_shares) - 1 and position >= cumulative_shares[index]:
        index += 1
    return index


def round_fairly(amount: float, key: i64, purpose: i64) -> int:
    """Round up or down at random, so that the mean stays what it was."""
    whole = int(amount)
    return whole + 1 if uniform(key, purpose, 0) < amount - whole else whole
