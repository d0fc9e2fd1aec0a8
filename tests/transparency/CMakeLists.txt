# The agent has no sanitizer in any build, and these are about the agent.
fw_add_python_test(programs LABELS unsanitized)
fw_add_python_test(generated LABELS unsanitized)
fw_add_python_test(cpython LABELS unsanitized slow)
