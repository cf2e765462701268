"""A comparison of two methods: its line, its differences and its checks, in words and figures."""
