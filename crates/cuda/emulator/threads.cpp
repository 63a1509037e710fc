// Blocks run one after another. A block's threads are coroutines, and each runs until it must wait for others.
// The order of both changes from launch to launch.

// The checked longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "emulator.h"

namespace emulator {

Position position;
Clock periods;

namespace {

constexpr unsigned MOST_THREADS = 1024, MOST_BLOCKS = 0x7fffffff, WARP = 32;
constexpr size_t STACK_BYTES = 64 << 10;

enum State { NEW, READY, AT_BARRIER, AT_EXCHANGE, DONE };

struct Thread {
    // `setjmp` switches without the system call that `swapcontext` makes.
    jmp_buf start, paused;
    State state;
    int site;
    void* stack;
};

Thread threads[MOST_THREADS];
// A lane may offer its next value while others still read the last ones.
uint32_t offered[MOST_THREADS], exchanged[MOST_THREADS];
jmp_buf scheduler;
Entry entry;
const void* arguments;
const char* problem;
uint64_t launches;

void run_thread() {
    if (_setjmp(threads[position.thread].start)) {
        entry(arguments);
        threads[position.thread].state = DONE;
    }
    _longjmp(scheduler, 1);
}

void create(Thread& thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = thread.stack = malloc(STACK_BYTES);
    context.uc_stack.ss_size = STACK_BYTES;
    context.uc_link = nullptr;
    makecontext(&context, run_thread, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

void resume(Thread& thread) {
    if (!_setjmp(scheduler)) _longjmp(thread.state == NEW ? thread.start : thread.paused, 1);
}

void wait(State state, int site) {
    Thread& thread = threads[position.thread];
    thread.state = state;
    thread.site = site;
    if (!_setjmp(thread.paused)) _longjmp(scheduler, 1);
}

// Rising, falling or scattered. The stride is a prime above any count, and so visits every place.
unsigned in_order(uint64_t turn, unsigned count) {
    return launches % 3 == 0 ? turn : launches % 3 == 1 ? count - 1 - turn : (turn * 2654435761 + launches) % count;
}

bool all_are(State state, unsigned first, unsigned count) {
    for (unsigned at = first; at < first + count; at++) {
        if (threads[at].state != state || (state != DONE && threads[at].site != threads[first].site)) return false;
    }
    return true;
}

// Lets go the threads whose wait is over, and says whether there were any.
bool wake() {
    if (all_are(AT_BARRIER, 0, position.threads)) {
        periods.now++;
        for (unsigned at = 0; at < position.threads; at++) threads[at].state = READY;
        return true;
    }
    bool any = false;
    for (unsigned first = 0; first + WARP <= position.threads; first += WARP) {
        if (!all_are(AT_EXCHANGE, first, WARP)) continue;
        for (unsigned at = first; at < first + WARP; at++) {
            exchanged[at] = offered[at];
            threads[at].state = READY;
        }
        any = true;
    }
    return any;
}

void run_block() {
    periods.block = ++periods.now;
    for (unsigned at = 0; at < position.threads; at++) threads[at].state = NEW;
    do {
        for (unsigned turn = 0; turn < position.threads && !problem; turn++) {
            Thread& thread = threads[position.thread = in_order(turn, position.threads)];
            if (!thread.stack) create(thread);
            if (thread.state == NEW || thread.state == READY) resume(thread);
        }
    } while (!problem && wake());
    if (!problem && !all_are(DONE, 0, position.threads)) problem = "threads diverge at a barrier or a shuffle";
}

}  // namespace

const char* launch(Entry kernel, const void* kernel_arguments, unsigned blocks, unsigned block_threads) {
    if (blocks == 0 || blocks > MOST_BLOCKS) return "the grid's size is out of range";
    if (block_threads == 0 || block_threads > MOST_THREADS) return "the block's size is out of range";
    entry = kernel;
    arguments = kernel_arguments;
    problem = nullptr;
    launches++;
    position = {blocks, block_threads, 0, 0};
    periods.launch = periods.now + 1;
    for (unsigned turn = 0; turn < blocks && !problem; turn++) {
        position.block = in_order(turn, blocks);
        run_block();
    }
    return problem;
}

void fault(const char* what) {
    problem = what;
    _longjmp(scheduler, 1);
}

void barrier(int site) { wait(AT_BARRIER, site); }

const uint32_t* exchange(int site, unsigned mask, uint32_t value) {
    if (mask != 0xffffffff) fault("only whole warps are emulated");
    offered[position.thread] = value;
    wait(AT_EXCHANGE, site);
    return exchanged + position.thread / WARP * WARP;
}

}  // namespace emulator
