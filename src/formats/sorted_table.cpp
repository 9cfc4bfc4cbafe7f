#include "formats/sorted_table.hpp"

#include <isa-l/crc.h>
#include <snappy.h>

#include <bit>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "formats/cursor.hpp"

namespace tamis::formats {
namespace {

constexpr std::uint64_t kTableMagic = 0xdb4775248b80fb57;
constexpr std::size_t kFooterBytes = 48;
// Of all blocks once unpacked, and all keys once whole. BERT's index with its optimiser takes 30 KB.
constexpr std::uint64_t kMostTableBytes = 16U << 20U;

std::uint64_t read_varint(Cursor& input) {
  const char* at = input.rest().data();
  try {
    const std::uint64_t value = protozero::decode_varint(&at, at + input.rest().size());
    input.take(at - input.rest().data());
    return value;
  } catch (const protozero::exception&) {
    input.damaged("a number is malformed");
  }
}

class TableReader {
 public:
  TableReader(std::string_view file, const std::string& where) : file_(file), where_(where) {}

  // `handle` holds the block's offset and size.
  void read_block(Cursor& handle, SortedTable& into) {
    const std::string block = unpack(handle);
    Cursor end(std::string_view(block).substr(std::max<std::size_t>(block.size(), 4) - 4), where_);
    const std::uint64_t trailer = 4 * (std::uint64_t{end.read<std::uint32_t>()} + 1);
    if (trailer > block.size()) end.damaged("a block is malformed");
    Cursor entries(std::string_view(block).substr(0, block.size() - trailer), where_);
    for (std::string key; !entries.rest().empty();) {
      const std::uint64_t shared = read_varint(entries);
      const std::uint64_t unshared = read_varint(entries);
      const std::uint64_t value_size = read_varint(entries);
      if (shared > key.size()) entries.damaged("a key is malformed");
      key.resize(shared);
      key += entries.take(unshared);
      spend(key.size() + sizeof(SortedTable::value_type));
      if (!into.emplace(key, entries.take(value_size)).second) entries.damaged("a key occurs twice");
    }
  }

 private:
  std::string unpack(Cursor& handle) {
    Cursor input(file_, where_);
    input.take(read_varint(handle));
    const std::string_view stored = input.take(read_varint(handle));
    const auto compression = input.read<std::uint8_t>();
    spend(stored.size());
    if (input.read<std::uint32_t>() != masked_crc({stored.data(), stored.size() + 1}) && kVerifyChecksums)
      input.damaged("a block fails its checksum");
    if (compression == 0) return std::string(stored);
    std::size_t size = 0;
    if (compression != 1 || !snappy::GetUncompressedLength(stored.data(), stored.size(), &size))
      input.damaged("a block's compression is unknown");
    spend(size);
    std::string block;
    if (!snappy::Uncompress(stored.data(), stored.size(), &block))
      input.damaged("a block cannot be unpacked");
    return block;
  }

  void spend(std::uint64_t bytes) {
    if (bytes > allowance_)
      refuse("{}: holds over {} MiB, far more than a model's index", where_, kMostTableBytes >> 20U);
    allowance_ -= bytes;
  }

  std::string_view file_;
  const std::string& where_;
  std::uint64_t allowance_ = kMostTableBytes;
};

// Returns the block's handle. No key shares a prefix, so each is a restart point.
std::string append_block(std::string& file, const SortedTable& entries) {
  std::string block;
  std::string restarts;
  for (const auto& [key, value] : entries) {
    append_bytes(restarts, static_cast<std::uint32_t>(block.size()));
    for (const std::size_t size : {std::size_t{0}, key.size(), value.size()})
      protozero::add_varint_to_buffer(&block, size);
    block.append(key).append(value);
  }
  if (entries.empty()) append_bytes(restarts, std::uint32_t{0});
  block += restarts;
  append_bytes(block, static_cast<std::uint32_t>(restarts.size() / 4));
  std::string handle;
  for (const std::size_t number : {file.size(), block.size()})
    protozero::add_varint_to_buffer(&handle, number);
  block += '\0';
  file += block;
  append_bytes(file, masked_crc(block));
  return handle;
}

}  // namespace

std::uint32_t masked_crc(std::string_view bytes) {
  constexpr std::size_t kPiece = 1U << 30U;
  std::uint32_t crc = ~0U;
  for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
    const std::string_view piece = bytes.substr(at, kPiece);
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(piece.data())),
                      static_cast<int>(piece.size()), crc);
  }
  return std::rotr(~crc, 15) + 0xa282ead8U;
}

SortedTable decode_table(std::string_view file, const std::string& where) {
  Cursor footer(file.substr(std::max(file.size(), kFooterBytes) - kFooterBytes), where);
  Cursor handles(footer.take(kFooterBytes - sizeof kTableMagic), where);
  if (footer.read<std::uint64_t>() != kTableMagic)
    footer.damaged("it does not end as a TensorFlow index does");
  TableReader reader(file, where);
  SortedTable unused;
  SortedTable blocks;
  SortedTable table;
  reader.read_block(handles, unused);
  reader.read_block(handles, blocks);
  for (const auto& [last_key, bytes] : blocks) {
    Cursor handle(bytes, where);
    reader.read_block(handle, table);
  }
  return table;
}

std::string encode_table(const SortedTable& table) {
  std::string file;
  const std::string data = append_block(file, table);
  std::string footer = append_block(file, {});
  footer += append_block(file, {{table.empty() ? "" : table.rbegin()->first, data}});
  footer.resize(kFooterBytes - sizeof kTableMagic);
  append_bytes(footer, kTableMagic);
  return file + footer;
}

}  // namespace tamis::formats
