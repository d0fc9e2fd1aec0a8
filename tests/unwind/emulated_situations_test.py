"""Runs the programs in situations/ on ARM and AArch64, under qemu."""

import unittest

from cross import ARM, SIGNING, THUMB
from harness import Case
from situations_test import WithLibraries


class Emulated(WithLibraries):
    wild_rounds = 4000

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.compiler = f"{cls.target.triple}-gcc"
        cls.libdir = cls.target.libdir()
        cls.emulator = cls.target.emulator()

    @classmethod
    def build(cls, name, *arguments, **options):
        return super().build(name, *cls.target.flags, *arguments, **options)


class Thumb(Emulated, Case):
    target = THUMB


class Arm(Emulated, Case):
    target = ARM


class Aarch64(Emulated, Case):
    target = SIGNING


if __name__ == "__main__":
    unittest.main()
