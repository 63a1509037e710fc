// Every kernel. `scripts/compile_kernels.py` turns this file into kernels.ptx, which is what the binary carries.
//
// A kernel takes one struct, whose twin is in ../src, and runs on a one-dimensional grid of THREADS threads a block.
// It reaches memory only through a Span, so that the emulator sees every access.

#ifndef EMULATED
#include "platform.cuh"
#endif

#include "memory.cuh"
#include "graph.cuh"
#include "rows.cuh"
#include "messages.cuh"
#include "aggregate.cuh"
#include "scatter.cuh"
#include "product.cuh"
#include "norm.cuh"
#include "adam.cuh"
