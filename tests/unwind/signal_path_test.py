"""The linker says what code that runs in a signal handler can reach."""

import re
import unittest

from cross import AARCH64, ARM
from harness import BUILD, SOURCE, Case, run, tool

# None of these locks or allocates. `syscall` and `getauxval` are called with errno saved.
ALLOWED = {
    *("memcmp", "bcmp", "memcpy", "memmove", "memset", "strlen", "strnlen"),
    *("syscall", "getauxval", "clock_gettime", "_dl_find_object"),
    *("__errno_location", "__stack_chk_fail", "_GLOBAL_OFFSET_TABLE_", "__popcountdi2"),
}
FROM_LIBGCC = r"__aeabi_u?[il]div|__popcount|__ctz|__aarch64_(cas|swp|ld)"


class SignalPath(Case):
    def reached_from(self, *roots, build=BUILD, prefix="", without=()):
        linked = self.folder / "reached.o"
        keep = [f"--require-defined={root}" for root in roots]
        cuts = [f"--remove-relocations=.text*.{function}*" for function in without]
        archive = self.folder / "without-constructors.a"
        whole = build / "src/libframewright-internal.a"
        run(tool(f"{prefix}objcopy"), "-R.init_array", *cuts, whole, archive)
        run(tool(f"{prefix}ld"), "-r", "--gc-sections", *keep, "-o", linked, archive)
        relocations = run(tool("readelf"), "-rW", linked).stdout.split()
        return set(run(tool("nm"), "-uj", linked).stdout.split()) & set(relocations)

    def test_walks_call_only_allowed_functions(self):
        header = (SOURCE / "include/framewright/unwind.h").read_text()
        roots = set(re.findall(r"\b(fw_(?:backtrace|cursor_|walk_end_)\w*)\(", header))
        self.assertGreater(len(roots), 10)
        self.assertEqual(self.reached_from(*roots) - ALLOWED, set())

    def test_so_do_those_on_arm_and_aarch64(self):
        roots = "fw_backtrace", "fw_backtrace_context", "fw_cursor_init", "fw_cursor_step"
        for target in ARM, AARCH64:
            options = {"build": target.libdir().parent, "prefix": f"{target.triple}-"}
            reached = self.reached_from(*roots, **options) - ALLOWED
            self.assertEqual({name for name in reached if not re.match(FROM_LIBGCC, name)}, set())

    def test_naming_generated_code_calls_only_allowed_functions(self):
        self.assertEqual(self.reached_from("fw_jit_lookup") - ALLOWED, set())

    def test_the_samplers_handler_calls_only_allowed_functions(self):
        # The handler has no global name; the function that installs it leads there.
        reached = self.reached_from("sampler_open", "sampler_caused_sigio", "fw_profiler_label_thread")
        self.assertEqual(reached - ALLOWED, {"fw_agent_label_thread"})

    def test_the_crash_handlers_call_only_allowed_functions(self):
        header = (SOURCE / "include/framewright/crash.h").read_text()
        roots = re.findall(r"\b(fw_(?:phase_[el]|crash_dump_[tf]|fault_[bs]|crash_[er][vp])\w*)\(",
                           header)
        reached = self.reached_from("deliver_fatal_signal", "deliver_report_signal",
                                    "fw_crash_report", "fw_protected_call", *roots,
                                    without=["prepare"])  # a thread's first protected call
        safe_by_posix = {"sigaction", "_setjmp", "longjmp", "memchr", "strchr", "strrchr",
                         "strcmp", "fstat", "pthread_sigmask"}
        only_system_call = {"sigaltstack"}
        only_read = {"abort", "fw_static_abort_message", "gnu_get_libc_version"}
        guarded = {"__cxa_get_globals", "__cxa_current_exception_type"}
        self.assertEqual(reached - ALLOWED, safe_by_posix | only_system_call | only_read | guarded | {"fw_agent_catcher"})

    def test_the_method_finds_a_call_of_the_allocator(self):
        self.assertIn("malloc", self.reached_from("fw_target_create"))


if __name__ == "__main__":
    unittest.main()
