#include "backend/simulated/threads.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <deque>

namespace tamis::simulated {
namespace {

using boost::context::fiber;

struct Thread {
  fiber own;
  fiber scheduler;
  Meeting waits_at = Meeting::end;
};

struct Warp {
  // A lane may go on to its next meeting while others still read the last one's.
  std::array<Offers, 2> offers;
  unsigned meetings = 0;
};

// The fibers serve launch after launch, and are never unwound.
std::deque<Thread>& threads = *new std::deque<Thread>;
std::array<Warp, 1024 / kLanes> warps;
Thread* running = nullptr;
const Kernel* current_kernel = nullptr;
const void* current_arguments = nullptr;
// CUDA promises no order. Turning it around for each launch shows a missing barrier on either side.
bool backwards = false;

unsigned nth(unsigned place, unsigned count) { return backwards ? count - 1 - place : place; }

void wait_at(Meeting kind) {
  Thread& self = *running;
  self.waits_at = kind;
  self.scheduler = std::move(self.scheduler).resume();
}

fiber serve(fiber&& scheduler) {
  for (running->scheduler = std::move(scheduler);; wait_at(Meeting::end))
    current_kernel->run(current_arguments);
}

// Until it ends or waits for the block, with no regard for the other warps.
Meeting run_warp(unsigned warp) {
  for (;; ++warps[warp].meetings) {
    Meeting common = Meeting::end;
    for (unsigned place = 0; place < kLanes; ++place) {
      thread_index.x = warp * kLanes + nth(place, kLanes);
      Thread& thread = *(running = &threads[thread_index.x]);
      thread.own = std::move(thread.own).resume();
      if (place > 0 && thread.waits_at != common) fault("a warp's lanes do not all reach the same operation");
      common = thread.waits_at;
    }
    if (common == Meeting::end || common == Meeting::block) return common;
  }
}

void run_block(unsigned warp_count) {
  for (unsigned waiting = warp_count; waiting > 0;) {
    waiting = 0;
    for (unsigned place = 0; place < warp_count; ++place)
      waiting += run_warp(nth(place, warp_count)) == Meeting::block;
    require(waiting == 0 || waiting == warp_count, "a block's threads do not all reach a barrier");
  }
}

}  // namespace

const Offers& meet(Meeting kind, const Offer& own) {
  Warp& warp = warps[thread_index.x / kLanes];
  Offers& offers = warp.offers[warp.meetings % 2];
  offers[thread_index.x % kLanes] = own;
  wait_at(kind);
  return offers;
}

void run_grid(const Kernel& kernel, Extent grid, const void* arguments) {
  require(kernel.threads % kLanes == 0, "a block that is not of whole warps");
  while (threads.size() < kernel.threads)
    threads.push_back(
        {fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(256 << 10), serve)});
  current_kernel = &kernel;
  current_arguments = arguments;
  backwards = !backwards;
  for (unsigned place = 0, blocks = grid.x * grid.y * grid.z; place < blocks; ++place) {
    const unsigned block = nth(place, blocks);
    block_index = {block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y};
    run_block(kernel.threads / kLanes);
  }
}

}  // namespace tamis::simulated
