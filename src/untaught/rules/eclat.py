"""The compiled search for frequent sets: Eclat on bit sets, within the baskets of one first item.

Items are numbered from the rarest up, and a set is found under its rarest item. Narrowing to that
item's baskets first keeps the bit sets short however sparse the data is. An item that occurs in
every basket of a set is a perfect extension: it is noted, not searched (Borgelt, 2012).
"""

import numpy as np

from untaught.core.arrays import Array
from untaught.kernels.jit import inner, kernel
from untaught.kernels.simd import count_bits

ALL, CLOSED, MAXIMAL = range(3)


@kernel
def by_item(
    starts: Array, members: Array, ranks: Array, count: int
) -> tuple[Array, Array, Array, Array]:
    """The baskets in `ranks` for items, less those ranked -1; and the baskets that hold each."""
    new_starts, kept = np.zeros(len(starts), np.int64), np.empty(len(members), np.uint32)
    holder_starts = np.zeros(count + 2, np.int64)
    size = 0
    for basket in range(len(starts) - 1):
        for at in range(starts[basket], starts[basket + 1]):
            rank = ranks[members[at]]
            if rank >= 0:
                kept[size] = rank
                holder_starts[rank + 2] += 1
                size += 1
        new_starts[basket + 1] = size
    for rank in range(count):
        holder_starts[rank + 2] += holder_starts[rank + 1]
    holders = np.empty(size, np.uint32)
    for basket in range(len(starts) - 1):
        for at in range(new_starts[basket], new_starts[basket + 1]):
            holders[holder_starts[kept[at] + 1]] = basket
            holder_starts[kept[at] + 1] += 1
    return new_starts, kept, holder_starts, holders


@kernel
def search(
    starts: Array,
    members: Array,
    holder_starts: Array,
    holders: Array,
    first: int,
    stop: int,
    least: int,
    longest: int,
    kind: int,
    budget: float,
) -> tuple[Array, float]:
    """Search under each item from `first` to `stop`, until more than `budget` is spent.

    Returns records of (count, size, extensions, then the items and the perfect extensions), and the
    amount spent: the items in all the sets that the records stand for, or the sets visited.
    """
    items = len(holder_starts) - 2
    tally, path, perfect = (
        np.empty(items, np.int64),
        np.empty(items, np.int32),
        np.empty(items, np.int32),
    )
    records, used, spent = np.empty(1024, np.int32), 0, 0.0
    # Each depth's candidates lie in `names`, `counts` and `bits`, from `begins[depth]` to the next.
    begins, cursors = np.empty(items + 2, np.int64), np.empty(items + 2, np.int64)
    extensions = np.empty(items + 2, np.int64)
    for root in range(first, stop):
        baskets = holders[holder_starts[root] : holder_starts[root + 1]]
        words = (len(baskets) + 63) // 64
        lowest = root + 1 if kind == ALL else 0
        tally[:] = 0
        for basket in baskets:
            for at in range(starts[basket], starts[basket + 1]):
                tally[members[at]] += 1
        names, counts = np.empty(items, np.int64), np.empty(items, np.int64)
        top = cursors[0] = extensions[0] = begins[0] = 0
        covered = False
        for item in range(items):
            count, tally[item] = tally[item], -1
            if item >= lowest and item != root and count >= least:
                if count == len(baskets):
                    covered |= item < root
                    perfect[extensions[0]] = item
                    extensions[0] += 1
                else:
                    names[top], counts[top], tally[item] = item, count, top
                    top += 1
                    cursors[0] += item < root
        if covered:
            continue
        bits = np.zeros(2 * top * words if longest > 2 or kind != ALL else 0, np.int64)
        for b in range(len(baskets) if len(bits) else 0):
            for at in range(starts[baskets[b]], starts[baskets[b] + 1]):
                slot = tally[members[at]]
                if slot >= 0:
                    bits[slot * words + (b >> 6)] |= 1 << (b & 63)

        depth, path[0], count, begins[1] = 0, root, len(baskets), top
        while depth >= 0:
            if count:
                size, extra = depth + 1, extensions[depth]
                spent += _items_in_sets(size, extra, longest) if kind == ALL else size + extra
                if spent > budget:
                    return records[:used], spent
                closed = kind == CLOSED or begins[depth] == begins[depth + 1]
                if kind == ALL or (closed and size + extra <= longest):
                    if used + size + extra + 3 > len(records):
                        records = np.concatenate((records, np.empty(used + items + 3, np.int32)))
                    used = _record(records, used, count, path, size, perfect, extra)
                count = 0
            chosen, end = cursors[depth], begins[depth + 1]
            if chosen == end or depth + 1 + (kind != ALL) * extensions[depth] >= longest:
                depth -= 1
                continue
            cursors[depth] += 1

            # Add the chosen item, and find the candidates that stay frequent beside it.
            needed = 2 * end - begins[depth]
            if needed > len(names):
                names, counts = np.concatenate((names, names)), np.concatenate((counts, counts))
            if len(bits) and needed * words > len(bits):
                bits = np.concatenate((bits, bits))
            count, top, extra, skipped = counts[chosen], end, extensions[depth], 0
            last = kind == ALL and depth + 2 >= longest
            for other in range(chosen + 1 if kind == ALL else begins[depth], 0 if last else end):
                shared = 0 if other == chosen else _intersect(bits, chosen, other, top, words)
                if shared == count:
                    if other < chosen:
                        count = 0  # an earlier item is in all these baskets, so none is closed
                        break
                    perfect[extra] = names[other]
                    extra += 1
                elif shared >= least:
                    names[top], counts[top] = names[other], shared
                    top += 1
                    skipped += other < chosen
            if count:
                depth += 1
                path[depth], extensions[depth] = names[chosen], extra
                cursors[depth], begins[depth + 1] = end + skipped, top
    return records[:used], spent


@inner
def _intersect(bits: Array, a: int, b: int, into: int, words: int) -> int:
    first, second, both = bits[a * words :], bits[b * words :], bits[into * words :]
    count = 0
    for word in range(words):
        both[word] = first[word] & second[word]
        count += count_bits(both[word])
    return count


@inner
def _items_in_sets(size: int, extensions: int, longest: int) -> float:
    total, ways = 0.0, 1.0
    for taken in range(min(extensions, longest - size) + 1):
        total += ways * (size + taken + 4)  # a set's count and offsets weigh about four items
        ways *= (extensions - taken) / (taken + 1)
    return total


@inner
def _record(
    records: Array, used: int, count: int, path: Array, size: int, perfect: Array, extra: int
) -> int:
    records[used], records[used + 1], records[used + 2] = count, size, extra
    for at in range(size):
        records[used + 3 + at] = path[at]
    for at in range(extra):
        records[used + 3 + size + at] = perfect[at]
    return used + 3 + size + extra


@kernel
def count_sets(records: Array, expand: bool, longest: int, totals: Array) -> None:
    """Add to `totals[length]` the sets that the records stand for."""
    at = 0
    while at < len(records):
        size, extra, ways = records[at + 1], records[at + 2], 1
        for taken in range(min(extra, longest - size) + 1 if expand else 0):
            totals[size + taken] += ways
            ways = ways * (extra - taken) // (taken + 1)
        if not expand:
            totals[size + extra] += 1
        at += 3 + size + extra


@kernel
def write_sets(
    records: Array,
    expand: bool,
    longest: int,
    names: Array,
    item_places: Array,
    count_places: Array,
    items: Array,
    counts: Array,
) -> None:
    """Write each set of length n at `item_places[n]`, and its count at `count_places[n]`."""
    current, picks = np.empty(len(item_places), np.int32), np.empty(len(item_places), np.int64)
    at = 0
    while at < len(records):
        count, size, extra = records[at], records[at + 1], records[at + 2]
        perfect = at + 3 + size
        length = base = size if expand else size + extra
        for j in range(length):
            current[j] = names[records[at + 3 + j]]
        at, following = perfect + extra, 0 if expand else extra
        # Walk through every subset of the perfect extensions.
        while True:
            out = items[item_places[length] :]
            for j in range(length):
                out[j] = current[j]
            counts[count_places[length]] = count
            item_places[length] += length
            count_places[length] += 1
            while (following == extra or length >= longest) and length > base:
                length -= 1
                following = picks[length] + 1
            if following == extra or length >= longest:
                break
            current[length], picks[length] = names[records[perfect + following]], following
            length += 1
            following += 1
