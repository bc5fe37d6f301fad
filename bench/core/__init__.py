"""The contracts that every other part meets. It imports only `bench.utils`."""
