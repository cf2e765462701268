"""Models, inference, diagnostics and checks, as raw floats. NaN stands for a value that is undefined."""
