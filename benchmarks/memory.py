"""The memory of the largest process after 2,000 runs and after 200. Each is a revision of its own."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks._figures import show
from benchmarks._setups import cluster_with, fresh_namespace, modes
from tests.support.workflows import suspend, task, workflow


def mib_after(numbers, setup, namespace):
    def run(number):
        source = workflow(
            suspend("main", f"{number + 1}us") if number % 10 else task("main", stdout=str(number))
        )
        assert setup.server.submit(source, namespace).get(wait="60s")["phase"] == "Succeeded"

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, numbers))
    return setup.largest_mib()


def main():
    cluster = cluster_with("simulated")
    for name, mode in modes().items():
        with fresh_namespace(cluster) as namespace, mode() as setup:
            early, late = (
                mib_after(range(200), setup, namespace),
                mib_after(range(200, 2000), setup, namespace),
            )
        show(f"{name}: after 2,000 runs", [late], "MiB", at_most=300 if name == "embedded" else None)
        show(f"{name}: after 2,000 runs / after 200", [late / early], at_most=1.2)


if __name__ == "__main__":
    main()
