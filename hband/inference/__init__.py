"""What all fits share: compiling, sampling, diagnostics and progress."""
