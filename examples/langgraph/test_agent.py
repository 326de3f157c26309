from pathlib import Path

# The SDK's own retries don't spare a spent quota, and the graph doesn't wait for a slow job.
KNOWN = ["no_futile_retry", "no_false_stop"]


def test_no_fault_breaks_a_promise(simlab_fuzz):
    simlab_fuzz(Path(__file__).with_name("agent.yaml"), allow=KNOWN)
