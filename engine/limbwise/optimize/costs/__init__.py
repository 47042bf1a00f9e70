"""The terms of the whole-clip fit. Each is a callable from a `State` to a `Term`; the solver knows none by name."""
