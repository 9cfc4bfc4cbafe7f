// Checksums of files, through OpenSSL.
#include "hub/digest.hpp"

#include <openssl/evp.h>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <memory>

#include "base/errors.hpp"

namespace tamis::hub {

std::string checksum_of(const fs::path& file, Checksum kind) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail("{}: OpenSSL cannot compute its checksum", file.string());
  };
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
  check(context != nullptr);
  check(EVP_DigestInit_ex(context.get(), kind == Checksum::sha256 ? EVP_sha256() : EVP_sha1(), nullptr) == 1);

  const MappedFile mapped(file);
  if (kind == Checksum::git_sha1) {
    const std::string header = fmt::format("blob {}", mapped.bytes().size());
    check(EVP_DigestUpdate(context.get(), header.c_str(), header.size() + 1) == 1);  // with its zero byte
  }
  for (auto rest = mapped.bytes(); !rest.empty();) {
    const std::size_t size = std::min<std::size_t>(rest.size(), 32U << 20U);
    check(EVP_DigestUpdate(context.get(), rest.data(), size) == 1);
    mapped.release_pages();
    rest = rest.subspan(size);
  }

  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  check(EVP_DigestFinal_ex(context.get(), digest.data(), &length) == 1);
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(length), ""));
}

bool matches_etag(const fs::path& file, std::string_view etag) {
  return checksum_of(file, etag.size() == 64 ? Checksum::sha256 : Checksum::git_sha1) == etag;
}

}  // namespace tamis::hub
