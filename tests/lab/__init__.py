"""A closed site with real hosts and real Kubernetes, on one machine."""
