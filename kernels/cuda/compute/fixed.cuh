// Fixed-point numbers of 16 bits, as in src/compute/fixed.rs. Each is held in an `int`.
#pragma once

#include "lane.cuh"

DEVICE int saturated(int x) { return max(min(x, 32767), -32768); }
DEVICE int wrapped(int x) { return short(x); }
DEVICE int times(int x, int y) { return wrapped((x * y + (1 << 14)) >> 15); }
DEVICE int size(int x) { return wrapped(x < 0 ? -x : x); }
