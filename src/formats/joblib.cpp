#include "formats/joblib.hpp"

#include <charconv>

#include "formats/torch_storages.hpp"

namespace tamis::formats {
namespace {

struct ArrayHeader {
  char kind = 0;            // NumPy's letter
  std::uint64_t width = 0;  // of an element, in bytes
  std::vector<std::int64_t> shape;
  bool by_column = false;
};

bool is_joblib_array(const Pickled* value) {
  return value != nullptr && value->kind == Pickled::Kind::object && value->text == "NumpyArrayWrapper";
}

const Pickled* item_of(const Pickled* list, std::size_t number, const std::string& where) {
  if (list == nullptr || number >= list->items.size()) refuse_damaged(where, "an array is incomplete");
  return list->items[number];
}

ArrayHeader array_header(const Pickled* array, const std::string& where) {
  const Pickled* type = is_joblib_array(array) ? array->find("dtype") : nullptr;
  if (type == nullptr || array->find("shape") == nullptr) refuse_damaged(where, "an array is missing");
  const std::string_view name = item_of(type->arguments, 0, where)->text;
  if (name.empty() || item_of(type->state, 1, where)->text == ">")
    refuse_damaged(where, "an array's type is not little-endian");
  std::uint32_t width = 0;
  std::from_chars(name.data() + 1, name.data() + name.size(), width);
  const Pickled* order = array->find("order");
  ArrayHeader header{
      name[0], std::uint64_t{width} * (name[0] == 'U' ? 4 : 1), {}, order != nullptr && order->text == "F"};
  for (const Pickled* size : array->find("shape")->items) header.shape.push_back(size->integer);
  if (header.width == 0) refuse_damaged(where, "an array's type has no size");
  return header;
}

std::string_view take_array_bytes(const Pickled& built, Cursor& input) {
  if (!is_joblib_array(&built)) return {};
  const ArrayHeader header = array_header(&built, input.where());
  if (header.kind == 'O') {
    const std::string_view before = input.rest();
    const Pickle objects(input);
    return before.substr(0, before.size() - input.rest().size());
  }
  if (built.find("numpy_array_alignment_bytes") != nullptr) input.take(input.read<std::uint8_t>());
  return input.take(byte_size(header.shape, header.width).value_or(UINT64_MAX));
}

Pickle read_joblib(std::string_view bytes, const std::string& where) {
  refuse_lfs_pointer(bytes, where);
  if (!bytes.starts_with('\x80'))
    refuse("{}: is compressed, or is no pickle; save it with joblib.dump and no compression", where);
  Cursor input(bytes, where);
  return Pickle(input, take_array_bytes);
}

template <class T>
std::vector<double> widened(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::copy_n(bytes.data(), values.size() * sizeof(T), reinterpret_cast<char*>(values.data()));
  return {values.begin(), values.end()};
}

// Outside torch.save, a tensor's storage is a whole file of the older form, as one string.
std::vector<double> tensor_numbers(const Pickled* tensor, const std::string& where) {
  if (tensor->text.starts_with("_rebuild_parameter")) tensor = item_of(tensor->arguments, 0, where);
  Cursor input(item_of(item_of(tensor->arguments, 0, where)->arguments, 0, where)->text, where);
  for (int skipped = 0; skipped < 3; ++skipped) const Pickle preamble(input);
  const std::optional<Storage> storage = describe_storage(Pickle(input).root(), where);
  const Pickle keys(input);
  input.read<std::int64_t>();
  const bool whole =
      item_of(tensor->arguments, 1, where)->integer == 0 &&
      std::ranges::is_sorted(item_of(tensor->arguments, 3, where)->items, std::greater(), &Pickled::integer);
  if (!storage || storage->dtype != DType::f32 || !whole)
    refuse("{}: a tensor is a view, or not in float32, which is not implemented", where);
  return widened<float>(input.take(storage->bytes));
}

}  // namespace

JoblibFile::JoblibFile(const fs::path& file)
    : where_(file.string()), bytes_(read_file(file)), pickle_(read_joblib(bytes_, where_)) {}

std::vector<double> JoblibFile::numbers(const Pickled* array) const {
  if (array != nullptr && array->module == "torch._utils") return tensor_numbers(array, where_);
  const auto [kind, width, shape, by_column] = array_header(array, where_);
  const std::string_view bytes = array->trailer;
  std::vector<double> values;
  if (kind == 'f' && (width == 4 || width == 8)) {
    values = width == 4 ? widened<float>(bytes) : widened<double>(bytes);
  } else if (kind == 'i' && (width == 4 || width == 8)) {
    values = width == 4 ? widened<std::int32_t>(bytes) : widened<std::int64_t>(bytes);
  } else if (width == 1 && kind != 'S') {
    values = kind == 'i' ? widened<std::int8_t>(bytes) : widened<std::uint8_t>(bytes);
  } else {
    refuse("{}: an array holds values of a type that is not implemented", where_);
  }
  if (!by_column || shape.size() != 2) return values;
  std::vector<double> by_row(values.size());
  transpose_elements(std::as_bytes(std::span(values)), shape[1], shape[0],
                     std::as_writable_bytes(std::span(by_row)));
  return by_row;
}

bool JoblibFile::has_texts(const Pickled* array) const {
  const char kind = array_header(array, where_).kind;
  return kind == 'U' || kind == 'O';
}

std::vector<std::string> JoblibFile::texts(const Pickled* array) const {
  const ArrayHeader header = array_header(array, where_);
  Cursor input(array->trailer, where_);
  std::vector<std::string> found;
  if (header.kind == 'O') {
    const Pickle objects(input);
    // An array's state ends with its elements.
    for (const Pickled* item : item_of(objects.root().state, 4, where_)->items) {
      found.push_back(item->kind == Pickled::Kind::integer ? std::to_string(item->integer)
                                                           : std::string(item->text));
    }
    return found;
  }
  while (!input.rest().empty()) {
    std::u32string codes;
    for (std::uint64_t at = 0; at < header.width; at += sizeof(char32_t)) {
      const auto code = input.read<char32_t>();
      if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) input.damaged("a text is not Unicode");
      if (code != 0) codes.push_back(code);
    }
    // A path converts from UTF-32 to UTF-8 whatever the locale.
    found.push_back(fs::path(codes).string());
  }
  return found;
}

}  // namespace tamis::formats
