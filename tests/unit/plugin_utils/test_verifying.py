import ast
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils.verifying import pairing, programs

TABLE = " #bytes     #iterations    BW peak[{0}/sec]    BW average[{0}/sec]   MsgRate[Mpps]\n{1}"


def play(count, slow):
    tournament = pairing.Tournament({str(number): 2 for number in range(count)})
    while pairs := tournament.next_round():
        hosts = [host for pair in pairs for host in pair[:2]]
        assert len(set(hosts)) == len(hosts)
        for one, other, rails in pairs:
            for rail in rails:
                tournament.record(one, other, rail, fast=not {(one, rail), (other, rail)} & slow)
    return tournament


@given(st.integers(3, 60), st.data())
def test_one_slow_rail_is_pinned_on_its_node(count, data):
    slow = (str(data.draw(st.integers(0, count - 1))), data.draw(st.integers(0, 1)))
    tournament = play(count, {slow})
    assert [end for end in tournament.slow_with if tournament.is_at_fault(end)] == [slow]
    assert not any(map(tournament.open_rails, tournament.rails))


@pytest.mark.parametrize("count", [16, 1024])
def test_the_rounds_do_not_grow_with_the_fleet(count):
    slow = {(str(number), number % 2) for number in range(0, count, 7)}
    tournament = play(count, slow)
    assert ({end for end in tournament.slow_with if tournament.is_at_fault(end)}, tournament.rounds) == (slow, 3)


def test_with_two_nodes_neither_end_is_blamed_alone():
    tournament = play(2, {("0", 0)})
    assert [tournament.is_at_fault(end) for end in tournament.slow_with] == [False, False]


@given(st.floats(0, 9999), st.sampled_from(["", "Conflicting CPU frequency values detected: 800.0 != 3000.0\n"]))
def test_the_average_is_read_in_any_unit(speed, noise):
    row = f"{noise} 65536      5000             1.00               {speed:.2f} \t\t   0.7\n"
    assert programs.bandwidth(TABLE.format("Gb", row)) == pytest.approx(speed, abs=0.01)
    assert programs.bandwidth(TABLE.format("MiB", row)) == pytest.approx(speed * 0.0083886, abs=0.01)


@given(st.text())
def test_other_output_has_no_bandwidth(text):
    assert programs.bandwidth(text) is programs.bus_bandwidth(text) is None


def test_sockets_count_only_if_data_goes_over_them():
    assert not programs.uses_sockets("NET/Socket : Using [0]eth0\nUsing network IBext")
    assert programs.uses_sockets("Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0")


def test_a_devices_name_stays_one_word():
    script = programs.bandwidth_client({0: "a; echo b"}, "$x").replace("timeout 60 ib_write_bw", "printf '%s\\n'")
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.splitlines()
    assert {"--ib-dev=a; echo b", "$x"} <= set(words)
    assert ast.parse(programs.ALL_REDUCE).body
