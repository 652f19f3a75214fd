"""Reads an archive with OTF2's own reader, and fails unless its calls nest and its messages match.

It prints the calls and the seconds of each region, and then what else it found.
"""

import sys
from collections import Counter, defaultdict
from typing import Any

import otf2


def main(anchor: str) -> None:
    stacks: dict[Any, list[tuple[str, int]]] = defaultdict(list)
    calls: Counter[str] = Counter()
    ticks: Counter[str] = Counter()
    others: Counter[str] = Counter()
    sends: dict[Any, list[tuple[int, int]]] = defaultdict(list)
    receives: dict[Any, list[tuple[int, int, int]]] = defaultdict(list)
    posted: dict[Any, int] = {}
    with otf2.reader.open(anchor) as trace:
        everyone = [g for g in trace.definitions.groups if g.group_type == otf2.GroupType.COMM_LOCATIONS]
        everyone = [group for group in everyone if group.paradigm == otf2.Paradigm.MPI]
        ranks = {place.group: rank for group in everyone for rank, place in enumerate(group.members)}
        for number, (place, event) in enumerate(trace.events):
            kind, stack = type(event).__name__, stacks[place]
            if kind == "Enter":
                stack.append((event.region.name, event.time))
                calls[event.region.name] += 1
            elif kind == "Leave":
                name, start = stack.pop()
                assert name == event.region.name and start <= event.time, event
                ticks[name] += event.time - start
            elif kind == "ParameterUnsignedInt":
                calls[stack[-1][0]] += event.value - 1
            else:
                if kind == "ThreadFork":
                    kind += f" of {event.number_of_requested_threads}"
                elif kind.startswith("ThreadTeam"):
                    assert place in event.thread_team.group.members, event
                    kind += f" of {len(event.thread_team.group.members)}"
                others[f"{kind} in {stack[-1][0] if stack else 'nothing'}"] += 1
            if kind == "MpiIrecvRequest":
                posted[place.group, event.request_id] = number
            elif kind in ("MpiSend", "MpiIsend"):
                channel = ranks[place.group], event.receiver, event.communicator, event.msg_tag
                sends[channel].append((event.time, event.msg_length))
            elif kind in ("MpiRecv", "MpiIrecv"):
                order = posted.pop((place.group, event.request_id)) if kind == "MpiIrecv" else number
                channel = event.sender, ranks[place.group], event.communicator, event.msg_tag
                receives[channel].append((order, event.time, event.msg_length))
    assert not any(stacks.values()), stacks
    for channel in sends.keys() | receives.keys():
        for (sent, size), (_, arrived, same) in zip(sends[channel], sorted(receives[channel]), strict=True):
            assert sent <= arrived and size == same, (channel, sent, arrived, size, same)
    for name in sorted(calls):
        print(f"{name},{calls[name]},{ticks[name] / 1e9:.6f}")
    for name in sorted(others):
        print(f"{name}: {others[name]}")
    print(sum(map(len, sends.values())), "messages, each matched")


main(sys.argv[1])
