#include "tamis/reader.hpp"

#include "data/text_source.hpp"

namespace tamis {

struct TextReader::State {
  data::TextSource source;
};

TextReader::TextReader(const std::filesystem::path& file, const ReaderOptions& options)
    : state_(std::make_unique<State>(State{data::TextSource(file, options)})) {}
TextReader::TextReader(TextReader&&) noexcept = default;
TextReader& TextReader::operator=(TextReader&&) noexcept = default;
TextReader::~TextReader() = default;

const std::vector<std::string>& TextReader::kept_columns() const { return state_->source.kept_columns(); }
bool TextReader::next(TextRow& row) { return state_->source.next(row); }
bool TextReader::ready() const { return state_->source.ready(); }

}  // namespace tamis
