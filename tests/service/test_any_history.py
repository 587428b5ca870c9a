"""Whatever happens to a service, what it publishes is what its stored drops reduce to."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.rig import GRAVITY, START, frame

SIZE = 25
SETTINGS = [
    {},
    {"reply": True},
    {"reply": True, "station": "A", "latitude": 45, "longitude": 10, "tide": True},
    {"station": "A", "latitude": 45, "longitude": 10, "method": "sigma-clip"},
]
EVENTS = st.one_of(
    st.tuples(st.just("drops"), st.integers(1, 70), st.booleans()),
    st.tuples(st.just("start"), st.none() | st.sampled_from(SETTINGS), st.booleans()),
    st.tuples(st.sampled_from(["resend", "remeasure", "skip"]), st.integers(1, 3), st.none()),
    st.tuples(st.sampled_from(["silence", "full", "room", "ready"]), st.none(), st.none()),
)


@settings(max_examples=20)
@given(st.sampled_from(SETTINGS), st.lists(EVENTS, min_size=8, max_size=20))
def test_groups_come_once_and_as_replay_reduces_them(
    new_inside, tmp_path_factory, assert_replay_gives, query, options, events
):
    service = new_inside(tmp_path_factory.mktemp("any") / "store").start(**options)
    rng, lines, written = np.random.default_rng(len(events)), [], 0

    def measure(place, late=0):
        value = GRAVITY + rng.normal(0, 10) + 500 * (rng.random() < 0.1)
        return frame(place // SIZE + 1, place % SIZE + 1, SIZE, START + 10 * place + late, value)

    def make_room():
        service.limit_pages(10**6)
        if service.journal.failure:
            service.recover()

    for event, what, how in [("drops", 30, True), *events, ("room", None, None)]:
        sent = []
        if event == "drops":
            lines += (sent := [measure(len(lines) + more) for more in range(what)])
        elif event == "resend":
            sent = [lines[-what]]
        elif event == "remeasure":
            sent = [measure(len(lines) - what, late=10 * what - 5)]
        elif event == "skip":
            lines += [measure(len(lines) + more) for more in range(what)]
        elif event == "start":
            make_room()
            service.start(how, **(options := options if what is None else what))
        elif event == "silence":
            service.recorder.close_group()
        elif event == "full":
            service.limit_pages(1)
        elif event == "room":
            make_room()
        elif not service.recorder.reducer:
            service.catch_up()
        if sent:
            service.write(sent, together=bool(how))
            written += len(sent)
    service.start(**options).recorder.close_group()
    service.stop()

    assert query(service.path, "SELECT count(*) FROM drops WHERE length(line)") == [(written,)]
    assert [group["seq"] for group in service.groups] == [*range(1, len(service.groups) + 1)]
    used = query(service.path, "SELECT count(*) FROM drops WHERE kind = 0")[0][0]
    assert sum(group["n"] for group in service.groups) == used
    assert_replay_gives(service.path, service.groups, k=10)
