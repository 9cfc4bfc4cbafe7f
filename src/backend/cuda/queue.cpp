#include "backend/cuda/queue.hpp"

#include <algorithm>
#include <cstring>

#include "tamis/error.hpp"

namespace tamis::cuda {
namespace {

// An operation is sure of half of this, which at 12 bytes a token is more tokens than a GPU has room for.
constexpr std::size_t kParcelBytes = std::size_t{8} << 20U;
// The GPU starts on a pass while the host still records the rest.
constexpr int kCommandsAtOnce = 96;

}  // namespace

Queue::Queue(bool graphs) : recording_(graphs), landing_(gpu_bytes(kParcelBytes)) {
  for (Parcel& parcel : outgoing_) parcel.bytes = pinned_bytes(kParcelBytes);
}

Queue::~Queue() { cudaStreamSynchronize(stream_.get()); }

void Queue::give_back(std::byte* address) noexcept {
  const GpuBytes owner(address);
  try {
    finish();
  } catch (const std::exception&) {
    // A fault on the GPU lasts, so the next call that can report it will.
    cudaStreamSynchronize(stream_.get());
  }
  recording_.forget_graphs();
}

void Queue::start_operation() {
  if (recording_.commands() >= kCommandsAtOnce || staged_ >= kParcelBytes / 2) submit();
}

const std::byte* Queue::stage_bytes(std::span<const std::byte> table) {
  if (table.empty()) return landing_.get();
  const Parcel& parcel = outgoing_[turn_];
  if (tables_.empty()) check(cudaEventSynchronize(parcel.delivered.get()), "waiting for the GPU");
  // Every layer asks for the same keys and tiles.
  for (const auto [offset, bytes] : tables_) {
    if (bytes == table.size() && std::memcmp(parcel.bytes.get() + offset, table.data(), bytes) == 0)
      return landing_.get() + offset;
  }
  if (table.size() > kParcelBytes - staged_)
    throw Error(MarkedText("a pass has too many tokens for the GPU; try a lower @token_budget"));
  std::memcpy(parcel.bytes.get() + staged_, table.data(), table.size());
  tables_.push_back({staged_, table.size()});
  staged_ += round_up(std::ssize(table), kAlignment);
  return landing_.get() + tables_.back().offset;
}

void Queue::upload(const void* source, const Matrix& target) {
  const std::span all(static_cast<const std::byte*>(source), target.bytes());
  for (std::size_t done = 0; done < all.size(); done += kParcelBytes / 2) {
    start_operation();
    const std::span part = all.subspan(done, std::min(kParcelBytes / 2, all.size() - done));
    recording_.copy(stage_bytes(part), target.data + done, part.size());
  }
}

void Queue::download(const Matrix& source, void* target) {
  const FirstGpu current;
  submit();
  check(cudaMemcpyAsync(target, source.data, source.bytes(), cudaMemcpyDeviceToHost, stream_.get()),
        "fetching results");
  finish();
}

void Queue::start_download(const Matrix& source) {
  const FirstGpu current;
  submit();
  if (source.bytes() > incoming_room_) {
    // One that was started may never have been awaited.
    await_download();
    incoming_.bytes = pinned_bytes(2 * source.bytes());
    incoming_room_ = 2 * source.bytes();
  }
  check(cudaMemcpyAsync(incoming_.bytes.get(), source.data, source.bytes(), cudaMemcpyDeviceToHost,
                        stream_.get()),
        "fetching results");
  check(cudaEventRecord(incoming_.delivered.get(), stream_.get()), "fetching results");
}

std::byte* Queue::await_download() {
  check(cudaEventSynchronize(incoming_.delivered.get()), "waiting for results");
  return incoming_.bytes.get();
}

void Queue::submit() {
  const FirstGpu current;
  if (!tables_.empty()) {
    const Parcel& parcel = outgoing_[turn_];
    check(cudaMemcpyAsync(landing_.get(), parcel.bytes.get(), staged_, cudaMemcpyHostToDevice, stream_.get()),
          "sending a batch");
    check(cudaEventRecord(parcel.delivered.get(), stream_.get()), "sending a batch");
    turn_ = (turn_ + 1) % outgoing_.size();
    tables_.clear();
    staged_ = 0;
  }
  recording_.play(stream_.get());
}

void Queue::finish() {
  submit();
  check(cudaStreamSynchronize(stream_.get()), "waiting for the GPU");
}

}  // namespace tamis::cuda
