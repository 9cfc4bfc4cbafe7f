#include "formats/safetensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/errors.hpp"
#include "base/json.hpp"

namespace tamis::formats {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are mapped as they are stored");

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::size_t kDataAlignment = 64;
constexpr std::uint64_t kLargestHeader = 16U << 20U;  // bert-base needs 23 KB
constexpr const char* kMetadataKey = "__metadata__";

struct ElementType {
  std::string_view name;
  std::uint64_t bits;
  std::optional<DType> dtype;
};

constexpr auto kElementTypes = std::to_array<ElementType>({
    {"F32", 32, DType::f32},
    {"BF16", 16, DType::bf16},
    {"F16", 16, DType::f16},
    {"F64", 64, DType::f64},
    {"BOOL", 8},
    {"I8", 8, DType::i8},
    {"U8", 8},
    {"I16", 16},
    {"U16", 16},
    {"I32", 32},
    {"U32", 32},
    {"I64", 64},
    {"U64", 64},
    {"C64", 64},
    {"F4", 4},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"F8_E4M3", 8},
    {"F8_E5M2", 8},
    {"F8_E8M0", 8},
    {"F8_E4M3FNUZ", 8},
    {"F8_E5M2FNUZ", 8},
});

// Unset also when it is not a whole number of bytes.
std::optional<std::uint64_t> packed_size(std::span<const std::int64_t> shape, std::uint64_t element_bits) {
  const std::optional<std::uint64_t> bits = byte_size(shape, element_bits);
  return bits && *bits % 8 == 0 ? std::optional(*bits / 8) : std::nullopt;
}

// Names what people commonly have under this file name in place of weights.
void refuse_other_formats(std::string_view file, const std::string& where) {
  if (file.size() > kLengthBytes && file[kLengthBytes] == '{') return;
  refuse_lfs_pointer(file, where);
  if (file.starts_with("PK\x03\x04") || file.starts_with("\x80\x02")) {
    refuse("{}: a zip or pickle file such as torch.save writes, not safetensors; save it as safetensors",
           where);
  }
  if (file.size() <= kLengthBytes) {
    refuse("{}: cut short at {} bytes; copy or download it again", where, file.size());
  }
  refuse("{}: not a safetensors file; copy or download it again", where);
}

std::vector<std::int64_t> sizes_at(const JsonFields& fields, std::string_view key) {
  const auto is_size = [](const Json& item) {
    return item.is_number_unsigned() &&
           item.get<std::uint64_t>() <= std::uint64_t{std::numeric_limits<std::int64_t>::max()};
  };
  const Json* list = fields.find(key);
  if (list == nullptr || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
    refuse("{}: {} must be a list of sizes; the file is damaged", fields.where(), in_quotes(key));
  }
  return list->get<std::vector<std::int64_t>>();
}

StoredTensor decode_tensor(const JsonFields& fields, std::span<const std::byte> data) {
  StoredTensor tensor{.dtype_name = fields.string("dtype").value_or(""), .shape = sizes_at(fields, "shape")};
  const auto* type = std::ranges::find(kElementTypes, tensor.dtype_name, &ElementType::name);
  if (type == kElementTypes.end()) {
    refuse("{}: unknown dtype {}; save the weights as F32, BF16 or F16", fields.where(),
           in_quotes(tensor.dtype_name));
  }
  tensor.dtype = type->dtype;

  const std::vector<std::int64_t> offsets = sizes_at(fields, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    refuse("{}: \"data_offsets\" must be a start and an end; the file is damaged", fields.where());
  }
  const auto start = static_cast<std::uint64_t>(offsets[0]);
  const auto end = static_cast<std::uint64_t>(offsets[1]);
  if (packed_size(tensor.shape, type->bits) != end - start) {
    refuse("{}: its shape and dtype do not fit its {} bytes; the file is damaged", fields.where(),
           end - start);
  }
  if (end > data.size()) {
    refuse("{}: the file is cut short, {} bytes before this tensor ends; copy or download it again",
           fields.where(), end - data.size());
  }
  tensor.bytes = data.subspan(start, end - start);
  return tensor;
}

// The format requires that each byte of the data belong to exactly one tensor.
void check_coverage(const StoredTensors& tensors, std::span<const std::byte> data, const std::string& where) {
  std::vector<std::tuple<const std::byte*, std::size_t, std::string_view>> ranges;
  for (const auto& [name, tensor] : tensors) {
    ranges.emplace_back(tensor.bytes.data(), tensor.bytes.size(), name);
  }
  std::sort(ranges.begin(), ranges.end());
  const std::byte* next = data.data();
  for (const auto& [start, size, name] : ranges) {
    if (start != next) {
      refuse("{}, tensor {}: {}; the file is damaged", where, in_quotes(name),
             start < next ? "overlaps another tensor" : "the bytes before it belong to no tensor");
    }
    next = start + size;
  }
  if (const auto spare = data.data() + data.size() - next; spare != 0) {
    refuse("{}: {} bytes follow the last tensor; the file is damaged", where, spare);
  }
}

Metadata decode_metadata(const JsonFields& fields) {
  Metadata metadata;
  for (const auto& item : fields.object().items()) {
    if (auto value = fields.string(item.key())) metadata[item.key()] = std::move(*value);
  }
  return metadata;
}

std::uint64_t header_length(std::string_view text) {
  std::uint64_t length = 0;
  if (text.size() >= kLengthBytes) std::memcpy(&length, text.data(), kLengthBytes);
  return length;
}

// Where the checksum's digits are. Inside another string, the key's quotes would be escaped.
std::size_t find_checksum(std::string_view header) {
  const std::string opening = fmt::format(R"("{}":")", kChecksumKey);
  const std::size_t found = header.find(opening);
  return found == std::string_view::npos ? header.size() : found + opening.size();
}

}  // namespace

std::string read_safetensors_header(const StoredFile& file) {
  constexpr std::size_t kEnoughToRefuse = 64;
  std::string opening = file.opening(kEnoughToRefuse);
  const std::uint64_t length = header_length(opening);
  return length > 0 && length <= kLargestHeader ? file.opening(kLengthBytes + length) : opening;
}

Crc sum_safetensors_header(std::string header) {
  return Crc().add(header.replace(find_checksum(header), kBlankChecksum.size(), kBlankChecksum));
}

std::string stated_checksum(const fs::path& file) { return Checkpoint::open_file(file).checksum(); }

SafetensorsContents decode_safetensors(std::string_view text, Bytes file, const std::string& where) {
  refuse_other_formats(text, where);
  const std::uint64_t length = header_length(text);
  if (length > kLargestHeader) {
    refuse("{}: claims a header of {} bytes, and the limit is {}; the file is damaged", where, length,
           kLargestHeader);
  }
  if (length > file.size() - kLengthBytes) {
    refuse("{}: cut short inside its header; copy or download it again", where);
  }

  const Json header = parse_json_object(text.substr(kLengthBytes, length), where + ", header");
  const auto data = file.subspan(kLengthBytes + length);
  SafetensorsContents contents;
  for (const auto& item : header.items()) {
    if (item.key() != kMetadataKey) {
      const JsonFields fields(item.value(), where + ", tensor " + in_quotes(item.key()));
      contents.tensors.emplace(item.key(), decode_tensor(fields, data));
    } else if (!item.value().is_null()) {
      contents.metadata = decode_metadata(JsonFields(item.value(), where + ", metadata"));
    }
  }
  check_coverage(contents.tensors, data, where);
  return contents;
}

SafetensorsWriter::SafetensorsWriter(const fs::path& path, std::span<const TensorSpec> tensors,
                                     const Metadata& metadata)
    : path_(path), file_(path) {
  Json header = Json::object();
  header[kMetadataKey] = metadata;
  header[kMetadataKey][std::string(kChecksumKey)] = kBlankChecksum;
  for (const TensorSpec& tensor : tensors) {
    if (tensor.name == kMetadataKey || header.contains(tensor.name)) {
      fail("cannot store tensor {}: its name is taken", in_quotes(tensor.name));
    }
    const auto* type = std::ranges::find(kElementTypes, std::optional(tensor.dtype), &ElementType::dtype);
    const std::optional<std::uint64_t> size = packed_size(tensor.shape, type->bits);
    if (!size) fail("cannot store tensor {}: its shape is impossible", in_quotes(tensor.name));
    header[tensor.name] = {{"dtype", type->name},
                           {"shape", tensor.shape},
                           {"data_offsets", Json::array({remaining_, remaining_ + *size})}};
    remaining_ += *size;
  }

  std::string bytes(kLengthBytes, '\0');
  bytes += header.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  bytes.resize((bytes.size() + kDataAlignment - 1) / kDataAlignment * kDataAlignment, ' ');
  const std::uint64_t length = bytes.size() - kLengthBytes;
  if (length > kLargestHeader)
    fail("cannot store a header of {} bytes: the limit is {}", length, kLargestHeader);
  std::memcpy(bytes.data(), &length, kLengthBytes);
  file_.write(bytes);
  crc_.add(bytes);
  digits_offset_ = find_checksum(bytes);
}

void SafetensorsWriter::write(std::span<const std::byte> bytes) {
  if (bytes.size() > remaining_) fail("{}: given more bytes than its tensors hold", path_.string());
  file_.write(bytes);
  crc_.add(bytes);
  remaining_ -= bytes.size();
}

void SafetensorsWriter::commit() {
  if (remaining_ != 0)
    fail("{}: the last {} bytes of its tensors were not given", path_.string(), remaining_);
  file_.overwrite(digits_offset_, crc_.text());
  file_.commit();
}

}  // namespace tamis::formats
