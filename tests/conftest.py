from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", max_examples=200, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
