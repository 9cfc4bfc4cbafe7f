// Lets the host read and write a back end's matrices. On the host itself nothing is copied.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "backend/backend.hpp"

namespace tamis {

// The values of a matrix with no gaps between its rows, where the host can read them.
class Fetched : public Matrix {
 public:
  Fetched(Backend& backend, const Matrix& source) : Matrix(source) {
    if (backend.on_host() || !source) return;
    copy_ = std::make_unique_for_overwrite<std::byte[]>(bytes());
    data = copy_.get();
    backend.download(source, data);
  }
  // On the host it is a view, which would outlive the buffer.
  Fetched(Backend& backend, Buffer&& source) = delete;

 private:
  std::unique_ptr<std::byte[]> copy_;
};

// Calls write(matrix in the host's memory), which must set every value, and leaves those in `target`.
template <class Write>
void fill_from_host(Backend& backend, const Matrix& target, const Write& write) {
  if (backend.on_host()) return write(target);
  const auto values = std::make_unique_for_overwrite<std::byte[]>(target.bytes());
  write(Matrix::over(values.get(), target.dtype, target.rows, target.cols));
  backend.upload(values.get(), target);
}

// Hands the host one batch's result while the device works on the next, so that neither waits for the other.
class ResultPipeline {
 public:
  using Reader = std::function<void(const Matrix& on_host)>;

  explicit ResultPipeline(Backend& backend) : backend_(backend) {}

  // `read` is called by the next flush() at the latest. `result` need not last until then.
  void push(const Matrix& result, Reader read) {
    if (backend_.on_host()) return read(result);
    backend_.submit();
    flush();
    backend_.start_download(result);
    waiting_ = result;
    read_ = std::move(read);
  }

  void flush() {
    if (!read_) return;
    waiting_.data = backend_.await_download();
    std::exchange(read_, nullptr)(waiting_);
  }

 private:
  Backend& backend_;
  Matrix waiting_;
  Reader read_;
};

}  // namespace tamis
