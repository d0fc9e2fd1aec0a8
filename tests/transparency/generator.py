"""Makes a small C program from a seed, out of the actions that actions/actions.h declares.

python3 generator.py SEED prints it."""

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

FAULT_SIGNALS = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP"]
OTHER_SIGNALS = ["SIGUSR1", "SIGUSR2", "SIGTERM", "SIGINT", "SIGALRM", "SIGURG", "SIGIO", "SIGRTMIN", "SIGRTMAX"]
FAULTS = {"PROTECTED_PAGE": "SIGSEGV", "PAGE_PAST_FILE": "SIGBUS", "TRAP": "SIGILL", "STACK_OVERFLOW": "SIGSEGV"}
SENDERS = ["BY_RAISE", "BY_KILL", "BY_SIGQUEUE", "BY_PTHREAD_KILL"]
NEW_IMAGES = ["FORK_AND_EXEC", "RAW_FORK_AND_EXEC", "VFORK_AND_EXEC", "POSIX_SPAWN", "POSIX_SPAWN_WITH_DEFAULTS",
              "SYSTEM", "POPEN"]
EXECS = ["EXECV", "EXECVP", "EXECLE_WITH_OWN_ENVIRONMENT", "FEXECVE"]
VARIABLES = ['"COLOUR", "blue"', '"COLOUR", NULL', '"LD_PRELOAD", "libm.so.6"', '"LD_PRELOAD", ""',
             '"LD_PRELOAD", NULL', "NULL, NULL"]
MAX_DEPTH = 3
MAX_BLOCKS = 12


@dataclass(frozen=True)
class Scope:
    """Where a block runs."""

    depth: int = 0
    has_small_stack: bool = False  # so that an overflow comes soon
    is_process: bool = True  # the process ends with the block, so it may as well exec or die


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.blocks: list[list[str]] = []
        # With few signals, the actions of one program meet each other's effects.
        self.signals = ["SIGSEGV", self.random.choice(FAULT_SIGNALS[1:]), *self.random.sample(OTHER_SIGNALS, 2)]

    def pick(self, *choices: object) -> str:
        return str(self.random.choice(choices))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def signal(self) -> str:
        return self.pick(*self.signals)

    def mask(self) -> str:
        if self.chance(0.15):
            return "ALL_SIGNALS"
        return " | ".join(f"BIT({each})" for each in self.signals if self.chance(0.35)) or "0"

    def microseconds(self) -> str:
        return self.pick(200, 1000, 2500, 5000)

    def plan(self) -> str:
        nested = self.signal() if self.chance(0.25) else "0"
        leaving = self.pick("BY_RETURN", "BY_RETURN", "BY_LONGJMP", "BY_SIGLONGJMP")
        return f"(struct plan){{{self.pick(0, self.microseconds())}, {nested}, {leaving}}}"

    def install(self, signal: str, *needed_flags: str) -> str:
        odds = {"SA_SIGINFO": 0.5, "SA_ONSTACK": 0.5, "SA_NODEFER": 0.25, "SA_RESETHAND": 0.15, "SA_RESTART": 0.3}
        flags = [flag for flag, probability in odds.items() if self.chance(probability) or flag in needed_flags]
        return f"install({signal}, {' | '.join(flags) or 0}, {self.mask()}, {self.plan()})"

    def alternate_stack(self) -> str:
        return f"set_alternate_stack({self.pick(60 << 10, 256 << 10)}, {self.pick(0, 0, 'SS_AUTODISARM')})"

    # Each of the following gives a few actions that belong together.

    def handling(self, scope: Scope) -> list[str]:
        signal = self.signal()
        setting = self.pick(self.install(signal), self.install(signal), f"install_by_signal({signal}, {self.plan()})",
                            f"dispose({signal}, {self.pick('SIG_IGN', 'SIG_DFL')})")
        return [setting, f"send_signal({signal}, {self.pick(*SENDERS)}, false)"]

    def sending(self, scope: Scope) -> list[str]:
        return [f"send_signal({self.signal()}, {self.pick(*SENDERS)}, false)"]

    def masking(self, scope: Scope) -> list[str]:
        how = self.pick("SIG_BLOCK", "SIG_UNBLOCK", "SIG_SETMASK")
        return [f"change_mask({how}, {self.mask()}, {self.pick('true', 'false')})"]

    def waiting(self, scope: Scope) -> list[str]:
        return [self.pick(f"await_signal({self.signal()}, {self.pick(*SENDERS)})", "drain_signals()",
                          f"suspend_for({self.signal()}, {self.mask()})", "nap(500)", "profile_oneself()")]

    def faulting(self, scope: Scope) -> list[str]:
        fault = self.pick(*(each for each in FAULTS if scope.has_small_stack or each != "STACK_OVERFLOW"))
        if fault == "STACK_OVERFLOW":
            preparation = [self.alternate_stack(), self.install("SIGSEGV", "SA_ONSTACK")]
        else:
            preparation = [self.install(FAULTS[fault])] if self.chance(0.7) else []
        return [*preparation, f"commit_fault({fault}, false)"]

    def stacking(self, scope: Scope) -> list[str]:
        small = f"{self.pick(256, 2048, 8192)}, {self.pick(0, 'SS_AUTODISARM')}, {self.microseconds()}"
        return [self.pick(self.alternate_stack(), self.alternate_stack(), "set_alternate_stack(0, SS_DISABLE)",
                          "set_alternate_stack(100, 0)", f"handle_on_small_stack({small})")]

    def burning(self, scope: Scope) -> list[str]:
        return [f"burn({self.microseconds()})"]

    def showing(self, scope: Scope) -> list[str]:
        return [self.pick("show_mask()", "show_actions()", "show_everything()", "show_lock()")]

    def opening(self, scope: Scope) -> list[str]:
        return [self.pick(f"open_file({self.pick(0, 'O_CLOEXEC')})", f"move_descriptor({self.pick(3, 4, 100, 1023)})",
                          f"close_descriptors({self.pick('0, 0', '3, 4', '3, 1100')})", "reopen_often(5000)")]

    def locking(self, scope: Scope) -> list[str]:
        return ["lock_own_file()", *self.actions(scope), "show_lock()"]

    def setting_variables(self, scope: Scope) -> list[str]:
        return [f"set_variable({self.pick(*VARIABLES)})"]

    def cancelling(self, scope: Scope) -> list[str]:
        return [f"cancel_thread({self.pick('IN_A_WAIT', 'WHILE_SPINNING', 'AFTER_ENABLING')})"]

    def failing(self, scope: Scope) -> list[str]:
        return ["fail_to_execute()", f"burn({self.microseconds()})"]

    def threading(self, scope: Scope) -> list[str]:
        inner = replace(scope, depth=scope.depth + 1, is_process=False)
        if self.chance(0.3):
            return [f"beside_busy_thread({self.block(inner)})"]
        return [f"in_thread({self.block(replace(inner, has_small_stack=True))})"]

    def spawning(self, scope: Scope) -> list[str]:
        if self.chance(0.3):
            return [f"in_child(FORK_ALONE, {self.block(replace(scope, depth=scope.depth + 1, is_process=True))})"]
        return [f"in_child({self.pick(*NEW_IMAGES)}, {self.block(Scope(scope.depth + 1))})"]

    def may_nest(self, scope: Scope) -> bool:
        return scope.depth < MAX_DEPTH and len(self.blocks) < MAX_BLOCKS

    def actions(self, scope: Scope) -> list[str]:
        weights: dict[Callable[[Scope], list[str]], int] = {
            self.handling: 8, self.sending: 4, self.masking: 6, self.waiting: 4, self.faulting: 4, self.stacking: 5,
            self.burning: 4, self.showing: 3, self.opening: 3, self.locking: 1, self.setting_variables: 2,
            self.cancelling: 2, self.failing: 1}
        if self.may_nest(scope):
            weights |= {self.threading: 5, self.spawning: 6}
        [kind] = self.random.choices(list(weights), list(weights.values()))
        return kind(scope)

    def ending(self, scope: Scope) -> list[str]:
        if self.may_nest(scope) and self.chance(0.3):
            return [f"become({self.pick(*EXECS)}, {self.block(Scope(scope.depth + 1))})"]
        if self.chance(0.12):
            return [self.pick(f"send_signal({self.signal()}, {self.pick(*SENDERS)}, true)",
                              f"commit_fault({self.pick('PROTECTED_PAGE', 'PAGE_PAST_FILE', 'TRAP')}, true)")]
        return []

    def block(self, scope: Scope) -> int:
        """Adds a block, and gives its index."""
        index = len(self.blocks)
        steps: list[str] = []
        self.blocks.append(steps)
        for _ in range(self.random.randint(12, 20) if index == 0 else self.random.randint(3, 8)):
            steps += self.actions(scope)
        steps += ["show_mask()", *(self.ending(scope) if scope.is_process else [])]
        return index


def program(seed: int) -> str:
    generator = Generator(seed)
    generator.block(Scope())
    lines = [f"/* Made by tests/transparency/generator.py from seed {seed}. */", "#include <fcntl.h>", "",
             '#include "actions.h"', ""]
    for index, steps in enumerate(generator.blocks):
        lines += [f"static void block_{index}(void)", "{", *(f"    STEP(({step}));" for step in steps), "}", ""]
    names = ", ".join(f"block_{index}" for index in range(len(generator.blocks)))
    return "\n".join([*lines, f"block *const blocks[] = {{{names}}};", ""])


if __name__ == "__main__":
    print(program(int(sys.argv[1])), end="")
