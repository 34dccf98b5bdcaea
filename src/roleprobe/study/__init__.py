"""The steps from activations to the report, and the three ways to run them."""
