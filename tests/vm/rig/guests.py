# SPDX-License-Identifier: GPL-2.0-or-later
"""The emulated machines."""

import dataclasses

from foreign.kernel import KERNELS, Kernel


@dataclasses.dataclass(frozen=True)
class Guest:
    name: str
    userland: str
    kernel_name: str
    cpu: str
    pmu_interrupt: bool = True

    @property
    def kernel(self) -> Kernel:
        return KERNELS[self.kernel_name]


GUESTS = {guest.name: guest for guest in (
    Guest("armv7", "armhf", "armv7-6.1", "cortex-a15"),
    Guest("armv7-noirq", "armhf", "armv7-6.12", "cortex-a15", pmu_interrupt=False),
    Guest("arm64", "arm64", "arm64-6.1", "cortex-a53"),
    Guest("arm64-pac", "arm64", "arm64-16k-6.12", "max,pauth-impdef=on,sve=off"),
    Guest("arm64-compat", "armhf", "arm64-6.12", "cortex-a72"),
)}

# The two ends of what the module supports. They run only when asked for by name.
EXTRA_GUESTS = {guest.name: guest for guest in (
    Guest("armv7-5.10", "armhf", "armv7-5.10", "cortex-a15"),
    Guest("arm64-5.10", "arm64", "arm64-5.10", "cortex-a53"),
    Guest("arm64-newest", "arm64", "arm64-newest", "cortex-a53"),
)}
ALL_GUESTS = {**GUESTS, **EXTRA_GUESTS}
