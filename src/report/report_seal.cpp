#include "report/report_seal.hpp"

#include "base/errors.hpp"
#include "formats/crc.hpp"

namespace tamis::report {
namespace {

constexpr std::size_t kSealDigits = 8;
constexpr std::string_view kMarkupClosing = " -->\n";
constexpr std::string_view kLinesClosing = "\"}\n";

std::string seal_of(std::string_view text, std::string_view closing) {
  return formats::Crc().add(text).text().append(closing);
}

}  // namespace

std::string sealed_markup(std::string text) {
  text += "\n<!-- In a model's folder, Tamis replaces this file with the model unless it has been edited. ";
  text += seal_of(text, kMarkupClosing);
  return text;
}

std::string sealed_lines(std::string text) {
  text.back() = ',';
  text += R"("checksum":")";
  text += seal_of(text, kLinesClosing);
  return text;
}

bool is_sealed(const fs::path& file) try {
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(file, ignored))) return false;
  const std::string text = read_file(file);
  const std::string_view closing = text.ends_with(kLinesClosing) ? kLinesClosing : kMarkupClosing;
  const std::size_t seal = kSealDigits + closing.size();
  return text.size() > seal &&
         text.ends_with(seal_of(std::string_view(text).substr(0, text.size() - seal), closing));
} catch (const InputError&) {
  return false;
}

}  // namespace tamis::report
