// Writes a state dict as torch.save does.
#include <zip.h>

#include "formats/torch_file.hpp"

namespace tamis::formats {
namespace {

constexpr time_t kFixedDate = 946'728'000;  // so that the same tensors give the same file

// The few instructions of pickle's protocol 2 that a state dict needs.
class PickleWriter {
 public:
  void code(std::string_view instructions) { bytes += instructions; }

  void text(std::string_view value) {
    code("X");
    append_bytes(bytes, static_cast<std::uint32_t>(value.size()));
    bytes += value;
  }

  void integer(std::int64_t value) {
    code("\x8a\x08");
    append_bytes(bytes, value);
  }

  void tuple(std::span<const std::int64_t> values) {
    code("(");
    for (const std::int64_t value : values) integer(value);
    code("t");
  }

  // _rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, hooks)
  void tensor(const NamedTensor& described, std::size_t key) {
    code("ctorch._utils\n_rebuild_tensor_v2\n((");
    text("storage");
    code("ctorch\nFloatStorage\n");
    text(std::to_string(key));
    text("cpu");
    integer(described.values.size());
    code("tQ");
    integer(0);
    tuple(described.shape);
    std::vector<std::int64_t> strides(described.shape.size(), 1);
    for (std::size_t axis = strides.size(); axis-- > 1;)
      strides[axis - 1] = strides[axis] * described.shape[axis];
    tuple(strides);
    code("\x89");
    code("ccollections\nOrderedDict\n)RtR");
  }

  std::string bytes;
};

}  // namespace

void write_state_dict(const fs::path& file, std::span<const NamedTensor> tensors) {
  PickleWriter pickle;
  pickle.code("\x80\x02}(");
  for (std::size_t key = 0; key < tensors.size(); ++key) {
    pickle.text(tensors[key].name);
    pickle.tensor(tensors[key], key);
  }
  pickle.code("u.");

  // libzip reads every entry when the archive is closed, so converted values must last until then.
  std::vector<std::vector<float>> converted;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(file.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) fail("{}: cannot write it: {}", file.string(), system_message());
  const auto check = [&](bool done) {
    if (!done) fail("{}: cannot write it: {}", file.string(), zip_strerror(archive.get()));
  };
  const auto add = [&](const std::string& name, const void* data, std::size_t size) {
    zip_source_t* source = zip_source_buffer(archive.get(), data, size, 0);
    const zip_int64_t index = zip_file_add(archive.get(), ("archive/" + name).c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
          zip_file_set_mtime(archive.get(), index, kFixedDate, 0) == 0);
  };
  add("data.pkl", pickle.bytes.data(), pickle.bytes.size());
  add("byteorder", "little", 6);
  for (std::size_t key = 0; key < tensors.size(); ++key) {
    const NamedTensor& tensor = tensors[key];
    const void* data = tensor.values.data;
    if (tensor.values.dtype != DType::f32 || tensor.transposed)
      data = converted.emplace_back(tensor.floats()).data();
    add(fmt::format("data/{}", key), data, tensor.values.size() * sizeof(float));
  }
  add("version", "3\n", 2);
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();
}

}  // namespace tamis::formats
