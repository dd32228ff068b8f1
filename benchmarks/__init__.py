"""The product against its baselines. Run all with `make bench`, or some with `make bench ONLY=moments.dense_k2`."""
