from hypothesis import HealthCheck, settings

# Seeded, and with no deadline: the first example of a test may compile kernels.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
