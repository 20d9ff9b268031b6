"""Methods that take gradient steps on the examples. They share `inner_loop` and differ in the step."""
