// Field numbers are those of TensorFlow's tensor_bundle.proto and tensor_shape.proto.
#include "formats/tf_bundle.hpp"

#include <algorithm>

#include "base/proto.hpp"
#include "formats/sorted_table.hpp"

namespace tamis::formats {
namespace {

struct TensorFlowType {
  std::int64_t number;
  std::string_view name;
  DType dtype;
};

constexpr auto kTensorFlowTypes = std::to_array<TensorFlowType>(
    {{1, "F32", DType::f32}, {2, "F64", DType::f64}, {14, "BF16", DType::bf16}, {19, "F16", DType::f16}});
constexpr std::int64_t kMostShards = 99'999;

fs::path shard_path(const fs::path& prefix, std::int64_t shard, std::int64_t shards) {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix.string(), shard, shards);
}

BundleEntry decode_entry(const ProtoMessage& fields, const std::string& name, const std::string& where) {
  if (!fields.texts(7).empty())
    refuse("{}: {} is a partitioned variable, which Tamis does not read; save it unpartitioned", where,
           in_quotes(name));
  BundleEntry entry{.tensor = {.dtype_name = fmt::format("TensorFlow's type {}", fields.integer(1))},
                    .shard = fields.integer(3),
                    .offset = static_cast<std::uint64_t>(fields.integer(4)),
                    .size = static_cast<std::uint64_t>(fields.integer(5)),
                    .crc = static_cast<std::uint32_t>(fields.integer(6))};
  for (const std::string_view axis : fields.message(2).texts(2))
    entry.tensor.shape.push_back(ProtoMessage(axis, where).integer(1));
  const auto* type = std::ranges::find(kTensorFlowTypes, fields.integer(1), &TensorFlowType::number);
  if (type == kTensorFlowTypes.end()) return entry;
  entry.tensor.dtype = type->dtype;
  entry.tensor.dtype_name = type->name;
  if (byte_size(entry.tensor.shape, size_of(type->dtype)) != entry.size)
    refuse_damaged(where, fmt::format("the shape of {} does not fit its bytes", in_quotes(name)));
  return entry;
}

std::string encode_entry(const NamedTensor& tensor, std::int64_t offset, std::string_view bytes) {
  std::string entry;
  protozero::pbf_writer fields(entry);
  fields.add_enum(1, kTensorFlowTypes[0].number);
  {
    protozero::pbf_writer shape(fields, 2);
    for (const std::int64_t size : tensor.shape) protozero::pbf_writer(shape, 2).add_int64(1, size);
  }
  fields.add_int64(4, offset);
  fields.add_int64(5, std::ssize(bytes));
  fields.add_fixed32(6, masked_crc(bytes));
  return entry;
}

}  // namespace

BundleIndex decode_bundle_index(std::string_view file, const std::string& where) {
  refuse_lfs_pointer(file, where);
  const SortedTable table = decode_table(file, where);
  if (!table.contains("")) refuse_damaged(where, "it has no header");
  const ProtoMessage header(table.at(""), where);
  BundleIndex index{.shards = header.integer(1)};
  if (index.shards < 1 || index.shards > kMostShards)
    refuse_damaged(where, "its number of shards is impossible");
  if (header.integer(2) != 0) refuse_damaged(where, "it is not little-endian");
  for (const auto& [name, bytes] : table) {
    // A partitioned variable's slices have keys that start with a zero.
    if (name.empty() || name.front() == '\0') continue;
    const BundleEntry& entry = index.entries[name] = decode_entry({bytes, where}, name, where);
    if (entry.shard < 0 || entry.shard >= index.shards)
      refuse_damaged(where, fmt::format("{} lies in no shard", in_quotes(name)));
  }
  return index;
}

Checkpoint open_bundle(const fs::path& index, const std::function<bool(const std::string&)>& is_used) {
  Checkpoint checkpoint(index);
  BundleIndex contents =
      decode_bundle_index(as_text(checkpoint.read(checkpoint.attach(index).bytes())), index.string());
  struct Shard {
    std::span<const std::byte> bytes;
    std::uint64_t claimed = 0;
  };
  std::map<std::int64_t, Shard> shards;
  for (auto& [name, entry] : contents.entries) {
    const fs::path file = shard_path(fs::path(index).replace_extension(), entry.shard, contents.shards);
    const bool fresh = !shards.contains(entry.shard);
    auto& [bytes, claimed] = shards[entry.shard];
    if (fresh) {
      const StoredFile& stored = checkpoint.attach(file);
      bytes = stored.bytes();
      refuse_lfs_pointer(stored.opening(32), file.string());
    }
    if (entry.offset > bytes.size() || entry.size > bytes.size() - std::max(entry.offset, claimed))
      refuse_damaged(file.string(), fmt::format("it has no room for {}", in_quotes(name)));
    claimed += entry.size;
    entry.tensor.bytes = bytes.subspan(entry.offset, entry.size);
    if (kVerifyChecksums && entry.tensor.dtype && is_used(name) &&
        masked_crc(as_text(checkpoint.read(entry.tensor.bytes))) != entry.crc)
      refuse_damaged(file.string(), fmt::format("{} fails its checksum", in_quotes(name)));
    checkpoint.add(name, std::move(entry.tensor));
  }
  return checkpoint;
}

void write_bundle(const fs::path& prefix, std::span<const NamedTensor> tensors) {
  SortedTable table;
  {
    protozero::pbf_writer header(table[""]);
    header.add_int32(1, 1);                            // shards
    protozero::pbf_writer(header, 3).add_int32(1, 1);  // the format's version
  }
  AtomicFile data(shard_path(prefix, 0, 1));
  std::int64_t offset = 0;
  for (const NamedTensor& tensor : tensors) {
    const std::vector<float> values = tensor.floats();
    const std::string_view bytes = as_text(std::as_bytes(std::span(values)));
    table[tensor.name] = encode_entry(tensor, offset, bytes);
    data.write(bytes);
    offset += std::ssize(bytes);
  }
  data.commit();
  write_file(prefix.string() + ".index", encode_table(table));
}

}  // namespace tamis::formats
