#include "formats/torch_file.hpp"

#include <algorithm>

namespace tamis::formats {
namespace {

using Sizes = std::vector<std::int64_t>;

constexpr std::size_t kMostDimensions = 8;
constexpr std::size_t kLongestTensorName = 1000;
constexpr std::size_t kMostStateEntries = 50'000;

// (storage, offset, shape, strides, ...) if `value` is a tensor or a parameter; else null.
const std::vector<const Pickled*>* tensor_arguments(const Pickled* value) {
  const auto rebuilds = [&](std::string_view what) {
    return value->kind == Pickled::Kind::object && value->module == "torch._utils" &&
           value->text.starts_with(what) && !value->arguments->items.empty();
  };
  if (rebuilds("_rebuild_parameter")) value = value->arguments->items.front();
  return rebuilds("_rebuild_tensor") ? &value->arguments->items : nullptr;
}

bool holds_tensors(const Pickled* table) {
  return table != nullptr && (table->kind == Pickled::Kind::dict || table->kind == Pickled::Kind::object) &&
         std::ranges::any_of(table->items,
                             [](const Pickled* item) { return tensor_arguments(item) != nullptr; });
}

std::optional<Sizes> sizes_in(const Pickled& tuple) {
  if (tuple.kind != Pickled::Kind::sequence || tuple.items.size() > kMostDimensions) return std::nullopt;
  Sizes sizes;
  for (const Pickled* item : tuple.items) {
    if (item->kind != Pickled::Kind::integer || item->integer < 0) return std::nullopt;
    sizes.push_back(item->integer);
  }
  return sizes;
}

// Whether every element of a tensor that has some lies among the storage's.
bool fits(std::int64_t first, const Sizes& shape, const Sizes& strides, std::uint64_t elements) {
  std::int64_t last = first;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
        __builtin_add_overflow(last, reach, &last))
      return false;
  }
  return first >= 0 && static_cast<std::uint64_t>(last) < elements;
}

bool is_contiguous(const Sizes& shape, const Sizes& strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

void gather_strided(const std::byte* source, const Sizes& shape, const Sizes& strides, Index size,
                    std::span<std::byte> target) {
  for (Index element = 0; element * size < std::ssize(target); ++element) {
    Index offset = 0;
    Index rest = element;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      offset += rest % shape[axis] * strides[axis];
    std::memcpy(&target[element * size], source + offset * size, size);
  }
}

}  // namespace

TorchFile::TorchFile(const fs::path& file) : checkpoint_(file) {
  StoredFile& stored = checkpoint_.attach(file);
  // Tied weights count twice. Beyond this, a small file would pose as a huge model.
  allowance_ = 8 * stored.bytes().size();
  container_ = TorchContainer::open(stored, checkpoint_);
}

Checkpoint TorchFile::take_tensors() {
  const std::string where = checkpoint_.path().string();
  const std::array places = {root().find("model"), root().find("state_dict"), root().find("model_state_dict"),
                             &root()};
  const auto* table = std::ranges::find_if(places, holds_tensors);
  if (table == places.end() && root().kind == Pickled::Kind::object && root().text != "OrderedDict")
    refuse("{}: holds a Python object, {}, and not its weights; save its state_dict()", where,
           in_quotes(root().text));
  if (table == places.end()) refuse("{}: holds no state dict", where);

  const std::vector<const Pickled*>& items = (*table)->items;
  if (items.size() > 2 * kMostStateEntries)
    refuse("{}: has over {} tensors, far more than an encoder", where, kMostStateEntries);
  for (std::size_t i = 1; i < items.size(); i += 2) {
    const auto* arguments = tensor_arguments(items[i]);
    if (arguments == nullptr) continue;
    if (items[i - 1]->text.size() > kLongestTensorName) refuse_damaged(where, "a tensor's name is too long");
    const std::string name(items[i - 1]->text);
    checkpoint_.add(name, read_tensor(name, *arguments));
  }
  return std::move(checkpoint_);
}

StoredTensor TorchFile::read_tensor(const std::string& name, const std::vector<const Pickled*>& arguments) {
  const std::string where = checkpoint_.path().string();
  const auto damaged = [&](std::string_view why) {
    return fmt::format("tensor {} {}", in_quotes(name), why);
  };
  if (arguments.size() < 4) refuse_damaged(where, damaged("is incomplete"));
  const std::optional<Storage> storage = describe_storage(*arguments[0], where);
  const std::optional<Sizes> shape = sizes_in(*arguments[2]);
  const std::optional<Sizes> strides = sizes_in(*arguments[3]);
  if (!storage || !shape || !strides || shape->size() != strides->size())
    refuse_damaged(where, damaged("is malformed"));

  StoredTensor tensor{storage->dtype, std::string(storage->type_name), *shape};
  const std::uint64_t bytes = byte_size(*shape, storage->element_bytes).value_or(UINT64_MAX);
  if (bytes == 0) return tensor;
  if (bytes > allowance_) refuse_damaged(where, damaged("claims far more bytes than the file has"));
  allowance_ -= bytes;
  std::int64_t first = 0;
  if (__builtin_add_overflow(storage->first_element, arguments[1]->integer, &first) ||
      !fits(first, *shape, *strides, storage->bytes / storage->element_bytes))
    refuse_damaged(where, damaged("reaches outside its storage"));

  const auto element_bytes = static_cast<Index>(storage->element_bytes);
  const std::span<const std::byte> data =
      container_->read(*storage, checkpoint_).subspan(first * element_bytes);
  if (is_contiguous(*shape, *strides)) {
    tensor.bytes = data.first(bytes);
  } else {
    const std::span<std::byte> copy = checkpoint_.keep(bytes);
    gather_strided(data.data(), *shape, *strides, element_bytes, copy);
    tensor.bytes = copy;
  }
  return tensor;
}

Checkpoint open_state_dict(const fs::path& file) { return TorchFile(file).take_tensors(); }

}  // namespace tamis::formats
