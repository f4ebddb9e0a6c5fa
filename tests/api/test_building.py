"""`site` on new and on built clusters."""

from .stage import playbooks as play


def test_a_second_run_changes_nothing(site):
    run = play.site(site).succeeded(r"gpu-1 yes v1.34.3 580.126.20 2/2 rdma/rdma_ib: 100 \(1 HCA\) read only")
    assert run.changes == 0


def test_again(site):
    play.upgrade(site, nvidia_driver_version="595.91.07").succeeded()
