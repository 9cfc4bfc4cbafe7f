// The two containers that torch.save has had: a zip archive, and before it a row of pickles.
#pragma once

#include <memory>

#include "formats/checkpoint.hpp"
#include "formats/pickle.hpp"

namespace tamis::formats {

// What a persistent id says of the memory that tensors share.
struct Storage {
  std::string_view key;
  std::string_view type_name;  // as safetensors spells it
  std::optional<DType> dtype;
  std::uint64_t element_bytes = 0;
  std::uint64_t bytes = 0;
  std::int64_t first_element = 0;  // of a view, which only the oldest files have
};

// Unset if `value` is no storage.
std::optional<Storage> describe_storage(const Pickled& value, const std::string& where);

class TorchContainer {
 public:
  // Tells the form by the content of `file`, which must outlive the container, like `owner`.
  static std::unique_ptr<TorchContainer> open(StoredFile& file, Checkpoint& owner);
  virtual ~TorchContainer() = default;

  const Pickled& root() const { return main_->root(); }

  // Exactly storage.bytes, which last as long as the owner.
  virtual std::span<const std::byte> read(const Storage& storage, Checkpoint& owner) = 0;

 protected:
  std::unique_ptr<Pickle> main_;
  std::map<std::string_view, std::span<const std::byte>> storages_;
};

}  // namespace tamis::formats
