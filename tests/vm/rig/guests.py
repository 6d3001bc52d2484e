# SPDX-License-Identifier: GPL-2.0-or-later
"""The emulated machines."""

import dataclasses
import enum

from foreign.kernel import KERNELS, Kernel


class Pmu(enum.Enum):
    EVERY_CPU = enum.auto()
    NO_INTERRUPT = enum.auto()
    FIRST_CPU = enum.auto()  # one shared interrupt, as an i.MX6Q has
    TWO_CLUSTERS = enum.auto()  # each half of the CPUs has its own, as with big.LITTLE


@dataclasses.dataclass(frozen=True)
class Guest:
    name: str
    userland: str
    kernel_name: str
    cpu: str
    pmu: Pmu = Pmu.EVERY_CPU

    @property
    def kernel(self) -> Kernel:
        return KERNELS[self.kernel_name]


GUESTS = {guest.name: guest for guest in (
    Guest("armv7", "armhf", "armv7-6.1", "cortex-a15"),
    Guest("armv7-noirq", "armhf", "armv7-6.12", "cortex-a15", Pmu.NO_INTERRUPT),
    Guest("arm64", "arm64", "arm64-6.1", "cortex-a53"),
    Guest("arm64-pac", "arm64", "arm64-16k-6.12", "max,pauth-impdef=on,sve=off"),
    Guest("arm64-compat", "armhf", "arm64-6.12", "cortex-a72"),
)}

# Each differs from those in one way, and runs only the tests that name it.
SPECIAL_GUESTS = {guest.name: guest for guest in (
    Guest("arm64-two-pmus", "arm64", "arm64-6.1", "cortex-a53", Pmu.TWO_CLUSTERS),
    Guest("arm64-n1", "arm64", "arm64-6.12", "neoverse-n1"),
    Guest("armv7-cpu0-pmu", "armhf", "armv7-6.1", "cortex-a15", Pmu.FIRST_CPU),
    Guest("arm64-rt", "arm64", "arm64-rt-6.12", "cortex-a53"),
    Guest("armv7-rt", "armhf", "armv7-rt-6.1", "cortex-a15"),
    Guest("armv7-lpae", "armhf", "armv7-lpae-6.12", "cortex-a15"),
)}

# The two ends of what the module supports. They run only when asked for by name.
EXTRA_GUESTS = {guest.name: guest for guest in (
    Guest("armv7-5.10", "armhf", "armv7-5.10", "cortex-a15"),
    Guest("arm64-5.10", "arm64", "arm64-5.10", "cortex-a53"),
    Guest("arm64-newest", "arm64", "arm64-newest", "cortex-a53"),
)}
ALL_GUESTS = {**GUESTS, **SPECIAL_GUESTS, **EXTRA_GUESTS}
