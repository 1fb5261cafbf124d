"""One array of words that holds records, with a free list for each size, so that rewriting rows takes no new memory."""

import numpy as np

from milepost.columns.native import LOW_32, Addresses, Longs, copy_bytes, inlined, kernel, prefetch
from milepost.columns.records import length_of

TOP, USED, _LONGEST = range(3)  # in `Heap.state`. After them, for each size, its count of free blocks and their lists.

# The free blocks of a small size take turns among several lists, so each is asked for well before it is needed.
_EXACT_SIZES, _LANES = 32, 8
_STATE_WORDS = 3 + _EXACT_SIZES * (1 + _LANES) + 16 * 25 * 2
AHEAD = 12  # how many rows ahead a kernel asks the memory for what it will need


class Heap:
    """Address 0 means no record. Growing replaces `words`; a reader may go on with the old array."""

    def __init__(self) -> None:
        self.words: Longs = np.zeros(64, np.int64)
        self.state: Longs = np.zeros(_STATE_WORDS, np.int64)
        self.state[TOP] = 1

    @property
    def top(self) -> int:
        """How many words have ever been in use."""
        return int(self.state[TOP])

    @property
    def used_bytes(self) -> int:
        return 8 * int(self.state[USED])

    @property
    def longest(self) -> int:
        """No record has had more words than this."""
        return int(self.state[_LONGEST])

    @property
    def wasteful(self) -> bool:
        """True when most of it is free blocks, after many deletes or when rows have changed size."""
        return bool(self.state[TOP] > 2 * self.state[USED] + (1 << 18))

    def reserve(self, words: int) -> None:
        top = self.top
        needed = top + words + words // 16
        if needed > len(self.words):
            if needed > LOW_32:
                raise MemoryError("one table cannot hold over 32 GiB")
            # The untouched part costs nothing, and large steps make the copy rare.
            larger = np.empty(min(4 * needed, needed + (1 << 28), LOW_32), np.int64)
            larger[:top] = self.words[:top]
            self.words = larger

    def free(self, addresses: Addresses) -> None:
        _free(self.words, self.state, addresses)


@inlined
def _size_class(length: int) -> tuple[int, int, int]:
    """A record's place in the state, its lanes less one, and its block's size: exact, or within a sixteenth."""
    if length <= _EXACT_SIZES:
        return 3 + (length - 1) * (1 + _LANES), _LANES - 1, length
    shift = 1
    while (length - 1) >> shift >= 32:
        shift += 1
    units = ((length - 1) >> shift) + 1
    return 3 + _EXACT_SIZES * (1 + _LANES) + 2 * (16 * shift + units - 33), 0, units << shift


@inlined
def fits(words: Longs, state: Longs, length: int) -> bool:
    return bool(state[TOP] + length + (length >> 4) <= len(words))


@inlined
def store_record(words: Longs, state: Longs, source: Longs, origin: int) -> int:
    length = length_of(source, origin)
    count, lanes, size = _size_class(length)
    if state[count]:
        state[count] -= 1
        head = count + 1 + (state[count] & lanes)
        address: int = state[head]
        state[head] = words[address]
        prefetch(words, state[head])
        prefetch(words, state[head] + length - 1)
    else:
        address = state[TOP]
        state[TOP] += size
        state[_LONGEST] = max(state[_LONGEST], size)
    state[USED] += size
    copy_bytes(words, 8 * address, source, 8 * origin, 8 * length)
    return address


@inlined
def free_record(words: Longs, state: Longs, address: int) -> None:
    count, lanes, size = _size_class(length_of(words, address))
    head = count + 1 + (state[count] & lanes)
    words[address], state[head] = state[head], address
    state[count] += 1
    state[USED] -= size


@kernel
def _free(words: Longs, state: Longs, addresses: Addresses) -> None:
    for index in range(len(addresses)):
        prefetch(words, addresses[min(index + AHEAD, len(addresses) - 1)])
        if addresses[index]:
            free_record(words, state, addresses[index])
