#include "formats/torch_storages.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <algorithm>

namespace tamis::formats {
namespace {

struct StorageType {
  std::string_view class_name;
  std::string_view type_name;
  std::uint64_t bytes;
  std::optional<DType> dtype;
};

constexpr auto kStorageTypes = std::to_array<StorageType>({
    {"FloatStorage", "F32", 4, DType::f32},
    {"HalfStorage", "F16", 2, DType::f16},
    {"BFloat16Storage", "BF16", 2, DType::bf16},
    {"DoubleStorage", "F64", 8, DType::f64},
    {"LongStorage", "I64", 8},
    {"IntStorage", "I32", 4},
    {"ShortStorage", "I16", 2},
    {"CharStorage", "I8", 1},
    {"ByteStorage", "U8", 1},
    {"UntypedStorage", "U8", 1},
    {"BoolStorage", "BOOL", 1},
});

constexpr std::size_t kLongestKey = 100;

// The first pickle of the legacy form holds this number, after a header that depends on its protocol.
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

class LegacyContainer final : public TorchContainer {
 public:
  LegacyContainer(std::string_view file, std::string where) : where_(std::move(where)) {
    Cursor input(file, where_);
    const Pickle magic(input);
    const Pickle version(input);
    const Pickle system(input);
    const Pickled* little_endian = system.root().find("little_endian");
    if (little_endian == nullptr || little_endian->integer == 0) input.damaged("it is not little-endian");
    main_ = std::make_unique<Pickle>(input);

    std::map<std::string_view, Storage> described;
    for (const Pickled& value : main_->values()) {
      if (const auto storage = describe_storage(value, where_)) described.emplace(storage->key, *storage);
    }
    const Pickle keys(input);
    for (const Pickled* key : keys.root().items) {
      const auto storage = described.find(key->text);
      if (storage == described.end()) input.damaged("it lists a storage that no tensor uses");
      const std::array count = {input.read<std::int64_t>()};
      const std::string_view bytes =
          input.take(byte_size(count, storage->second.element_bytes).value_or(UINT64_MAX));
      storages_[key->text] = std::as_bytes(std::span(bytes));
    }
  }

  std::span<const std::byte> read(const Storage& storage, Checkpoint& /*owner*/) override {
    const auto found = storages_.find(storage.key);
    if (found == storages_.end() || found->second.size() != storage.bytes)
      refuse_damaged(where_, "a storage is missing or has another size");
    return found->second;
  }

 private:
  std::string where_;
};

class ZipContainer final : public TorchContainer {
 public:
  // torch does not compress, and weights hardly would; so this allows for an archive that was zipped again.
  ZipContainer(const StoredFile& file, Checkpoint& owner)
      : where_(owner.path().string()), allowance_(4 * file.bytes().size()) {
    // The archive owns the descriptor, if it opens.
    const int descriptor = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
    archive_.reset(zip_fdopen(descriptor, 0, nullptr));
    if (!archive_) {
      close(descriptor);
      refuse_damaged(where_, "its zip directory cannot be read");
    }
    const char* first = zip_get_name(archive_.get(), 0, 0);
    const std::string_view name = first != nullptr ? first : "";
    folder_ = name.substr(0, name.find('/') + 1);
    if (has("constants.pkl"))
      refuse("{}: a TorchScript program, not a checkpoint; save its state_dict() with torch.save", where_);
    if (!has("data.pkl")) refuse("{}: a zip archive that torch.save did not write; unpack it first", where_);
    if (has("byteorder") && as_text(unpack("byteorder", owner)) != "little")
      refuse_damaged(where_, "it is not little-endian");
    Cursor input(as_text(unpack("data.pkl", owner)), where_);
    main_ = std::make_unique<Pickle>(input);
  }

  std::span<const std::byte> read(const Storage& storage, Checkpoint& owner) override {
    const auto [entry, fresh] = storages_.try_emplace(storage.key);
    if (fresh) entry->second = unpack(fmt::format("data/{}", storage.key), owner);
    if (entry->second.size() != storage.bytes) refuse_damaged(where_, "a storage has another size");
    return entry->second;
  }

 private:
  bool has(const std::string& name) const {
    return zip_name_locate(archive_.get(), (folder_ + name).c_str(), 0) >= 0;
  }

  std::span<const std::byte> unpack(const std::string& name, Checkpoint& owner) {
    zip_stat_t facts;
    if (zip_stat(archive_.get(), (folder_ + name).c_str(), 0, &facts) != 0)
      refuse_damaged(where_, in_quotes(name) + " is missing");
    if (facts.size > allowance_) refuse_damaged(where_, "its contents claim far more bytes than it has");
    allowance_ -= facts.size;
    const std::span<std::byte> bytes = owner.keep(facts.size);
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
        zip_fopen_index(archive_.get(), facts.index, 0), zip_fclose);
    // Reading past the end checks the checksum, which torch can be told to leave at zero.
    char beyond = 0;
    if (!entry || zip_fread(entry.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
        (facts.crc != 0 && zip_fread(entry.get(), &beyond, 1) != 0)) {
      refuse_damaged(where_, in_quotes(name) + " fails its checksum");
    }
    owner.require_unchanged();
    return bytes;
  }

  std::string where_;
  std::uint64_t allowance_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
  std::string folder_;
};

}  // namespace

// ("storage", class, key, device, elements), and in the legacy form None or (key, first element, elements).
std::optional<Storage> describe_storage(const Pickled& value, const std::string& where) {
  if (value.kind != Pickled::Kind::persistent) return std::nullopt;
  const std::vector<const Pickled*>& id = value.arguments->items;
  if (id.size() < 5 || id[0]->text != "storage") return std::nullopt;
  if (id[2]->text.size() > kLongestKey) refuse_damaged(where, "a storage's key is too long");
  const auto* type = std::ranges::find(kStorageTypes, id[1]->text, &StorageType::class_name);
  if (type == kStorageTypes.end())
    refuse("{}: holds a {}, which Tamis does not read; use the model's floating-point weights", where,
           in_quotes(id[1]->text));
  const std::optional<std::uint64_t> bytes = byte_size(std::array{id[4]->integer}, type->bytes);
  if (!bytes) refuse_damaged(where, "a storage has an impossible size");
  const bool view = id.size() > 5 && id[5]->items.size() == 3;
  return Storage{id[2]->text, type->type_name, type->dtype,
                 type->bytes, *bytes,          view ? id[5]->items[1]->integer : 0};
}

std::unique_ptr<TorchContainer> TorchContainer::open(StoredFile& file, Checkpoint& owner) {
  const std::string where = owner.path().string();
  const std::string opening = file.opening(32);
  if (opening.starts_with("PK\x03\x04")) return std::make_unique<ZipContainer>(file, owner);
  if (opening.find(kLegacyMagic) != std::string_view::npos) {
    file.hold();
    return std::make_unique<LegacyContainer>(as_text(file.bytes()), where);
  }
  refuse_lfs_pointer(opening, where);
  refuse("{}: not a file that torch.save wrote; copy or download it again", where);
}

}  // namespace tamis::formats
