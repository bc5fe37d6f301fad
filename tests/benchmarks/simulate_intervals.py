"""Coverage of the intervals and error rate of the ties: `python -m tests.benchmarks.simulate_intervals`."""

from tabulate import tabulate

from tests.scoring.simulation import World, coverage, declared_different

RUNS = 1000
WORLDS = [
    World(patients=400, prevalence=0.2, seed_sd=0.0),
    World(patients=400, prevalence=0.2, seed_sd=0.1),
    World(patients=400, prevalence=0.2, seed_sd=0.3, model_noise=0.0),
    World(patients=150, prevalence=0.2, seed_sd=0.05),
    World(patients=1300, prevalence=0.05, seed_sd=0.1, model_noise=0.0),
]

if __name__ == "__main__":
    rows = [
        {
            "Patients": world.patients,
            "Prevalence": f"{world.prevalence:.0%}",
            "Seed SD": world.seed_sd,
            **{name: f"{share:.1%}" for name, share in coverage(world, RUNS).items()},
            "Equal models parted": f"{declared_different(world, RUNS):.1%}",
            "Weaker model found": f"{declared_different(world, RUNS // 5, handicap=0.5):.1%}",
        }
        for world in WORLDS
    ]
    print(tabulate(rows, "keys", "pipe"))
