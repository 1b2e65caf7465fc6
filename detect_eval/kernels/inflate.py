"""Unpacks a deflate stream (RFC 1951). zlib copies a long repeat byte by byte, and an image of ids is little else."""

from typing import NamedTuple

from detect_eval.arrays import Bytes, Ints
from detect_eval.kernels.bits import WORD, as_int, lowest_bit, put_word, word_at

SLACK = 40 * WORD  # bytes beyond the end of the input and of the output, which may be read and written
BROKEN = -1

_STORED, _FIXED, _DYNAMIC = range(3)  # kinds of block
_LITERALS, _DISTANCES, _LENGTHS = range(3)  # alphabets; the last is that in which the other two are described
_MOST_LITERALS, _MOST_DISTANCES, _LENGTH_SYMBOLS = 288, 32, 19
_LONGEST, _QUICK_BITS, _SURE_BITS = 15, 10, 56

# A code has a table by the next bits of the stream, how many words it has of each length, and their entries in order.
_COUNTS = 1 << _QUICK_BITS
_STARTS = _COUNTS + _LONGEST + 1
_SORTED = _STARTS + _LONGEST + 1
CODE_SIZE, LENGTHS_SIZE = _SORTED + _MOST_LITERALS, _MOST_LITERALS + _MOST_DISTANCES

# An entry has a byte each for all the bits that it takes, for those of its word, and for these flags; then its value.
_IS_REPEAT, _IS_END, _IS_UNUSED = 1 << 16, 2 << 16, 4 << 16
_VALUE = 24
# By four bits for each short distance, how many bytes its whole repeats take of a word.
_STEPS = sum(WORD - WORD % distance << 4 * distance for distance in range(1, WORD))


class Codes(NamedTuple):
    """Room to work in."""

    literals: Ints
    distances: Ints
    lengths: Ints


def _bits_at(data: Bytes, bit: int) -> int:
    """At least ``_SURE_BITS`` are right, which is enough for a repeat's length and its distance."""
    return word_at(data, bit >> 3) >> (bit & 7)


def _entry(alphabet: int, symbol: int, length: int) -> int:
    value, extra, flags = symbol, 0, 0
    if alphabet == _DISTANCES:
        extra = max((symbol >> 1) - 1, 0)
        value, flags = 1 + (symbol if symbol < 2 else (2 + (symbol & 1)) << extra), _IS_UNUSED * (symbol > 29)
    elif symbol == 256:
        flags = _IS_END
    elif symbol >= 285:
        value, flags = 258, _IS_REPEAT if symbol == 285 else _IS_UNUSED
    elif symbol > 256:
        step = symbol - 257
        extra = max((step >> 2) - 1, 0)
        value, flags = 3 + (step if step < 4 else (4 + (step & 3)) << extra), _IS_REPEAT
    return value << _VALUE | flags | length << 8 | length + extra


def _build(alphabet: int, lengths: Ints, code: Ints) -> bool:
    """Whether the lengths are those of a code. As in zlib, only one with a single word or none may be incomplete."""
    for place in range(_SORTED):
        code[place] = 0
    for length in lengths:
        code[_COUNTS + length] += 1
    unused, words = 1, 0
    for length in range(1, _LONGEST + 1):
        count = as_int(code[_COUNTS + length])
        code[_STARTS + length], unused, words = words, 2 * unused - count, words + count
        if unused < 0:
            return False
    if unused and (alphabet == _LENGTHS or words != code[_COUNTS + 1]):
        return False
    for symbol in range(len(lengths)):
        length = as_int(lengths[symbol])
        if length:
            code[_SORTED + code[_STARTS + length]] = _entry(alphabet, symbol, length)
            code[_STARTS + length] += 1
    word = 0  # with its bits reversed, as the stream has them
    for place in range(_SORTED, _SORTED + words):
        length = as_int(code[place]) >> 8 & 0xFF
        if length > _QUICK_BITS:
            break
        for following in range(1 << _QUICK_BITS - length):
            code[word | following << length] = code[place]
        carry = 1 << length - 1
        while word & carry:
            word, carry = word ^ carry, carry >> 1
        word |= carry
    return True


def _decoded(code: Ints, bits: int) -> int:
    entry = as_int(code[bits & _COUNTS - 1])
    if entry:
        return entry
    rank, place = 0, _SORTED  # among the words of this length, and where those start
    for length in range(1, _LONGEST + 1):
        rank, count = 2 * rank + (bits >> length - 1 & 1), as_int(code[_COUNTS + length])
        if rank < count:
            return as_int(code[place + rank])
        rank, place = rank - count, place + count
    return _IS_UNUSED


def _value(entry: int, bits: int) -> int:
    return (entry >> _VALUE) + ((bits & (1 << (entry & 63)) - 1) >> (entry >> 8 & 63))


def _read_lengths(data: Bytes, bit: int, end: int, count: int, codes: Codes) -> int:
    """Of a dynamic block's words. Like the others here, it returns the next bit."""
    listed, lengths = 4 + (_bits_at(data, bit) & 15), codes.lengths
    bit += 4
    for place in range(_LENGTH_SYMBOLS):
        # 16, 17, 18, 0, and then from 8 outwards.
        symbol = (16 + place) % 19 if place < 4 else 8 - (place - 3) // 2 if place & 1 else 6 + place // 2
        lengths[symbol] = _bits_at(data, bit + 3 * place) & 7 if place < listed else 0
    if not _build(_LENGTHS, lengths[:_LENGTH_SYMBOLS], codes.literals):
        return BROKEN
    bit, done = bit + 3 * listed, 0
    while done < count:
        bits = _bits_at(data, bit)
        entry = _decoded(codes.literals, bits)
        length, times, extra = entry >> _VALUE, 1, 0
        if length > 15:
            if length == 16 and not done:
                return BROKEN
            extra = 7 if length == 18 else length - 14
            times = (11 if length == 18 else 3) + (bits >> (entry & 63) & (1 << extra) - 1)
            length = as_int(lengths[done - 1]) if length == 16 else 0
        bit += (entry & 63) + extra
        if bit > end or done + times > count:
            return BROKEN
        for place in range(done, done + times):
            lengths[place] = length
        done += times
    return bit


def _read_codes(data: Bytes, bit: int, end: int, kind: int, codes: Codes) -> int:
    literals, distances, lengths = _MOST_LITERALS, _MOST_DISTANCES, codes.lengths
    if kind == _FIXED:
        for symbol in range(LENGTHS_SIZE):
            lengths[symbol] = 5 if symbol >= literals else 9 if 144 <= symbol < 256 else 7 if 256 <= symbol < 280 else 8
    else:
        literals, distances = 257 + (_bits_at(data, bit) & 31), 1 + (_bits_at(data, bit + 5) & 31)
        if kind != _DYNAMIC or literals > 286 or distances > 30:
            return BROKEN
        bit = _read_lengths(data, bit + 10, end, literals + distances, codes)
    if bit == BROKEN or not _build(_LITERALS, lengths[:literals], codes.literals):
        return BROKEN
    return bit if _build(_DISTANCES, lengths[literals : literals + distances], codes.distances) else BROKEN


def _repeat(out: Bytes, place: int, length: int, distance: int) -> None:
    """All from ``place`` on is 0. Whole words are written, and what they leave beyond the end is cleared again."""
    stop = place + length
    if distance >= WORD:
        while place < stop:
            for word in range(4):
                put_word(out, place + word * WORD, word_at(out, place + word * WORD - distance))
            place += 4 * WORD
    else:
        pattern = word_at(out, place - distance)
        for doubling in range(3):
            half = min(4 * distance << doubling, 32)  # as no shift may be by 64 bits
            pattern |= pattern << half << half
        step = _STEPS >> 4 * distance & 15
        while place < stop:
            put_word(out, place, pattern)
            place += step
    for word in range(4):
        put_word(out, stop + word * WORD, 0)


def _unpack_block(data: Bytes, bit: int, end: int, codes: Codes, out: Bytes, place: int, size: int) -> tuple[int, int]:
    literals, distances, _ = codes
    while bit <= end and place <= size:
        start, bits = bit, _bits_at(data, bit)
        entry = _decoded(literals, bits)
        bit += entry & 63
        if entry & _IS_REPEAT:
            length, rest = _value(entry, bits), bits >> (entry & 63)
            entry = _decoded(distances, rest)
            distance, bit = _value(entry, rest), bit + (entry & 63)
            if entry & _IS_UNUSED or distance > place:
                break
            if distance < WORD and word_at(out, place - distance) == 0:
                # Zeros are there already. The same bits often follow, and stand for as many more.
                taken = bit - start
                alike = min(lowest_bit(bits ^ bits >> taken), _SURE_BITS - taken)
                while alike >= taken:
                    alike, bit, place = alike - taken, bit + taken, place + length
            else:
                _repeat(out, place, length, distance)
            place += length
        elif entry & (_IS_END | _IS_UNUSED):
            return (bit if entry & _IS_END else BROKEN), place
        else:
            put_word(out, place, entry >> _VALUE)
            place += 1
    return BROKEN, place


def _copy_block(data: Bytes, bit: int, end: int, out: Bytes, place: int, size: int) -> tuple[int, int]:
    start = (bit + 7 >> 3) + 4
    head = word_at(data, start - 4)
    length = head & 0xFFFF
    if length != ~head >> 16 & 0xFFFF or 8 * (start + length) > end or place + length > size:
        return BROKEN, place
    for word in range((length + WORD - 1) // WORD):
        put_word(out, place + word * WORD, word_at(data, start + word * WORD))
    put_word(out, place + length, 0)
    return 8 * (start + length), place + length


def inflate(data: Bytes, start: int, stop: int, codes: Codes, out: Bytes, size: int) -> bool:
    """Whether these bytes hold a sound stream of exactly that size. ``out`` must be all 0, and stays so beyond it."""
    bit, end, place, is_last = 8 * start, 8 * stop, 0, False
    while not is_last:
        head = _bits_at(data, bit)
        is_last, kind = head & 1 == 1, head >> 1 & 3
        if kind == _STORED:
            bit, place = _copy_block(data, bit + 3, end, out, place, size)
        else:
            bit = _read_codes(data, bit + 3, end, kind, codes)
            if bit != BROKEN:
                bit, place = _unpack_block(data, bit, end, codes, out, place, size)
        if bit == BROKEN or bit > end:
            return False
    return place == size
