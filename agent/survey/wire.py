"""The survey's packets: whole numbers in LEB128, and then the CRC-32 that every packet has.

Each opens with its kind, the sender's step, and the sender's cell plus 1, or 0 if its platform is failing.

- News (kind 0, or 1 if anyone may answer): how far back the sender's own last entry lies; the first origin that this
  packet speaks of; and for each origin from there on, 2 × how far back the sender's clock for it lies, plus 1 if it
  is a peer that has not been heard in this contact.
- Counts (kind 2 + origin): how far back the span that it covers begins, and the origin's entries in that span. An
  entry is the rise in stamp, 3 × cell + label + 1, and at an even stamp the looks and the hits. A last number on its
  own extends the span past the last entry.

"How far back" is in half-steps before the sender's step.
"""

from typing import Any

from agent.arrays import Array
from agent.jit import inline_kernel, kernel
from agent.packets import CRC_BYTES
from agent.survey.bounds import UNLABELLED
from agent.survey.tally import (
    HITS,
    LABEL_STAMP,
    LOOKS,
    MAX_SPANS,
    Tally,
    commit,
    review,
    take_count,
    take_label,
)
from agent.varints import MAX_VARINT_BYTES, get_varint, put_varint

_NEWS, _PRESSING_NEWS, _COUNTS = range(3)
_KIND, _STEP, _CELL, _HEAD = range(4)  # places among a packet's numbers; the rest starts at `_HEAD`
SLACK_BYTES = 4 * MAX_VARINT_BYTES  # a writer may run this far past its limit before it takes an entry back
READ = 255  # replaces the sender of a packet that has been dealt with
LACKING, ASKED, EARLY = 1, 2, 4


@inline_kernel
def _put_head(tally: Tally, out: Array, kind: int) -> int:
    at = put_varint(out, 0, kind)
    at = put_varint(out, at, tally.state[0].step)
    return put_varint(out, at, tally.peers[tally.rule[0].agent].cell + 1)


@kernel
def write_news(tally: Tally, out: Array, first: int, since_step: int, pressing: bool) -> tuple[int, int]:
    """Writes one packet about the origins from `first` on. Returns its size and the first origin left out."""
    now, limit = 2 * tally.state[0].step, out.size - SLACK_BYTES
    at = _put_head(tally, out, _PRESSING_NEWS if pressing else _NEWS)
    at = put_varint(out, at, now - tally.peers[tally.rule[0].agent].last_stamp)
    at = put_varint(out, at, first)
    for origin in range(first, tally.peers.size):
        peer = tally.peers[origin]
        end = put_varint(out, at, 2 * (now - peer.clock) + (peer.linked and peer.heard_step < since_step))
        if end > limit:
            return at, origin
        at = end
    return at, tally.peers.size


@kernel
def write_counts(tally: Tally, out: Array, origin: int, after: int, slots: Array) -> tuple[int, int, int]:
    """Writes one packet of an origin's entries after a stamp. Returns its size, its last stamp and the slots used.

    `slots` are in order of stamp: 2 × cell for a label, and 2 × cell + 1 for a count. Older ones are passed over.
    The last packet of the stream says that it used -1.
    """
    clock, limit = tally.peers[origin].clock, out.size - SLACK_BYTES
    at = put_varint(out, _put_head(tally, out, _COUNTS + origin), 2 * tally.state[0].step - after)
    for used in range(slots.size):
        cell, is_count = slots[used] >> 1, slots[used] & 1
        entry = tally.entries[origin, cell]
        stamp = entry[LABEL_STAMP + is_count]
        if stamp > after and stamp <= clock:
            end = put_varint(out, at, stamp - after)
            end = put_varint(out, end, 3 * cell + tally.cells[cell].label + 1)
            if is_count:
                end = put_varint(out, put_varint(out, end, entry[LOOKS]), entry[HITS])
            if end > limit:
                return at, after, used
            at, after = end, stamp
    end = put_varint(out, at, clock - after) if after < clock else at
    if end > limit:
        return at, after, slots.size
    return end, clock, -1


@inline_kernel
def _read_numbers(data: bytes, start: int, end: int, numbers: Array) -> int:
    """How many there are, or 0 if they are not well formed."""
    count, at = 0, start
    while at < end:
        numbers[count], at = get_varint(data, at, end)
        if numbers[count] < 0:
            return 0
        count += 1
    return count


@kernel
def _is_sound(tally: Tally, numbers: Array, count: int) -> bool:
    team, size = tally.peers.size, tally.cells.size
    if count <= _HEAD or numbers[_KIND] >= _COUNTS + team:
        return False
    if numbers[_STEP] > tally.rule[0].steps or numbers[_CELL] > size:
        return False
    now = 2 * numbers[_STEP]
    stamp, at = now - numbers[_HEAD], _HEAD + 1
    if stamp < 0:
        return False
    if numbers[_KIND] < _COUNTS:
        for index in range(at + 1, count):
            if numbers[index] >> 1 > now:
                return False
        return bool(count > at + 1 and numbers[at] + count - at - 1 <= team)
    while at < count:
        stamp += numbers[at]
        if stamp > now or not numbers[at]:
            return False
        if at + 1 == count:
            return True
        if numbers[at + 1] >= 3 * size or (stamp & 1 and numbers[at + 1] % 3 - 1 == UNLABELLED):
            return False
        at += 2 if stamp & 1 else 4
        if at > count or not (stamp & 1 or max(1, numbers[at - 1]) <= numbers[at - 2] <= stamp // 2):
            return False
    return True


@kernel
def _cover(tally: Tally, spans: Array, origin: int, after: int, until: int) -> None:
    """Moves an origin's clock over a span. One that lies beyond a gap is kept for when the gap is filled."""
    state, peer = tally.state[0], tally.peers[origin]
    peer.offered = max(peer.offered, until)
    index = 0
    while index < state.spans:
        if spans[index, 0] == origin and spans[index, 1] <= until and after <= spans[index, 2]:
            after, until = min(after, spans[index, 1]), max(until, spans[index, 2])
            state.spans -= 1
            for column in range(3):
                spans[index, column] = spans[state.spans, column]
        else:
            index += 1
    if after <= peer.clock:
        peer.clock = max(peer.clock, until)
    elif state.spans < MAX_SPANS:
        spans[state.spans, 0], spans[state.spans, 1], spans[state.spans, 2] = origin, after, until
        state.spans += 1


@inline_kernel
def _read_news(tally: Tally, spans: Array, sender: int, numbers: Array, count: int) -> None:
    """An origin answers for itself. Others answer for it if it is out of reach, or once the asker presses."""
    now, agent, pressing = 2 * numbers[_STEP], tally.rule[0].agent, numbers[_KIND] == _PRESSING_NEWS
    _cover(tally, spans, sender, now - numbers[_HEAD], now)  # it has nothing after its last entry
    for index in range(_HEAD + 2, count):
        origin, clock = numbers[_HEAD + 1] + index - _HEAD - 2, now - (numbers[index] >> 1)
        peer = tally.peers[origin]
        peer.offered = max(peer.offered, clock)
        if origin == agent:
            answer = clock < peer.last_stamp or numbers[index] & 1 == 1 or (pressing and clock < peer.clock)
        else:
            answer = origin != sender and clock < peer.clock and (pressing or not peer.linked)
        if answer:
            clock = min(clock, peer.clock)
            peer.wanted = clock if peer.wanted < 0 else min(peer.wanted, clock)


@inline_kernel
def _read_counts(tally: Tally, spans: Array, numbers: Array, count: int) -> None:
    origin, after = numbers[_KIND] - _COUNTS, 2 * numbers[_STEP] - numbers[_HEAD]
    if origin == tally.rule[0].agent:
        return
    stamp, at = after, _HEAD + 1
    while at + 1 < count:
        stamp += numbers[at]
        cell, label = divmod(numbers[at + 1], 3)
        commit(tally, cell, label - 1, False)
        if stamp & 1:
            take_label(tally, origin, cell, stamp)
        else:
            take_count(tally, origin, cell, numbers[at + 2], numbers[at + 3], stamp)
        at += 2 if stamp & 1 else 4
    _cover(tally, spans, origin, after, stamp + numbers[at] if at < count else stamp)


@kernel
def read_packets(
    tally: Tally, spans: Array, numbers: Array, data: bytes, sizes: Any, senders: Any, since_step: int
) -> tuple[int, int, int, int]:
    """Takes in packets that passed their checksum and lie end to end in `data`.

    A packet from a step that this agent has yet to take is left unread, so no look depends on a later one.
    Returns the flags LACKING, ASKED and EARLY; how many cells have labels; the sum of the clocks; and how many
    packets were malformed.
    """
    state, agent = tally.state[0], tally.rule[0].agent
    flags = end = malformed = 0
    for index in range(len(sizes)):
        start, end, sender = end, end + sizes[index], senders[index]
        count = _read_numbers(data, start, end - CRC_BYTES, numbers) if end - start <= numbers.size else 0
        if sender == agent or sender >= tally.peers.size or not _is_sound(tally, numbers, count):
            malformed += 1
        elif numbers[_STEP] > state.step:
            flags |= EARLY
            continue
        else:
            peer = tally.peers[sender]
            if numbers[_STEP] > peer.heard_step:
                state.hearings += 1
                peer.heard_step, peer.cell = numbers[_STEP], numbers[_CELL] - 1
                peer.seen = state.hearings if numbers[_CELL] else peer.seen
            if numbers[_KIND] < _COUNTS:
                _read_news(tally, spans, sender, numbers, count)
            else:
                _read_counts(tally, spans, numbers, count)
        senders[index] = READ
    review(tally)
    clocks = 0
    for origin in range(tally.peers.size):
        peer = tally.peers[origin]
        if origin != agent:
            clocks += peer.clock
            flags |= LACKING * (peer.offered > peer.clock or (peer.linked and peer.heard_step < since_step))
        flags |= ASKED * (peer.wanted >= 0)
    return flags, state.labelled, clocks, malformed
