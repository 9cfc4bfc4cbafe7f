// The MPI module. MPI's own errors end the job, as is its default.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <numeric>
#include <thread>

#include "cluster/transport.hpp"
#include "tamis/error.hpp"

namespace tamis::cluster {
namespace {

using Piece = std::span<float>;
using Requests = std::vector<MPI_Request>;

// MPI moves data only while it is being called, and its own waits hold a core. So ours poll and sleep.
constexpr std::chrono::microseconds kBetweenPolls(250);
constexpr std::chrono::milliseconds kLongestSpin(20);
constexpr int kPartTag = 1;
constexpr int kTotalTag = 2;

// Of a bucket's values end to end, the slice that `owner` adds up.
std::vector<Piece> slice_of(std::span<const Matrix> bucket, int owner, int ranks) {
  Index total = 0;
  for (const Matrix& matrix : bucket) total += matrix.size();
  Index begin = total * owner / ranks;
  Index end = total * (owner + 1) / ranks;
  std::vector<Piece> pieces;
  for (const Matrix& matrix : bucket) {
    const Index from = std::max<Index>(begin, 0);
    const Index to = std::min(end, matrix.size());
    if (from < to) pieces.emplace_back(matrix.floats() + from, to - from);
    begin -= matrix.size();
    end -= matrix.size();
  }
  return pieces;
}

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    if (threading < MPI_THREAD_SERIALIZED) throw Error("this MPI library was built without threads");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    carrier_ = std::thread([this] { carry(); });
  }

  ~MpiTransport() override {
    if (stopped_) MPI_Abort(MPI_COMM_WORLD, 1);
    stop();
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> gather(std::string_view own) override {
    const int count = static_cast<int>(own.size());
    std::vector<int> counts(size_);
    Requests request(1);
    MPI_Iallgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD, request.data());
    await(request);
    std::vector<int> offsets(size_);
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
    std::string all(offsets.back() + counts.back(), '\0');
    MPI_Allgatherv(own.data(), count, MPI_BYTE, all.data(), counts.data(), offsets.data(), MPI_BYTE,
                   MPI_COMM_WORLD);
    std::vector<std::string> parts(size_);
    for (int rank = 0; rank < size_; ++rank) parts[rank] = all.substr(offsets[rank], counts[rank]);
    return parts;
  }

  void start(std::span<const Matrix> bucket) override {
    const std::lock_guard lock(mutex_);
    computing_ = true;
    buckets_.emplace_back(bucket.begin(), bucket.end());
    changed_.notify_all();
  }

  void finish() override {
    std::unique_lock lock(mutex_);
    computing_ = false;
    changed_.wait(lock, [&] { return buckets_.empty(); });
  }

  void abandon() noexcept override { stop(); }

 private:
  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
    }
    changed_.notify_all();
    if (carrier_.joinable()) carrier_.join();
  }

  void await(Requests& requests) {
    const auto began = std::chrono::steady_clock::now();
    while (!stopped_) {
      int done = 0;
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
      if (done != 0) break;
      if (computing_ || std::chrono::steady_clock::now() - began > kLongestSpin) {
        std::this_thread::sleep_for(kBetweenPolls);
      } else {
        std::this_thread::yield();
      }
    }
    requests.clear();
  }

  void carry() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return stopped_ || !buckets_.empty(); });
      if (stopped_) return;
      const std::vector<Matrix>& bucket = buckets_.front();
      lock.unlock();
      add_up(bucket);
      lock.lock();
      buckets_.pop_front();
      changed_.notify_all();
    }
  }

  // Each rank adds up one slice, and sends the others its total. MPI_Iallreduce would want the bucket copied
  // into one buffer, and promises neither a fixed order of the sum nor the same bits on every rank.
  void add_up(std::span<const Matrix> bucket) {
    Requests requests;
    const auto send = [&](Piece piece, int to, int tag) {
      MPI_Isend(piece.data(), static_cast<int>(piece.size()), MPI_FLOAT, to, tag, MPI_COMM_WORLD,
                &requests.emplace_back());
    };
    const auto receive = [&](Piece piece, int from, int tag) {
      MPI_Irecv(piece.data(), static_cast<int>(piece.size()), MPI_FLOAT, from, tag, MPI_COMM_WORLD,
                &requests.emplace_back());
    };
    const std::vector<Piece> own = slice_of(bucket, rank_, size_);
    std::size_t length = 0;
    for (const Piece piece : own) length += piece.size();
    parts_.resize(std::max(parts_.size(), length * (size_ - 1)));

    float* part = parts_.data();
    for (int turn = 1; turn < size_; ++turn) {
      const int peer = (rank_ + turn) % size_;
      for (const Piece piece : own) {
        receive({part, piece.size()}, peer, kPartTag);
        part += piece.size();
      }
      for (const Piece piece : slice_of(bucket, peer, size_)) send(piece, peer, kPartTag);
    }
    await(requests);
    if (stopped_) return;

    part = parts_.data();
    for (int turn = 1; turn < size_; ++turn) {
      for (const Piece piece : own) {
        MPI_Reduce_local(part, piece.data(), static_cast<int>(piece.size()), MPI_FLOAT, MPI_SUM);
        part += piece.size();
      }
    }
    for (int turn = 1; turn < size_; ++turn) {
      const int peer = (rank_ + turn) % size_;
      for (const Piece piece : slice_of(bucket, peer, size_)) receive(piece, peer, kTotalTag);
      for (const Piece piece : own) send(piece, peer, kTotalTag);
    }
    await(requests);
  }

  int rank_ = 0;
  int size_ = 1;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::vector<Matrix>> buckets_;  // the first is on its way
  std::atomic<bool> computing_ = false;      // the caller has other work for the cores
  std::atomic<bool> stopped_ = false;
  std::vector<float> parts_;
  std::thread carrier_;
};

}  // namespace
}  // namespace tamis::cluster

tamis::cluster::Transport* tamis_mpi_transport(const char* release) {
  return std::string_view(release) == TAMIS_VERSION ? new tamis::cluster::MpiTransport() : nullptr;
}
