"""Tests on a real API server, etcd, scheduler and controller manager. They play the hosts and the pods."""
